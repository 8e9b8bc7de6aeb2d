"""The preconditions of a job's actions: proofs, prerequisites and safety checks."""

from collections.abc import Collection, Iterator
from typing import NamedTuple

from garage.diagnosis.hazards import list_active_hazards
from garage.diagnosis.planner.action_table import NEEDS_PROOF, UNLESS_PASSED, UNRESTRICTED
from garage.diagnosis.prices import Prices
from garage.diagnosis.timeline import Timeline


class ProofRequirement(NamedTuple):
    rule: int
    tests: tuple[str, ...] = ()  # that can still confirm the fault


def get_proof_requirement(
    timeline: Timeline, prices: Prices, fault: str, cost: float, available_tests: Collection[str]
) -> ProofRequirement:
    """Return when the repair of `fault`, which costs `cost` in all, may be advised.

    A repair above `prices.proof_threshold` needs proof if one of `available_tests` can give it. A
    part that has been tested without being confirmed needs proof at any price.
    """
    model = timeline.model
    repair = model.entries[fault].repair
    is_cheap = cost <= prices.proof_threshold
    if (
        repair is None
        or model.settings.objective != "proof_first"
        or timeline.is_proved(fault)
        or (is_cheap and not prices.get_parts_cost(model, fault))
    ):
        return ProofRequirement(UNRESTRICTED)
    tests = tuple(
        name
        for name in repair.confirmed_by
        if name in available_tests and timeline.can_repeat(name)
    )
    if any(map(timeline.is_observed, repair.confirmed_by)) or (tests and not is_cheap):
        return ProofRequirement(NEEDS_PROOF, tests)
    return ProofRequirement(UNLESS_PASSED, tests)


def list_unmet_prerequisites(
    timeline: Timeline, test: str, available_tests: Collection[str]
) -> list[str]:
    """Return the transitive prerequisites of `test` in topological order.

    One that is not in `available_tests`, for example because it was skipped, does not block `test`.
    """
    if not timeline.model.test_specs[test].prerequisites:
        return []
    visited = {test}

    def visit(name: str) -> Iterator[str]:
        for prerequisite in timeline.model.test_specs[name].prerequisites:
            if (
                prerequisite not in visited
                and prerequisite in available_tests
                and not timeline.is_observed(prerequisite)
            ):
                visited.add(prerequisite)
                yield from visit(prerequisite)
                yield prerequisite

    return list(visit(test))


def list_safety_checks(timeline: Timeline) -> list[str]:
    """Return the outstanding tests of the do-not-drive warnings that tests can still clear."""

    def has_failed(name: str) -> bool:
        return any(
            timeline.model.is_abnormal(name, finding.state)
            and timeline.is_confirmed(finding)
            and not timeline.list_repairs_since(finding)
            for finding in timeline.latest_findings.get(name, ())
        )

    checks = (
        name
        for warning in list_active_hazards(timeline)
        if warning.severity == "do_not_drive" and not any(map(has_failed, warning.cleared_by))
        for name in warning.cleared_by
    )
    return list(filter(timeline.can_repeat, dict.fromkeys(checks)))
