"""Restriction of learned fault rates to the complaints whose records support them.

Records with one complaint identify a fault's probability given that complaint, and say little
about cars without it. So a learned odds ratio is split between the base rate and
`Model.complaint_odds`, in two steps:

1. If one complaint accounts for most of a fault's occurrences, it alone takes the part of an
   increase that the records of the fault's other complaints do not support.
2. Of the remaining log odds ratio, the base rate takes the fraction of the complaints that the
   records cover. The rest goes to each recorded complaint that the fault can cause.
"""

from collections import defaultdict
from dataclasses import replace

import numpy as np

from garage.bayes.arrays import BoolArray, FloatArray
from garage.diagnosis.learning.cpt_rows import RefitRowIndex
from garage.diagnosis.learning.dataset import Dataset
from garage.diagnosis.learning.em import EmIteration
from garage.diagnosis.learning.fitting import Fitter, list_root_faults
from garage.diagnosis.model import Model

# A complaint with this many records is half covered.
RECORDS_TO_HALF_COVER = 5
# The gamma prior, in occurrences, on a fault's odds ratio for its other complaints.
PSEUDO_COUNT = 1
# Step 1 applies if records of one complaint alone hold this fraction of a fault's occurrences.
MIN_DOMINANCE = 0.6
# Smaller factors stay in the base rate.
MIN_LOG_FACTOR = 0.02


def split_learned_rates(fitter: Fitter, fit: EmIteration) -> Model:
    """Return the dataset's model with the parameters of `fit`, and its complaint odds."""
    data, parameters = fitter.data, fit.end
    base, priors = data.model, data.model.network.parameters
    uncovered = 1 - _compute_coverage(data)
    joint, conditioning = fitter.compute_fault_posteriors(fit)
    complaints = defaultdict(list)
    for complaint in data.complaint_records:
        for fault in base.get_causes(complaint):
            complaints[fault].append(complaint)

    scaled = parameters.copy()
    complaint_odds: defaultdict[str, dict[str, float]] = defaultdict(dict)
    for column, abnormal in list_root_faults(base):
        fault, prior, learned = base.faults[column], priors[abnormal].sum(), scaled[abnormal].sum()
        if not (0 < prior < 1 and 0 < learned < 1):
            continue
        log_ratio = np.log(learned * (1 - prior) / (prior * (1 - learned)))
        dominant, excess = None, 0.0
        if log_ratio > 0 and len(complaints[fault]) > 1:
            lifts = conditioning[:, column] - learned * data.odds[:, column]
            dominant, excess = _estimate_excess(
                data, complaints[fault], log_ratio, joint[:, column] > 0.5, lifts.clip(min=0)
            )
        shared = uncovered * (log_ratio - excess)
        if abs(shared + excess) < MIN_LOG_FACTOR:
            continue
        scaled[abnormal] /= np.exp(shared + excess)
        for complaint in complaints[fault]:
            if log_factor := shared + excess * (complaint == dominant):
                complaint_odds[complaint][fault] = round(float(np.exp(log_factor)), 4)
    if (scaled != parameters).any():
        parameters = RefitRowIndex(base.network).normalize_rows(scaled, priors)
    network = base.network.with_parameters(parameters)
    return replace(base, network=network, complaint_odds=dict(complaint_odds))


def _compute_coverage(data: Dataset) -> float:
    """Return the fraction of the complaints, weighted by incidence, that the records cover."""
    model = data.model
    rates = {
        model.faults[column]: model.network.parameters[abnormal].sum()
        for column, abnormal in list_root_faults(model)
    }
    incidences = [
        sum(rates.get(f, 0) for f in sorted(model.get_causes(c))) for c in model.complaints
    ]
    counts = np.array(
        [data.weights[data.complaint_records.get(name, [])].sum() for name in model.complaints]
    )
    coverages = counts / (counts + RECORDS_TO_HALF_COVER)
    if not np.dot(incidences, coverages):
        return 1.0
    return float(np.average(coverages, weights=incidences) / coverages.max())


def _estimate_excess(
    data: Dataset, complaints: list[str], log_ratio: float, occurs: BoolArray, lifts: FloatArray
) -> tuple[str | None, float]:
    """Return a fault's dominant complaint, if any, and the part of `log_ratio` specific to it.

    For each job, `occurs` is whether it had the fault, and `lifts` is how much its selection
    evidence raises the fault's probability under the fitted rates.
    """
    masks = np.zeros((len(complaints), len(data.weights)), np.bool_)
    for mask, name in zip(masks, complaints, strict=True):
        mask[data.complaint_records[name]] = True
    masks, weights = masks[:, : len(occurs)], data.weights[: len(occurs)]
    complaint_counts, occurrences = masks.sum(axis=0), weights * occurs
    exclusive_counts = masks @ (occurrences * (complaint_counts == 1))
    index = int(exclusive_counts.argmax())
    if exclusive_counts[index] <= MIN_DOMINANCE * occurrences.sum():
        return None, 0.0
    others = weights * ((complaint_counts > 0) & ~masks[index])
    observed, expected = others @ occurs, others @ lifts / np.exp(log_ratio)
    supported = np.log((observed + PSEUDO_COUNT) / (expected + PSEUDO_COUNT))
    return complaints[index], float(log_ratio - np.clip(supported, 0, log_ratio))
