"""Estimation of a model's probabilities and vehicle-group effects from a dataset."""

from collections import defaultdict
from collections.abc import Callable
from functools import cached_property

import numpy as np

from garage.bayes import NoisyMax
from garage.bayes.arrays import Float32Array, FloatArray
from garage.diagnosis.learning.batches import SheetBatch
from garage.diagnosis.learning.cpt_rows import RefitRowIndex
from garage.diagnosis.learning.dataset import Dataset
from garage.diagnosis.learning.em import EmIteration, run_em
from garage.diagnosis.learning.likelihood import ExpectedCounts
from garage.diagnosis.learning.prior import compute_pseudo_counts
from garage.diagnosis.learning.vehicle_effects import (
    EffectSearchResult,
    FaultPosteriors,
    VehicleGroups,
    find_vehicle_effects,
)
from garage.diagnosis.model import Model, WeakSpot

# EM's tolerance grows with the cost of an iteration. It stays far below the sampling error.
TOLERANCE_PER_JOB_AND_FAULT, TOLERANCE_PER_SHEET_ROW = 1e-5, 1e-6
# A warm start mixes in the base parameters, so that no record is impossible under it.
WARM_START_BASE_WEIGHT = 1e-3
# One true effect makes every other fault look common on every other vehicle. So each round adds
# only the faults with this fraction of the strongest new evidence, and then fits again.
EVIDENCE_THRESHOLD_FRACTIONS = (0.5, 0.3, 0)

# By vehicle group, and then by fault.
type VehicleEffects = dict[str, dict[str, WeakSpot]]


class Fitter:
    """The prior is always the dataset's base model, so that no record is counted twice."""

    def __init__(self, data: Dataset, strength: float, on_iteration: Callable[[], None]) -> None:
        self.data = data
        self.strength = strength
        self.on_iteration = on_iteration
        self.network = data.model.network
        self.rows = RefitRowIndex(self.network)
        self.training_weights = data.weights - data.holdout_weights
        self._posteriors: tuple[EmIteration, Float32Array, Float32Array] | None = None
        # A complaint's leak is the rate of its unknown causes, and is estimated like a fault's.
        self._is_rate = ~self.rows.is_conditional
        for index in self.network.get_indices(data.model.complaints):
            if isinstance(self.network.variables[index], NoisyMax):
                end = self.network.parameter_starts[index + 1]
                self._is_rate[end - self.network.sizes[index] : end] = True

    @cached_property
    def training_prior(self) -> FloatArray:
        return compute_pseudo_counts(self.rows, self._base_counts, self.strength, self._is_rate)

    @cached_property
    def training_fit(self) -> EmIteration:
        """The fit without the held-out records."""
        return self._run_em(self.training_weights, self.training_prior, self._base_counts)

    def fit_all_records(self) -> tuple[EmIteration, VehicleEffects]:
        base, weights = self.network.parameters, self.data.weights
        expected = self._base_counts + self._run_e_step(base, self.data.holdout_weights)
        prior = compute_pseudo_counts(self.rows, expected, self.strength, self._is_rate)
        start = self.training_fit.end + WARM_START_BASE_WEIGHT * (base - self.training_fit.end)
        fit = self._run_em(weights, prior, self._run_e_step(start, weights))

        groups = VehicleGroups([job.vehicle.keys for job in self.data.jobs.unique])
        factors: dict[str, FloatArray] = {}
        selected: dict[str, EffectSearchResult] = {}
        for fraction in EVIDENCE_THRESHOLD_FRACTIONS if groups.members else ():
            results = self._search_effects(groups, fit, prior, factors)
            new = [result.evidence for fault, result in results.items() if fault not in selected]
            if not new and not selected:
                break
            threshold = fraction * max(new, default=0)
            selected = {
                fault: result
                for fault, result in results.items()
                if fault in selected or result.evidence >= threshold
            }
            previous = factors
            factors = {fault: groups.compute_factors(r.effects) for fault, r in selected.items()}
            for fault in factors.keys() | previous.keys():
                column = self.data.model.fault_indices[fault]
                self.data.odds[:, column] *= factors.get(fault, 1) / previous.get(fault, 1)
            fit = self._run_em(weights, prior, self._run_e_step(fit.end, weights))
            if not new:
                break

        effects: VehicleEffects = defaultdict(dict)
        for fault, result in selected.items():
            for key, effect in result.effects.items():
                effects[key][fault] = effect
        return fit, dict(effects)

    def compute_fault_posteriors(self, fit: EmIteration) -> tuple[Float32Array, Float32Array]:
        """Return the posteriors given each job and given its selection, for the latest `fit`."""
        if not (self._posteriors and self._posteriors[0] is fit):
            self._posteriors = None  # frees two large arrays first
            terms = self.data.likelihood.joint, self.data.likelihood.conditioning
            joint, conditioning = (term.compute_fault_posteriors(fit.end) for term in terms)
            self._posteriors = fit, joint, conditioning
        return self._posteriors[1:]

    @cached_property
    def _base_counts(self) -> ExpectedCounts:
        return self._run_e_step(self.network.parameters, self.training_weights)

    def _run_e_step(self, parameters: FloatArray, weights: FloatArray) -> ExpectedCounts:
        self.on_iteration()
        return self.data.likelihood.compute_expectation(parameters, weights)

    def _run_em(
        self, weights: FloatArray, prior: FloatArray, initial: ExpectedCounts
    ) -> EmIteration:
        data = self.data
        # A sheet row that needs its own query plan costs as much as a job.
        job_count = len(data.jobs) + sum(
            batch.cases.rows_planned_alone
            for batch in data.likelihood.joint.batches
            if isinstance(batch, SheetBatch)
        )
        tolerance = TOLERANCE_PER_JOB_AND_FAULT * job_count * len(data.model.faults)
        tolerance += TOLERANCE_PER_SHEET_ROW * sum(map(len, data.sheets))
        return run_em(lambda p: self._run_e_step(p, weights), self.rows, prior, initial, tolerance)

    def _search_effects(
        self,
        groups: VehicleGroups,
        fit: EmIteration,
        prior: FloatArray,
        factors: dict[str, FloatArray],
    ) -> dict[str, EffectSearchResult]:
        data, model = self.data, self.data.model
        joint, conditioning = self.compute_fault_posteriors(fit)
        weights, results = data.weights[: len(data.jobs)], {}
        total_counts = prior + fit.expected.joint
        for column, abnormal in list_root_faults(model):
            fault, rate = model.faults[column], fit.end[abnormal].sum()
            odds, fault_joint, fault_conditioning = (
                matrix[:, column].astype(np.float64) for matrix in (data.odds, joint, conditioning)
            )
            posteriors = FaultPosteriors(
                weights,
                fault_joint,
                fault_conditioning,
                rate * odds / (1 + rate * (odds - 1)),
                factors.get(fault, np.ones(len(odds))),
                max(total_counts[abnormal].sum() - weights @ fault_joint, prior[abnormal].sum()),
            )
            results[fault] = find_vehicle_effects(groups, posteriors, len(model.faults))
        return {fault: result for fault, result in results.items() if result.effects}


def list_root_faults(model: Model) -> list[tuple[int, list[int]]]:
    """Return the column of each fault without parents, and its abnormal states' parameters."""
    network = model.network
    return [
        (column, [start + s for s in range(network.sizes[index]) if s != model.ok_indices[fault]])
        for column, fault in enumerate(model.faults)
        if not network.variables[index := network.names.indices[fault]].parents
        for start in [network.parameter_starts[index]]
    ]
