"""Posteriors of a job: exact, or sampled where exact inference exceeds `MAX_ENTRIES`."""

import threading
from collections.abc import Iterable, Mapping
from contextlib import suppress
from typing import NamedTuple

import numpy as np
from cachetools import LRUCache, cached

from garage.bayes import ImpossibleEvidence, TooWide
from garage.bayes.arrays import FloatArray, UInt8Array
from garage.bayes.evidence import encode_evidence
from garage.bayes.rng import resample_weights
from garage.diagnosis.counterfactuals import compute_persistence
from garage.diagnosis.model import Model
from garage.diagnosis.resolution import resolve_job
from garage.diagnosis.results import Suspect
from garage.diagnosis.steps import Job
from garage.diagnosis.timeline import Timeline
from garage.diagnosis.unrolling import UnrolledJob, build_conflict_error, unroll_job
from garage.diagnosis.vehicle import get_weak_spots, list_fitted_faults
from garage.errors import InputError

# Up to this size (128 MB), exact inference is faster than the particle filter.
MAX_ENTRIES = 1 << 24
MAX_FALLBACK_ENTRIES = 1 << 25
PARTICLE_COUNT = 6000
# For the probability of an unknown cause, which is shown in whole percent.
MAX_TWIN_ENTRIES = 1 << 21
TWIN_PARTICLE_COUNT = 300
MISMATCH_LIKELIHOOD = 1e-4
SEED = 0
JOB_CACHE_SIZE = 24


class PosteriorSample(NamedTuple):
    """Weighted particles from the posterior, with a column for each of the job's targets."""

    states: UInt8Array
    weights: FloatArray
    approximate: bool


class Marginals(NamedTuple):
    distributions: Mapping[str, list[float]]
    approximate: bool

    def get_abnormal_probability(self, model: Model, name: str) -> float:
        distribution, ok_index = self.distributions[name], model.ok_indices[name]
        if len(distribution) == 2:
            return min(1.0, distribution[1 - ok_index])
        return min(1.0, sum(distribution[:ok_index]) + sum(distribution[ok_index + 1 :]))


class JobPosterior(NamedTuple):
    """The posterior of a job's faults. `suspects` are likeliest first, and have no reasons."""

    timeline: Timeline
    unrolled: UnrolledJob
    marginals: Marginals
    suspects: tuple[Suspect, ...]


@cached(
    LRUCache(JOB_CACHE_SIZE),
    lambda model, job: (model, job.model_dump_json()),
    lock=threading.Lock(),
)
def infer_job(model: Model, job: Job) -> JobPosterior:
    """Return the posterior of the resolved `job`.

    It is cached because saving a step, advising on it and showing the next step's effect share it.
    """
    timeline = Timeline(model, job)
    unrolled = unroll_job(timeline, model.faults)
    marginals = infer_marginals(timeline, unrolled)
    return JobPosterior(timeline, unrolled, marginals, rank_suspects(timeline, marginals))


def infer_marginals(timeline: Timeline, unrolled: UnrolledJob) -> Marginals:
    """Return the posteriors of the targets. `ImpossibleEvidence` names conflicting findings."""
    try:
        return _compute_marginals(unrolled)
    except ImpossibleEvidence as error:
        names = error.clashing.keys()
        conflicting = [f for f in unrolled.findings if names & unrolled.list_evidence_names(f)]
        raise build_conflict_error(timeline, conflicting) from None


def sample_posterior(unrolled: UnrolledJob, count: int) -> PosteriorSample:
    """Return at most `count` particles, for evidence that is known to be possible."""
    try:
        return _sample_exactly(unrolled, count, MAX_ENTRIES)
    except TooWide:
        try:
            return _sample_approximately(unrolled, count)
        except InputError:
            return _sample_relaxed(unrolled, count)


def compute_beliefs(
    model: Model, job: Job, names: Iterable[str] | None = None
) -> dict[str, dict[str, float]]:
    """Return the distribution of `names`, or of every variable, after the last repair."""
    timeline = Timeline(model, resolve_job(model, job))
    unrolled = unroll_job(timeline, model.entries if names is None else names)
    return {
        name: dict(zip(model.network[name].states, distribution, strict=True))
        for name, distribution in infer_marginals(timeline, unrolled).distributions.items()
    }


def compute_suspects(model: Model, job: Job) -> tuple[Suspect, ...]:
    """Return the faults that this vehicle can have, likeliest first, without reasons."""
    return infer_job(model, resolve_job(model, job)).suspects


def compute_unknown_cause_probability(timeline: Timeline) -> float:
    """Return the probability that an open complaint would remain with every fault repaired.

    This is a counterfactual query on a twin network, in which leaks and links keep their samples.
    """
    model, complaints = timeline.model, timeline.open_complaints
    if not complaints:
        return float(timeline.stage == "no_complaint" and model.settings.is_open_world)
    with suppress(TooWide):
        return _query_twin_network(timeline)
    names = frozenset[str]().union(*map(model.get_ancestors, complaints))
    ordered = sorted(names, key=model.topological_ranks.__getitem__)
    states, weights, _ = sample_posterior(unroll_job(timeline, ordered), TWIN_PARTICLE_COUNT)
    return min(1.0, float(weights @ compute_persistence(model, complaints, ordered, states)))


def _query_twin_network(timeline: Timeline) -> float:
    unrolled = unroll_job(timeline, timeline.open_complaints, repair_all_faults=True)
    entries, likelihoods = timeline.model.entries, unrolled.likelihoods
    cured = {copy: entries[name].ok_state for name, copy in unrolled.targets.items()}
    if any(unrolled.evidence.get(copy, state) != state for copy, state in cured.items()):
        return 1.0
    log_cured, log_evidence = (
        unrolled.network.log_probability(evidence, likelihoods, max_entries=MAX_TWIN_ENTRIES)
        for evidence in ({**unrolled.evidence, **cured}, unrolled.evidence)
    )
    return max(0.0, -float(np.expm1(log_cured - log_evidence)))


def rank_suspects(timeline: Timeline, marginals: Marginals) -> tuple[Suspect, ...]:
    """Return a suspect for each fault that the vehicle can have, likeliest first."""
    model, vehicle = timeline.model, timeline.job.vehicle
    weak_spots = get_weak_spots(model, vehicle)
    explaining = frozenset[str]().union(*map(model.get_causes, timeline.complaints))
    # Only a cause of an abnormal finding can have a location or a proof.
    implicated = frozenset[str]().union(
        *(
            model.get_causes(name)
            for name, findings in timeline.latest_findings.items()
            if any(model.is_abnormal(name, finding.state) for finding in findings)
        )
    )
    suspects = []
    for fault in list_fitted_faults(model, vehicle):
        spot, is_implicated = weak_spots.get(fault), fault in implicated
        suspects.append(
            Suspect(
                variable=fault,
                label=model.get_label(fault),
                probability=marginals.get_abnormal_probability(model, fault),
                seen=f"{spot.count} of {spot.cars} such cars here" if spot and spot.count else None,
                explains_complaint=fault in explaining,
                location=timeline.find_next_location("repair", fault) if is_implicated else None,
                proved=is_implicated and timeline.is_proved(fault),
            )
        )
    return tuple(sorted(suspects, key=lambda suspect: -suspect.probability))


def _compute_marginals(unrolled: UnrolledJob) -> Marginals:
    network = unrolled.network
    indices = dict(
        zip(unrolled.targets, network.get_indices(unrolled.targets.values()), strict=True)
    )
    evidence = encode_evidence(network, unrolled.evidence, unrolled.likelihoods)
    try:
        array = network.compute_posterior_array(evidence, list(indices.values()), MAX_ENTRIES)
    except TooWide:
        states, weights, _ = _sample_approximately(unrolled, PARTICLE_COUNT)
        frequencies = {
            name: np.bincount(column, weights, network.sizes[index]).tolist()
            for (name, index), column in zip(indices.items(), states.T, strict=True)
        }
        return Marginals(frequencies, True)
    posteriors, starts = array.tolist(), network.state_starts
    return Marginals({n: posteriors[starts[i] : starts[i + 1]] for n, i in indices.items()}, False)


def _sample_exactly(unrolled: UnrolledJob, count: int, max_entries: int) -> PosteriorSample:
    network = unrolled.pruned_network
    states, weights = network.worlds(
        unrolled.evidence, unrolled.likelihoods, count, SEED, max_entries=max_entries
    )
    columns = network.get_indices(unrolled.targets.values())
    return PosteriorSample(states[:, columns], weights, False)


def _sample_approximately(unrolled: UnrolledJob, count: int) -> PosteriorSample:
    """Run a particle filter, with the most surprising findings first."""
    evidence = unrolled.evidence
    ordered = {name: evidence[name] for name in unrolled.list_by_surprise() if name in evidence}
    ordered |= evidence
    # Rare findings may fit no particle. A longer wait is then better than an error.
    with suppress(InputError):
        return _run_particle_filter(unrolled, ordered, unrolled.likelihoods, count)
    with suppress(TooWide):
        return _sample_exactly(unrolled, count, MAX_FALLBACK_ENTRIES)._replace(approximate=True)
    return _sample_relaxed(unrolled, count)


def _sample_relaxed(unrolled: UnrolledJob, count: int) -> PosteriorSample:
    """Run a particle filter in which a contradicted finding costs `MISMATCH_LIKELIHOOD`."""
    likelihoods = dict(unrolled.likelihoods)
    for name, state in unrolled.evidence.items():
        matches = np.array(unrolled.pruned_network[name].states) == state
        likelihoods[name] = likelihoods.get(name, 1.0) * np.where(matches, 1, MISMATCH_LIKELIHOOD)
    return _run_particle_filter(unrolled, {}, likelihoods, count)


def _run_particle_filter(
    unrolled: UnrolledJob,
    evidence: Mapping[str, str],
    likelihoods: Mapping[str, FloatArray],
    count: int,
) -> PosteriorSample:
    network = unrolled.pruned_network
    states, weights = network.filtered_worlds(evidence, likelihoods, PARTICLE_COUNT, SEED)
    resample_weights(weights, count, 0.5, 0.0)
    is_retained, columns = weights > 0, network.get_indices(unrolled.targets.values())
    return PosteriorSample(states[is_retained][:, columns], weights[is_retained], True)
