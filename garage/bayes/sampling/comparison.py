"""The samplers by name, and their convergence to the exact posterior."""

import time
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import takewhile

import numpy as np

from garage.bayes.arrays import FloatArray
from garage.bayes.evidence import Evidence
from garage.bayes.network import Network
from garage.bayes.sampling.estimate import Sampler
from garage.bayes.sampling.gibbs import Gibbs
from garage.bayes.sampling.importance import LikelihoodWeighting, Rejection
from garage.bayes.sampling.mcmc import McmcSampler
from garage.bayes.sampling.metropolis import MetropolisHastings
from garage.bayes.variables import Table
from garage.errors import InputError

SAMPLERS: dict[str, type[LikelihoodWeighting] | type[McmcSampler]] = {
    "rejection": Rejection,
    "likelihood-weighting": LikelihoodWeighting,
    "gibbs": Gibbs,
    "metropolis-hastings": MetropolisHastings,
}


MIN_SAMPLE_COUNT = 10


@dataclass(frozen=True)
class ConvergencePoint:
    """`error` is the maximum over all posteriors, or None if no sample matched the evidence.

    If `problem` is set, `query` would have raised `NoEstimate` on these samples.
    """

    samples: int
    error: float | None
    problem: str | None


@dataclass(frozen=True)
class ConvergenceCurve:
    """From `converged_at` samples on, every point is a valid estimate within the tolerance."""

    method: str
    points: tuple[ConvergencePoint, ...]
    converged_at: int | None


@dataclass(frozen=True)
class SamplerComparison:
    tolerance: float
    curves: tuple[ConvergenceCurve, ...]


def compare(
    network: Network,
    evidence: Evidence | None = None,
    *,
    most_samples: int = 100_000,
    tolerance: float = 0.01,
    seed: int = 0,
    seconds: float | None = None,
) -> SamplerComparison:
    """Run each sampler for 10, 100, 1,000 samples and so on, up to `most_samples`.

    `seconds` of CPU time are divided equally, and a sampler stops before a run that would exceed
    its part.
    """
    if most_samples < MIN_SAMPLE_COUNT:
        raise InputError(
            f"A comparison takes {MIN_SAMPLE_COUNT} samples or more, not {most_samples}.",
            "most_samples",
        )
    if not 0 < tolerance < 1:
        raise InputError(f"A tolerance lies between 0 and 1, not {tolerance}.", "tolerance")
    exact = network.posteriors(evidence).array
    counts = [10**power for power in range(1, len(str(most_samples - 1)))] + [most_samples]
    seconds_per_sampler = np.inf if seconds is None else seconds / len(SAMPLERS)
    curves = []
    for method, sampler in SAMPLERS.items():
        points = tuple(
            _measure_errors(
                sampler(network, evidence, None, seed), exact, counts, seconds_per_sampler
            )
        )
        curves.append(ConvergenceCurve(method, points, _find_convergence(points, tolerance)))
    return SamplerComparison(tolerance, tuple(curves))


def compile_samplers() -> None:
    """Compile every kernel that `compare` needs, or load it from the cache, on a tiny network."""
    cause = Table("cause", ("off", "on"), (), np.array([0.5, 0.5]))
    effect = Table("effect", ("off", "on"), ("cause",), np.array([[1, 0], [0.5, 0.5]]))
    network = Network([cause, effect])
    compare(network, {"effect": "off"}, most_samples=MIN_SAMPLE_COUNT)
    network.worlds({"effect": "off"})  # the chains' initial states under rare evidence


def _measure_errors(
    sampler: Sampler, exact: FloatArray, counts: list[int], seconds: float
) -> Iterator[ConvergencePoint]:
    seconds_per_sample = 0.0
    for count in counts:
        if seconds_per_sample * count > seconds:
            return
        start_time = time.process_time()
        estimate = sampler.draw_estimate(count)
        elapsed = time.process_time() - start_time
        if count >= 1000:  # shorter runs are mostly compilation and burn-in
            seconds, seconds_per_sample = seconds - elapsed, elapsed / count
        error = float(np.abs(estimate.probabilities - exact).max())
        yield ConvergencePoint(count, None if np.isnan(error) else error, estimate.problem)


def _find_convergence(points: tuple[ConvergencePoint, ...], tolerance: float) -> int | None:
    def is_converged(point: ConvergencePoint) -> bool:
        return point.problem is None and point.error is not None and point.error <= tolerance

    return min((point.samples for point in takewhile(is_converged, reversed(points))), default=None)
