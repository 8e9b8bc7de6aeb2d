"""Loading of a model's closed cases and imported records for a refit."""

import hashlib
import zlib
from collections import defaultdict
from collections.abc import Iterator, Sequence
from datetime import datetime
from functools import lru_cache
from typing import Any

from pydantic import TypeAdapter
from sqlalchemy import ColumnElement, Row, Text, and_, func, select, type_coerce

from garage.diagnosis.learning.records import (
    OUTSIDE_MODEL,
    CaseRecord,
    ExcludedRecord,
    Record,
    SheetRecords,
)
from garage.diagnosis.steps import Job, Repair, Step, UnlistedRepair, get_effective_steps
from garage.shop import records
from garage.shop.additions.layers import get_adopted_causes
from garage.shop.database import Shop
from garage.shop.model_versions import Version
from garage.shop.search import compact_text
from garage.shop.tables.base import MAX_ID
from garage.shop.tables.cases import CaseRow, StepRow

# Read in short transactions, so that a long refit keeps no snapshot open.
CASE_BATCH_SIZE = 1000
RETRACTED = "The car came back, which retracted the cure. The later visit carries its findings."
STILL_OPEN = "The job is still open."
# The same few hundred steps make up nearly every case.
_parse_step = lru_cache(1 << 16)(TypeAdapter[Step](Step).validate_json)


def compute_fingerprint(shop: Shop, base: Version) -> str:
    """Return a digest of the records and the base version, or "" if there are no records."""
    retracted = func.count().filter(CaseRow.retracted)
    query = select(func.count(), retracted, func.max(CaseRow.updated_at)).where(
        _match_closed_cases(base)
    )
    with shop.read() as session:
        cases = tuple(session.execute(query).one())
    batches = [(batch.id, batch.imported_at) for batch in records.list_batches(shop, base.name)]
    if not cases[0] and not batches:
        return ""
    return hashlib.sha256(repr((base.number, cases, batches)).encode()).hexdigest()


def iterate_records(shop: Shop, base: Version, learned_at: datetime | None) -> Iterator[Record]:
    """Yield all records. Those stored up to `learned_at` are known to the live version."""

    def is_known(stored_at: datetime | None) -> bool:
        return bool(learned_at and stored_at and stored_at <= learned_at)

    for table in records.iterate_variable_tables(shop, base.name):
        all_cars, known = table.population == "all", is_known(table.imported_at)
        yield SheetRecords(
            table.file_name, table.states, table.lines, all_cars, known, table.missing_names
        )

    adopted_causes = get_adopted_causes(shop, base)
    for row, job in _iterate_closed_cases(shop, base):
        name = f"Case {row.id}"
        if row.retracted:
            yield ExcludedRecord(name, RETRACTED)
        else:
            is_unexplained = row.outcome == "cured" and not row.causes
            cause = OUTSIDE_MODEL if is_unexplained else _get_sole_cause(row.causes)
            if row.unlisted_cause and (
                fault := adopted_causes.get(compact_text(row.unlisted_cause))
            ):
                job, cause = _adopt_repair(job, fault), _get_sole_cause([*row.causes, fault])
            yield CaseRecord(name, row.id, job, cause, is_known(row.closed_at), text=row.concern)

    batches = {batch.id: batch for batch in records.list_batches(shop, base.name)}
    for order in records.iterate_jobs(shop, base.name):
        if batch := batches.get(order.batch_id):
            name = f"{batch.file_name}, order {order.order_number or order.key}"
            if order.outcome == "open":
                yield ExcludedRecord(name, STILL_OPEN)
            elif order.came_back:
                yield ExcludedRecord(name, RETRACTED)
            else:
                yield CaseRecord(
                    name,
                    zlib.crc32(order.key.encode()),
                    order.job,
                    _get_sole_cause(order.causes),
                    is_known(batch.imported_at),
                    is_presumed=not order.is_confirmed,
                    text=order.concern,
                )


def _adopt_repair(job: Job, fault: str) -> Job:
    """Return `job` with its last unlisted repair recorded as the repair of `fault`."""
    steps = list(get_effective_steps(job.steps).values())
    for index, step in reversed(list(enumerate(steps))):
        if isinstance(step, UnlistedRepair):
            steps[index] = Repair(repair=fault)
            break
    return job.model_copy(update={"steps": tuple(steps)})


def _get_sole_cause(causes: Sequence[str]) -> str | None:
    """Return None for parts replaced together, since the cure shows only that one was faulty."""
    return causes[0] if len(causes) == 1 else None


def _match_closed_cases(base: Version) -> ColumnElement[bool]:
    return and_(CaseRow.model_id == base.model_id, CaseRow.status == "closed")


def _iterate_closed_cases(shop: Shop, base: Version) -> Iterator[tuple[Row[Any], Job]]:
    """Yield each closed case's columns and job, newest first, by keyset pagination."""
    columns: list[Any] = [CaseRow.id, CaseRow.traits, CaseRow.intermittent, CaseRow.concern]
    columns += CaseRow.outcome, CaseRow.causes, CaseRow.retracted, CaseRow.closed_at
    columns.append(CaseRow.unlisted_cause)
    cases = select(*columns).where(_match_closed_cases(base))
    cases = cases.order_by(CaseRow.id.desc()).limit(CASE_BATCH_SIZE)
    step_texts = select(StepRow.case_id, type_coerce(StepRow.step, Text))
    step_texts = step_texts.order_by(StepRow.case_id, StepRow.position)
    cursor = MAX_ID
    while True:
        steps: defaultdict[int, list[Step]] = defaultdict(list)
        with shop.read() as session:
            page = session.execute(cases.where(CaseRow.id < cursor)).all()
            query = step_texts.where(StepRow.case_id.in_([row.id for row in page]))
            for case_id, text in session.connection().execute(query).all():
                steps[case_id].append(_parse_step(text))
        if not page:
            return
        cursor = page[-1].id
        for row in page:
            job = Job.model_construct(
                steps=tuple(steps[row.id]), vehicle=row.traits, intermittent=row.intermittent
            )
            yield row, job
