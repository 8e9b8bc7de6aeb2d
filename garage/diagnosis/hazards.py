"""The safety warnings that a job's findings raise, from the model's `hazards`."""

from garage.diagnosis.model import SCAN, Hazard, Model
from garage.diagnosis.results import SafetyWarning
from garage.diagnosis.specs import Role
from garage.diagnosis.timeline import UNLISTED_REPAIR, Finding, Timeline
from garage.diagnosis.vehicle import compute_fitted_probability


def list_active_hazards(timeline: Timeline) -> tuple[SafetyWarning, ...]:
    """Return the active warnings, "do_not_drive" first, each with its outstanding tests."""
    present = {
        condition
        for findings in timeline.latest_findings.values()
        for finding in findings
        if not (
            timeline.model.is_abnormal(finding.variable, finding.state)
            and _is_repaired(timeline, finding)
        )
        for condition in list_conditions(timeline.model, finding.variable, finding.state)
    }
    warnings = []
    for hazard in timeline.model.settings.hazards.values():
        if not any(map(present.issuperset, hazard.when)):
            continue
        tests = _list_applicable_tests(timeline, hazard)
        outstanding = tuple(test for test in tests if not _has_passed(timeline, test))
        if outstanding or not tests:
            warnings.append(
                SafetyWarning(
                    severity=hazard.severity, message=hazard.message, cleared_by=outstanding
                )
            )
    return tuple(sorted(warnings, key=lambda warning: warning.severity != "do_not_drive"))


def is_driving_forbidden(timeline: Timeline) -> bool:
    return any(warning.severity == "do_not_drive" for warning in list_active_hazards(timeline))


def list_conditions(model: Model, variable: str, state: str) -> tuple[str, ...]:
    """Return the items of `Hazard.when` that `variable` satisfies in `state`."""
    exact = f"{variable} = {state}"
    return (variable, exact) if model.is_abnormal(variable, state) else (exact,)


def _is_repaired(timeline: Timeline, finding: Finding) -> bool:
    """Return whether a later repair has dealt with the abnormal `finding`, short of a new reading.

    A complaint holds until its re-check. A test lapses with the repair of a part that it inspects
    directly, unless it has other causes and that repair failed its re-check. Any other finding
    lapses once a repair of a possible cause has cured the car.
    """
    model, name = timeline.model, finding.variable
    role, repairs = model.entries[name].role, timeline.list_repairs_since(finding)
    if role is Role.COMPLAINT:
        return False
    inspected = {name, *model.network[name].parents}.intersection(repairs)
    if inspected and len(model.get_causes(name)) > 1:
        inspected -= _find_failed_repairs(timeline)
    if role is not Role.CODE and inspected:
        return True
    is_superseded = (
        not finding.activity and UNLISTED_REPAIR in timeline.repairs[finding.time_slice :]
    )
    return timeline.stage == "cured" and (is_superseded or bool(repairs))


def _find_failed_repairs(timeline: Timeline) -> set[str]:
    """Return the faults after whose last repair a complaint that they can cause was still there."""
    return {
        fault
        for name in timeline.open_complaints
        for fault in timeline.model.get_causes(name).intersection(timeline.repairs)
        if fault not in timeline.repairs[timeline.complaints[name] :]
    }


def _list_applicable_tests(timeline: Timeline, hazard: Hazard) -> list[str]:
    model, vehicle = timeline.model, timeline.job.vehicle
    return [
        test
        for test in hazard.cleared_by
        if test == SCAN or compute_fitted_probability(model, model.entries[test], vehicle)
    ]


def _has_passed(timeline: Timeline, test: str) -> bool:
    """Return whether `test` was normal at every location, on a mechanic's own observation."""
    findings = timeline.latest_findings.get(test, ())
    return bool(findings) and not any(
        timeline.model.is_abnormal(test, f.state) or not timeline.is_confirmed(f) for f in findings
    )
