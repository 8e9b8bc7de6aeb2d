"""The likelihood of records conditional on their selection evidence.

It is P(record) / P(selection evidence). A vehicle's odds are soft evidence in both terms, so
their normalizing constant cancels.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from garage.bayes.arrays import Float32Array, FloatArray
from garage.diagnosis.learning.batches import JobBatch, RecordBatch
from garage.diagnosis.learning.cpt_rows import RefitRowIndex
from garage.threads import map_in_threads


@dataclass(frozen=True)
class ExpectedCounts:
    """Expected counts under `parameters`, given the records and given only their selection."""

    parameters: FloatArray
    joint: FloatArray
    conditioning: FloatArray
    log_likelihood: float
    record_count: float

    def complete_counts(self, rows: RefitRowIndex) -> FloatArray:
        """Add the expected counts of the unselected cars, as few as keep each count positive.

        EM has the same fixed points for any number of them. The true number, which for a rare
        complaint is many times the record count, would make every step tiny.
        """
        sample_sizes = rows.compute_min_sample_size(self.conditioning, self.parameters)
        unselected = sample_sizes * self.parameters - self.conditioning
        counts: FloatArray = self.joint + np.maximum(unselected, 0)
        return counts

    def __add__(self, other: ExpectedCounts) -> ExpectedCounts:
        return ExpectedCounts(
            self.parameters,
            self.joint + other.joint,
            self.conditioning + other.conditioning,
            self.log_likelihood + other.log_likelihood,
            self.record_count + other.record_count,
        )


@dataclass(frozen=True)
class LikelihoodTerm:
    """The numerator or the denominator. A record in no batch has the log-likelihood `default`.

    `odds` has a row for each of the first records, which are the jobs, and a column per fault.
    """

    batches: Sequence[RecordBatch]
    odds: Float32Array
    default: float | FloatArray = np.nan

    def compute_expectation(
        self, parameters: FloatArray, weights: FloatArray
    ) -> tuple[FloatArray, float]:
        counts, total = np.zeros_like(parameters), 0.0
        batches = self._select_batches(weights)
        results = map_in_threads(
            lambda batch: batch.compute_expectation(parameters, weights, self.odds), batches
        )
        for batch, (batch_counts, log_likelihoods) in zip(batches, results, strict=True):
            batch_weights = weights[batch.records]
            counts += batch_counts
            total += float(batch_weights[batch_weights > 0] @ log_likelihoods[batch_weights > 0])
        return counts, total

    def compute_log_likelihoods(self, parameters: FloatArray, weights: FloatArray) -> FloatArray:
        log_likelihoods = np.where(weights > 0, self.default, np.nan)
        batches = self._select_batches(weights)
        results = map_in_threads(
            lambda batch: batch.compute_log_likelihoods(parameters, weights, self.odds), batches
        )
        for batch, result in zip(batches, results, strict=True):
            log_likelihoods[batch.records] = result
        return log_likelihoods

    def compute_fault_posteriors(self, parameters: FloatArray) -> Float32Array:
        """Return an array shaped like `odds`. Impossible and uncompiled jobs have zeros."""
        posteriors, weights = np.zeros_like(self.odds), np.ones(len(self.odds))
        for _ in map_in_threads(
            lambda batch: batch.compute_log_likelihoods(parameters, weights, self.odds, posteriors),
            [batch for batch in self.batches if isinstance(batch, JobBatch)],
        ):
            pass
        return posteriors

    def _select_batches(self, weights: FloatArray) -> list[RecordBatch]:
        return [batch for batch in self.batches if weights[batch.records].any()]


@dataclass(frozen=True)
class ConditionalLikelihood:
    joint: LikelihoodTerm
    conditioning: LikelihoodTerm

    def compute_expectation(self, parameters: FloatArray, weights: FloatArray) -> ExpectedCounts:
        joint, log_joint = self.joint.compute_expectation(parameters, weights)
        conditioning, log_conditioning = self.conditioning.compute_expectation(parameters, weights)
        return ExpectedCounts(
            parameters, joint, conditioning, log_joint - log_conditioning, weights.sum()
        )

    def compute_log_likelihoods(self, parameters: FloatArray, weights: FloatArray) -> FloatArray:
        """Return -inf for an impossible record, and NaN for one that exceeds `MAX_ENTRIES`.

        A record of weight 0 may be skipped, and is then NaN too.
        """
        joint = self.joint.compute_log_likelihoods(parameters, weights)
        conditioning = self.conditioning.compute_log_likelihoods(parameters, weights)
        result: FloatArray = np.subtract(joint, conditioning, joint, where=np.isfinite(joint))
        return result
