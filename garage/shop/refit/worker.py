"""Execution of a refit. Its version goes live in a single transaction at the end."""

import logging
import time
from contextlib import nullcontext, suppress

import numpy as np
from sqlalchemy.orm import Session

from garage.diagnosis import files
from garage.diagnosis.learning import review
from garage.diagnosis.learning.refit import (
    BaselineModel,
    ProgressCallback,
    RefitResult,
    refit_model,
)
from garage.errors import InputError
from garage.garbage_collection import pause_garbage_collection
from garage.shop import model_versions
from garage.shop.database import Shop
from garage.shop.errors import Conflict, ShopError, Unavailable
from garage.shop.model_versions import Version
from garage.shop.preloading import stage_model
from garage.shop.refit import record_loader, runs
from garage.shop.refit.heartbeat import hold_lease
from garage.shop.refit.runs import Run, Trigger
from garage.shop.tables.base import fetch_row, get_current_time
from garage.shop.tables.refit import RunRow

log = logging.getLogger(__name__)

PROGRESS_INTERVAL_SECONDS = 1
CRASHED = "The refit stopped on an unexpected error, which is in the log."


def run_refit(
    shop: Shop,
    model_name: str,
    *,
    force: bool = False,
    prior_strength: float | None = None,
    trigger: Trigger = "command",
    progress: ProgressCallback = lambda fraction, stage: None,
) -> Run:
    """Queue a run and execute it in this process."""
    with shop.write() as session:
        row = runs.build_queued_run(session, model_name, trigger, force, prior_strength)
        session.add(row)
    return execute_run(shop, row.id, progress)


def execute_run(
    shop: Shop, run_id: int, progress: ProgressCallback = lambda fraction, stage: None
) -> Run:
    try:
        with hold_lease(shop, RunRow, run_id):
            row = _wait_for_earlier_runs(shop, run_id, progress)
            _refit_and_publish(shop, row, _persist_progress(shop, run_id, progress))
    except (InputError, ShopError) as error:
        runs.fail_run(shop, run_id, str(error))
    except Exception:
        log.exception("Refit %d crashed.", run_id)
        runs.fail_run(shop, run_id, CRASHED)
    except KeyboardInterrupt:
        runs.fail_run(shop, run_id, runs.INTERRUPTED)
        raise
    return runs.get_run(shop, run_id)


def _wait_for_earlier_runs(shop: Shop, run_id: int, progress: ProgressCallback) -> RunRow:
    """Block until this is the model's oldest active run, and mark it as running."""
    while True:
        runs.fail_abandoned_runs(shop)
        with shop.write() as session:
            row = _fetch_active_run(session, run_id)
            if row is next(r for r in runs.list_active_runs(session) if r.model_id == row.model_id):
                row.status, row.read_at = "running", get_current_time()
                return row
        progress(0, "Waiting for an earlier refit")
        time.sleep(PROGRESS_INTERVAL_SECONDS)


@pause_garbage_collection()
def _refit_and_publish(shop: Shop, run: RunRow, progress: ProgressCallback) -> None:
    live = model_versions.get_live_version(shop, run.model.name)
    base = model_versions.get_version(shop, live.name, live.base_number)
    fingerprint = record_loader.compute_fingerprint(shop, base)
    result = _compute_result(shop, run, base, live, fingerprint, progress)
    model_json = files.to_json(result.model) if result and result.model else ""
    is_new = bool(model_json) and model_json != files.to_json(live.model)
    staging = stage_model(shop, model_json) if is_new else nullcontext()
    with staging, shop.write() as session:
        row = _fetch_active_run(session, run.id)
        if row.model.live_number != live.number:
            raise Conflict("Another version went live during the refit, and stays. Refit again.")
        row.fingerprint, row.previous_version = fingerprint, live.number
        row.report = result.report if result else None
        warning = review.format_exclusions(result.report) if result else ""
        if result and result.model and is_new:
            used = result.report.used
            source = f"from {used:,} record{'' if used == 1 else 's'}."
            note = f"Learned {source}"
            row.version = model_versions.add_refit(session, live, model_json, note).number
            row.training_parameters = result.training_parameters.tobytes()
            runs.finish_run(row, "live", f"Version {row.version} was learned {source} {warning}")
        elif result and not result.model:
            reason = result.report.review_reasons[0]
            runs.finish_run(row, "rejected", f"Held for the owner's approval. {reason}")
        else:
            runs.finish_run(row, "unchanged", f"There was nothing new to learn. {warning}")


def _compute_result(
    shop: Shop,
    run: RunRow,
    base: Version,
    live: Version,
    fingerprint: str,
    progress: ProgressCallback,
) -> RefitResult | None:
    """Return None if the live version was fitted on the same records with the same prior."""
    baseline, learned_at = BaselineModel(live.model, base.model.network.parameters), None
    with shop.read() as session:
        if (earlier := runs.get_live_run(session, live.name)) and earlier.training_parameters:
            if (earlier.fingerprint, earlier.prior_strength) == (fingerprint, run.prior_strength):
                return None
            baseline = BaselineModel(
                live.model,
                np.frombuffer(earlier.training_parameters),
                review.count_mismatches(earlier.report) if earlier.report else 0,
            )
            learned_at = earlier.read_at
    return refit_model(
        base.model,
        record_loader.iterate_records(shop, base, learned_at),
        live=baseline,
        strength=run.prior_strength,
        force=run.force,
        progress=progress,
    )


def _fetch_active_run(session: Session, run_id: int) -> RunRow:
    row = fetch_row(session, RunRow, run_id, "refit")
    if row.status not in runs.ACTIVE:
        raise Conflict(runs.INTERRUPTED)
    return row


def _persist_progress(shop: Shop, run_id: int, progress: ProgressCallback) -> ProgressCallback:
    written_at = -np.inf

    def report_progress(fraction: float, stage: str) -> None:
        nonlocal written_at
        progress(fraction, stage)
        if time.monotonic() - written_at >= PROGRESS_INTERVAL_SECONDS:
            with suppress(Unavailable), shop.write() as session:
                row = _fetch_active_run(session, run_id)
                row.progress, row.message = fraction, stage
            written_at = time.monotonic()

    return report_progress
