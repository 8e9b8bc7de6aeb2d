"""A refit: from a base model and the records to a tested candidate and its report."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass, replace
from itertools import count

from garage.bayes.arrays import FloatArray
from garage.diagnosis.learning import DEFAULT_STRENGTH, acceptance, changes, review, texts
from garage.diagnosis.learning.complaint_effects import split_learned_rates
from garage.diagnosis.learning.dataset import Dataset
from garage.diagnosis.learning.durations import replace_test_minutes
from garage.diagnosis.learning.evaluation import HoldoutEvaluation
from garage.diagnosis.learning.fitting import Fitter
from garage.diagnosis.learning.records import Record
from garage.diagnosis.learning.report import RefitReport, VersionComparison
from garage.diagnosis.model import Model

# Takes the completed fraction of the work, and the name of the current stage.
type ProgressCallback = Callable[[float, str], None]
# Neither total is known in advance, so the rest of a stage is halved after this many.
JOBS_TO_HALVE, ITERATIONS_TO_HALVE = 2000, 10


@dataclass(frozen=True)
class BaselineModel:
    """The live version, and its parameters as fitted without the held-out records.

    `mismatch_count` is the number of records that its refit excluded as not fitting the model.
    """

    model: Model
    training_parameters: FloatArray
    mismatch_count: int = 0


@dataclass(frozen=True)
class RefitResult:
    """`model` is None if the candidate awaits the owner's approval."""

    model: Model | None
    training_parameters: FloatArray
    report: RefitReport


def refit_model(
    base: Model,
    records: Iterable[Record],
    *,
    live: BaselineModel | None = None,
    strength: float = DEFAULT_STRENGTH,
    force: bool = False,
    progress: ProgressCallback = lambda fraction, stage: None,
) -> RefitResult:
    """Fit `base` to `records`, with a prior of `strength` records. `force` skips the review."""
    live = live or BaselineModel(base, base.network.parameters)
    progress(0, "Reading the records")
    data = Dataset(base, records, lambda n: progress(0.39 * n / (n + JOBS_TO_HALVE), "Preparing"))
    iterations = count()
    fitter = Fitter(
        data,
        strength,
        lambda: progress(0.9 - 0.5 * 0.5 ** (next(iterations) / ITERATIONS_TO_HALVE), "Fitting"),
    )
    trained = fitter.training_fit.end
    comparisons = _compare_on_holdout(fitter, live.training_parameters)
    evaluation = HoldoutEvaluation(data)
    accuracy = evaluation.compute_accuracy(live.training_parameters, trained)
    calibration = evaluation.compute_calibration(trained)

    fit, vehicle_effects = fitter.fit_all_records()
    if not data.weights.any():
        model = base
    elif strength:
        model = split_learned_rates(fitter, fit)
    else:  # the maximum-likelihood estimate
        model = replace(base, network=base.network.with_parameters(fit.end))
    model = replace_test_minutes(model, data.jobs.durations.estimate_minutes(strength))
    training_texts = texts.collect_training_texts(data)
    model = replace(model, weak_spots=vehicle_effects, training_texts=training_texts)
    if training_texts != live.model.training_texts:
        progress(0.9, "Learning the shop's words")
        comparisons += texts.compare_classifiers(live.model, model)

    vehicles = (job.vehicle for job in data.jobs.unique)
    report = RefitReport(
        used=round(data.weights.sum()),
        complaints=changes.list_complaint_changes(data, live.model, model),
        missing_names=dict(data.exclusions.missing_names.most_common()),
        descriptions=len(training_texts),
        set_aside=data.exclusions.list_exclusions(),
        one_sided=tuple(data.exclusions.positive_only),
        verdict=acceptance.format_verdict(comparisons),
        comparisons=comparisons,
        accuracy=accuracy,
        calibration=calibration,
        moved=changes.find_largest_changes(live.model, model, fit.totals),
        weak_spots=changes.list_vehicle_effects(model, vehicles),
        timings=changes.list_duration_changes(live.model, model, data.jobs.durations.samples),
        support=data.support,
    )
    new_count = report.used - round(data.known_weights.sum())
    reasons = review.list_review_reasons(report, new_count, live.mismatch_count)
    report = report.model_copy(update={"review_reasons": reasons})
    report = report.model_copy(update={"summary": review.format_summary(report)})
    return RefitResult(model if force or not reasons else None, trained, report)


def _compare_on_holdout(fitter: Fitter, live: FloatArray) -> tuple[VersionComparison, ...]:
    """Compare on all held-out records, and on those that the live version's refit had.

    Part of a mislabeled batch is held out too, and favors the candidate that was fitted on it.
    """
    data = fitter.data
    scores = [
        data.likelihood.compute_log_likelihoods(parameters, data.holdout_weights)
        for parameters in (live, fitter.training_fit.end)
    ]
    known_count = (acceptance.HOLDOUT_DIVISOR - 1) * data.known_holdout_weights.sum()
    live_loss, candidate_loss = (
        acceptance.estimate_sampling_loss(fitter.rows, fitter.training_prior, record_count)
        for record_count in (known_count, fitter.training_weights.sum())
    )
    subsets = {
        "Held-out records": data.holdout_weights,
        "Earlier held-out records": data.known_holdout_weights,
    }
    allowed_loss = max(candidate_loss - live_loss, 0)
    comparisons = (
        acceptance.compare_versions(
            title, weights, data.base_log_likelihoods, *scores, allowed_loss=allowed_loss
        )
        for title, weights in subsets.items()
    )
    return tuple(filter(None, comparisons))
