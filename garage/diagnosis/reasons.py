"""The findings for and against each suspect, as odds ratios."""

from collections.abc import Iterator, Mapping
from contextlib import suppress
from itertools import accumulate
from typing import NamedTuple

import numpy as np

from garage.bayes import MAX_ENTRIES, TooWide
from garage.bayes.arrays import FloatArray
from garage.bayes.evidence import encode_evidence
from garage.bayes.exact.compiler import find_plan
from garage.diagnosis.formatting import (
    append_location,
    format_complaint,
    format_finding,
)
from garage.diagnosis.inference import JobPosterior, Marginals
from garage.diagnosis.model import SCAN
from garage.diagnosis.results import Reason, Suspect
from garage.diagnosis.specs import Role
from garage.diagnosis.timeline import Finding, Timeline
from garage.diagnosis.unrolling import UnrolledJob

MAX_REASON_COUNT = 3
MIN_ODDS_RATIO = 1.25
# Odds are clipped to this, so that a conclusive finding has a finite ratio.
MAX_ODDS = 1e6
# Each group costs one pass over the network. The latest ones are kept.
MAX_GROUP_COUNT = 40
# Bounds the size of all those passes together.
MAX_TOTAL_ENTRIES = 1 << 22


class EvidenceGroup(NamedTuple):
    """Findings that count as one reason, and the variables that hold their evidence."""

    variable: str
    state: str
    text: str
    names: list[str]


def add_reasons(posterior: JobPosterior) -> tuple[Suspect, ...]:
    """Return the suspects of `posterior`, each with its strongest reasons for and against.

    A finding's odds ratio is conditional on all the others. Where that exceeds
    `MAX_TOTAL_ENTRIES`, it is the ratio of the finding alone.
    """
    timeline, unrolled, marginals, suspects = posterior
    groups = list(_group_findings(timeline, unrolled))[-MAX_GROUP_COUNT:]
    if not groups or not unrolled.targets:
        return suspects
    ratios = None
    if not marginals.approximate and _fits_one_tape(unrolled, MAX_TOTAL_ENTRIES // len(groups)):
        with suppress(TooWide):
            ratios = _compute_conditional_ratios(timeline, unrolled, marginals, groups)
    if ratios is None:
        ratios = _compute_marginal_ratios(timeline, unrolled, groups)

    def build_reasons(row: list[float], indices: list[int], sign: int) -> tuple[Reason, ...]:
        return tuple(
            Reason(variable=group.variable, state=group.state, text=group.text, odds_ratio=row[i])
            for i in indices[:MAX_REASON_COUNT]
            if row[i] ** sign >= MIN_ODDS_RATIO and (group := groups[i])
        )

    updates = {
        fault: {
            "speaks_for": build_reasons(row, order[::-1], 1),
            "speaks_against": build_reasons(row, order, -1),
        }
        for fault, row, order in zip(
            unrolled.targets, ratios.T.tolist(), ratios.T.argsort().tolist(), strict=True
        )
        if row[order[-1]] >= MIN_ODDS_RATIO or row[order[0]] <= 1 / MIN_ODDS_RATIO
    }
    return tuple(
        suspect.model_copy(update=update) if (update := updates.get(suspect.variable)) else suspect
        for suspect in suspects
    )


def _fits_one_tape(unrolled: UnrolledJob, max_entries: int) -> bool:
    """Near its limit the engine would split the targets over many tapes, and run each per group."""
    network = unrolled.network
    if network.engine.generic_tape is not None:
        return True
    evidence = encode_evidence(network, unrolled.evidence, unrolled.likelihoods)
    pattern = network.engine.build_pattern(evidence, network.get_indices(unrolled.targets.values()))
    return find_plan(network.engine.layout, pattern, max_entries) is not None


def _compute_conditional_ratios(
    timeline: Timeline, unrolled: UnrolledJob, marginals: Marginals, groups: list[EvidenceGroup]
) -> FloatArray:
    """Return a row per group: the targets' odds with all the evidence over those without it."""
    model, faults = timeline.model, unrolled.targets
    posteriors = unrolled.network.posteriors_without(
        unrolled.evidence,
        unrolled.likelihoods,
        faults.values(),
        [group.names for group in groups],
        max_entries=2 * MAX_TOTAL_ENTRIES // len(groups),  # retractable evidence widens the tape
    )
    starts = accumulate((len(marginals.distributions[fault]) for fault in faults), initial=0)
    columns = [start + model.ok_indices[f] for start, f in zip(starts, faults, strict=False)]
    current = np.array([marginals.distributions[f][model.ok_indices[f]] for f in faults])
    return _compute_odds(current) / _compute_odds(posteriors[:, columns])


def _compute_marginal_ratios(
    timeline: Timeline, unrolled: UnrolledJob, groups: list[EvidenceGroup]
) -> FloatArray:
    """Return a row per group: the targets' odds with that group alone over their prior odds."""
    network, intervened = unrolled.network, unrolled.slices.intervened
    targets = network.get_indices(unrolled.targets.values())
    ok_indices = map(timeline.model.ok_indices.__getitem__, unrolled.targets)
    ok_slots = [network.state_starts[t] + ok for t, ok in zip(targets, ok_indices, strict=True)]

    def select[Value](evidence: Mapping[str, Value], names: list[str]) -> dict[str, Value]:
        return {name: evidence[name] for name in names if name in evidence}

    def compute_target_odds(names: list[str]) -> FloatArray:
        states, readings = select(unrolled.evidence, names), select(unrolled.readings, names)
        evidence = encode_evidence(network, intervened | states, readings)
        posteriors = network.compute_posterior_array(evidence, targets, MAX_ENTRIES)
        return _compute_odds(posteriors[ok_slots])

    ratios = np.ones((len(groups), len(unrolled.targets)))
    with suppress(TooWide):
        prior_odds = compute_target_odds([])
        for row, group in zip(ratios, groups, strict=True):
            with suppress(TooWide):
                row[:] = compute_target_odds(group.names) / prior_odds
    return ratios


def _compute_odds(normal_probabilities: FloatArray) -> FloatArray:
    clipped = np.clip(normal_probabilities, 1 / MAX_ODDS, 1 - 1 / MAX_ODDS)
    return (1 - clipped) / clipped


def _group_findings(timeline: Timeline, unrolled: UnrolledJob) -> Iterator[EvidenceGroup]:
    """Yield a group for all the absent codes, and one for each other variable and state."""
    model = timeline.model
    absent_codes: list[str] = []
    has_code = False
    groups: dict[tuple[str, str], tuple[Finding, list[str]]] = {}
    for finding in unrolled.findings:
        is_code = model.entries[finding.variable].role is Role.CODE
        if is_code and not model.is_abnormal(finding.variable, finding.state):
            absent_codes += unrolled.list_evidence_names(finding)
            continue
        has_code |= is_code
        # Equal readings in several time slices count once; apart, each would mask the others.
        _, names = groups.setdefault((finding.variable, finding.state), (finding, []))
        names += unrolled.list_evidence_names(finding)
    if absent_codes:
        state = "No other codes" if has_code else "No codes"
        yield EvidenceGroup(SCAN, state, f"{SCAN}: {state.lower()}", absent_codes)
    for (name, state), (finding, names) in groups.items():
        formatter = format_complaint if name in model.complaints else format_finding
        text = append_location(formatter(model, name, state), finding.location)
        yield EvidenceGroup(
            name, state, text + timeline.format_time_slice(finding.time_slice), names
        )
