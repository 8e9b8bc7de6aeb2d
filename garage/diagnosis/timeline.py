"""The effective steps of a job as findings in time slices, which the repairs separate."""

from collections.abc import Iterator
from functools import cached_property

import numpy as np

from garage.bayes.arrays import FloatArray
from garage.diagnosis.fault_locations import FaultLocations
from garage.diagnosis.findings import UNLISTED_REPAIR as UNLISTED_REPAIR
from garage.diagnosis.findings import Finding as Finding
from garage.diagnosis.findings import discount_superseded, merge_locations
from garage.diagnosis.locations import find_matching_location
from garage.diagnosis.model import SCAN, Model
from garage.diagnosis.model_caches import cache_by_model
from garage.diagnosis.results import Stage
from garage.diagnosis.scan_evidence import interpret_scan, list_implied_complaints
from garage.diagnosis.specs import Role
from garage.diagnosis.steps import (
    Job,
    Observe,
    Repair,
    Scan,
    Skip,
    UnlistedRepair,
    get_effective_steps,
)
from garage.diagnosis.vehicle import compute_fault_odds
from garage.diagnosis.vehicle_inference import complete_job

# Multiplies the activity of an intermittent fault while the complaint is absent.
ACTIVITY_WITHOUT_COMPLAINT = 1 / 3


class Timeline:
    """The findings, repairs and stage of the resolved `job`."""

    def __init__(self, model: Model, job: Job) -> None:
        self.model = model
        self.job = complete_job(model, job)
        self.repair_steps: list[Repair | UnlistedRepair] = []
        # The fault of each repair step, or `UNLISTED_REPAIR`.
        self.repairs: list[str] = []
        # Every complaint that the car had, with the time slice of its latest abnormal reading.
        self.complaints: dict[str, int] = {}
        self._cured: set[str] = set()
        self._absent: set[str] = set()
        self._is_complaint_absent = False
        self._skips: list[Skip] = []
        self._scans: dict[int, tuple[int, Scan]] = {}
        # By variable, time slice and repetition, then by location.
        self._observations: dict[tuple[str, int, int], dict[str | None, Finding]] = {}
        self._scan_findings: dict[str, Finding] = {}
        self._code_locations: dict[int, list[Finding]] = {}
        for position, step in get_effective_steps(job.steps).items():
            match step:
                case Observe():
                    self._add_observation(position, step)
                case Scan():
                    self._add_scan(position, step)
                case Repair() | UnlistedRepair():
                    self.repair_steps.append(step)
                    self.repairs.append(getattr(step, "repair", UNLISTED_REPAIR))
                    self._is_complaint_absent = False
                case Skip():
                    self._skips.append(step)
        if self._scans:
            self._add_implied_complaints()
        observed = [f for group in self._observations.values() for f in group.values()]
        observed.sort(key=lambda finding: finding.position)
        # An observation overrides what a scan says of the same variable in the same time slice.
        overridden = {key[:2] for key in self._observations}
        scanned = [
            f for f in self._scan_findings.values() if (f.variable, f.time_slice) not in overridden
        ]
        self._track_complaints(observed)
        located = [finding for finding in observed if finding.location]
        located += (finding for scan in self._code_locations.values() for finding in scan)
        self.locations = FaultLocations(
            model,
            sorted(located, key=lambda finding: finding.position),
            zip(self.repairs, (step.location for step in self.repair_steps), strict=True),
        )
        findings = [*scanned, *self._merge_locations(observed)]
        findings.sort(key=lambda finding: finding.position)
        if self.repairs:
            findings = discount_superseded(model, findings, self.repairs, self._cured)
        self.findings = tuple(findings)

    @property
    def time_slice(self) -> int:
        return len(self.repairs)

    @property
    def scanned(self) -> bool:
        return bool(self._scans)

    @cached_property
    def open_complaints(self) -> tuple[str, ...]:
        return tuple(name for name in self.complaints if name not in self._cured)

    @property
    def awaiting_recheck(self) -> tuple[str, ...]:
        return tuple(
            name for name in self.open_complaints if self.complaints[name] < self.time_slice
        )

    @cached_property
    def stage(self) -> Stage:
        if self.open_complaints:
            return "recheck" if self.awaiting_recheck else "working"
        are_all_absent = self._absent and self._absent.issuperset(self.model.complaints)
        return "cured" if self.complaints or are_all_absent else "no_complaint"

    @cached_property
    def skipped(self) -> set[tuple[str, str]]:
        """The (action, variable) pairs that are skipped at every location that is of interest."""
        return {
            (skip.action, skip.skip)
            for skip in self._skips
            if not (skip.location and self.find_next_location(skip.action, skip.skip))
        }

    @cached_property
    def latest_findings(self) -> dict[str, list[Finding]]:
        """Each observed variable's latest finding at each location."""
        latest: dict[str, dict[str | None, Finding]] = {}
        for finding in self.findings:
            by_location = latest.setdefault(finding.variable, {})
            if finding.location is None:
                by_location.clear()
            by_location.pop(None, None)
            by_location[finding.location] = finding
        return {name: list(by_location.values()) for name, by_location in latest.items()}

    @cached_property
    def fault_likelihoods(self) -> dict[str, FloatArray]:
        """Soft evidence on the faults at arrival, from the vehicle, the complaints and the text."""
        model, job = self.model, self.job
        odds = compute_fault_odds(model, job.vehicle, job.intermittent)
        learned: dict[str, float] = {}
        for complaint in self.complaints:
            for fault, factor in model.complaint_odds.get(complaint, {}).items():
                learned[fault] = max(factor, learned.get(fault, 0))
        for ratios in filter(None, (learned, job.text_odds)):
            odds *= [ratios.get(fault, 1) for fault in model.faults]
        rows = np.where(model.abnormal_fault_states, odds[:, None], 1.0)
        sizes, indices = model.network.sizes, model.network.names.indices
        return {
            fault: row[: sizes[indices[fault]]]
            for fault, factor, row in zip(model.faults, odds.tolist(), rows, strict=True)
            if factor != 1
        }

    def is_observed(self, name: str) -> bool:
        return self.scanned if name == SCAN else name in self.latest_findings

    def is_intermittent(self, name: str) -> bool:
        """Return whether a reading of `name` can miss a fault that is inactive at the time."""
        test = self.model.test_specs.get(name)
        is_persistent = name == SCAN or (test is not None and (test.lasting or test.is_history))
        return self.job.intermittent and not is_persistent

    def get_activity(self, name: str, complaint_present: bool | None = None) -> float:
        """Return the probability that faults are active during the next reading of `name`."""
        if complaint_present or not self.is_intermittent(name):
            return 1.0
        is_absent = complaint_present is False or self._is_complaint_absent
        return self.model.settings.activity * (ACTIVITY_WITHOUT_COMPLAINT if is_absent else 1)

    def format_time_slice(self, time_slice: int) -> str:
        """Return a suffix such as " (after repairing Battery)", or "" before the first repair."""
        if not time_slice:
            return ""
        step = self.repair_steps[time_slice - 1]
        if isinstance(step, UnlistedRepair):
            return f" (after “{step.unlisted_repair}”)"
        return f" (after repairing {self.model.get_label(step.repair)})"

    def list_repairs_since(self, finding: Finding) -> list[str]:
        """Return the causes of `finding` that were repaired after it, at its location."""
        return [
            fault
            for fault in self.repairs[finding.time_slice :]
            if fault in self.model.get_causes(finding.variable)
            and self.locations.get_repair_epoch(fault, finding.location) > finding.time_slice
        ]

    def list_proof(self, fault: str, location: str | None = None) -> list[Finding]:
        """Return the abnormal confirming tests of `fault` since its last repair at their location.

        A `location` leaves out the findings at other locations.
        """
        project = self.locations.project
        return [
            finding
            for test in dict.fromkeys((fault, *self.model.get_confirming_tests(fault)))
            for finding in self.latest_findings.get(test, ())
            if self.model.is_abnormal(test, finding.state)
            and self.is_confirmed(finding)
            and finding.time_slice >= self.locations.get_repair_epoch(fault, finding.location)
            and (
                not location or project(finding.location, fault) in (None, project(location, fault))
            )
        ]

    def is_proved(self, fault: str) -> bool:
        return bool(self.list_proof(fault))

    def can_repair(self, fault: str) -> bool:
        """Return whether a repair of `fault` may be advised. A second one needs new evidence."""
        return ("repair", fault) not in self.skipped and (
            fault not in self.repairs
            or self.is_proved(fault)
            or self.find_next_location("repair", fault) is not None
        )

    def can_repeat(self, test: str) -> bool:
        """Return whether a first or further reading of `test` can be informative."""
        if ("test", test) in self.skipped:
            return False
        if test == SCAN or not self.is_observed(test):
            return not self.is_observed(test)
        if not all(map(self.is_confirmed, self.latest_findings[test])):
            return True
        return not self.model.test_specs[test].is_history and (
            self.is_intermittent(test)
            or all(map(self.list_repairs_since, self.latest_findings[test]))
            or self.find_next_location("test", test) is not None
        )

    def find_next_location(self, action: str, name: str) -> str | None:
        """Return the location at which to "repair" or "test" `name` next, if one is implicated."""
        if name not in self.model.entries or not self.locations.has_findings:
            return None
        excluded = {s.location for s in self._skips if (s.action, s.skip) == (action, name)}
        if action == "repair":
            candidates = self.locations.list_suspected(name)
        elif self.model.entries[name].location_type:
            latest = self.latest_findings.get(name, ())
            excluded |= {f.location for f in latest if not self.list_repairs_since(f)}
            candidates = [] if None in excluded else self._list_test_locations(name)
        else:
            return None
        return next((location for location in candidates if location not in excluded), None)

    def is_confirmed(self, finding: Finding) -> bool:
        """Return whether `finding` is not a test result inferred from text or a scan."""
        test = self.model.test_specs.get(finding.variable)
        is_inferred = finding.from_text or (finding.from_scan and finding.activity < 1)
        return not is_inferred or test is None or test.is_history

    def _list_test_locations(self, test: str) -> list[str]:
        """Return the implicated locations: with those last at which a cause was repaired."""
        repaired = {
            location
            for fault, location in zip(self.repairs, self.locations.repair_locations, strict=True)
            if fault in self.model.get_causes(test)
        }
        return sorted(self.locations.list_implicated(test), key=repaired.__contains__)

    def _add_observation(self, position: int, step: Observe) -> None:
        name, entry = step.observe, self.model.entries[step.observe]
        is_complaint = entry.role is Role.COMPLAINT
        is_history = entry.test is not None and entry.test.is_history and not is_complaint
        time_slice = 0 if is_history else self.time_slice
        if is_complaint:
            is_present = self.model.is_abnormal(name, step.state)
            self._is_complaint_absent = False
            activity = self.get_activity(name, is_present)
            self._is_complaint_absent = not is_present and any(
                key[0] == name and self.model.is_abnormal(name, earlier.state)
                for key, group in self._observations.items()
                for earlier in group.values()
            )
        elif entry.role is Role.CODE:
            activity = 1.0
        else:
            activity = self.get_activity(name, step.complaint_present)
        # A second reading corrects the first, unless the fault may have come or gone in between.
        repetition = position if self.is_intermittent(name) and entry.role is not Role.CODE else 0
        group = self._observations.setdefault((name, time_slice, repetition), {})
        corrected = find_matching_location(group, step.location)
        location = step.location or corrected
        group.pop(corrected, None)
        group[location] = Finding(
            position, name, step.state, time_slice, activity, location, from_text=step.from_text
        )

    def _add_scan(self, position: int, step: Scan) -> None:
        time_slice = self.time_slice
        first_time_slice = next(iter(self._scans), time_slice)
        self._scans[time_slice] = position, step
        located = self._code_locations[time_slice] = []
        if time_slice == first_time_slice:
            self._scan_findings.clear()
        # A scan's details are not hashable.
        list_findings = _list_scan_findings if step.details else _list_cached_scan_findings
        for finding, locations in list_findings(self.model, step, position, time_slice):
            name = finding.variable
            for location in locations:
                located.append(finding._replace(location=location))
            if time_slice != first_time_slice and not self._is_new_code(finding):
                continue
            if name in self.model.code_states:
                self._observations.pop((name, time_slice, 0), None)
            self._scan_findings[name] = finding

    def _is_new_code(self, finding: Finding) -> bool:
        """Return whether `finding` is a code that no earlier scan had.

        Only such a code is evidence after a repair, since old ones may linger or have been cleared.
        """
        earlier = self._scan_findings.get(finding.variable)
        is_stored = self.model.code_states.get(finding.variable, ())[1:] == (finding.state,)
        return is_stored and not (earlier and earlier.state == finding.state)

    def _add_implied_complaints(self) -> None:
        """Add the lamp that the first scan's codes would light, if no complaint precedes them."""
        time_slice, (position, scan) = next(iter(self._scans.items()))
        reports = [
            finding
            for (name, report_epoch, _), group in self._observations.items()
            if report_epoch <= time_slice and self.model.entries[name].role is Role.COMPLAINT
            for finding in group.values()
        ]
        if any(self.model.is_abnormal(report.variable, report.state) for report in reports):
            return
        for name, state in list_implied_complaints(self.model, scan):
            if all(report.variable != name for report in reports):
                finding = Finding(position, name, state, time_slice, from_scan=True)
                self._observations[name, time_slice, 0] = {None: finding}

    def _track_complaints(self, findings: list[Finding]) -> None:
        for finding in findings:
            name = finding.variable
            if self.model.entries[name].role is not Role.COMPLAINT:
                continue
            if self.model.is_abnormal(name, finding.state):
                self.complaints[name] = finding.time_slice
                self._cured.discard(name)
            elif name not in self.complaints:
                self._absent.add(name)
            elif finding.time_slice > self.complaints[name]:
                self._cured.add(name)

    def _merge_locations(self, findings: list[Finding]) -> Iterator[Finding]:
        groups: dict[tuple[str, int], list[Finding]] = {}
        for finding in findings:
            groups.setdefault((finding.variable, finding.time_slice), []).append(finding)
        for (name, _), group in groups.items():
            if any(finding.location for finding in group):
                yield from merge_locations(self.model, group, self.locations.list_implicated(name))
            else:
                yield from group


def _list_scan_findings(
    model: Model, scan: Scan, position: int, time_slice: int
) -> list[tuple[Finding, tuple[str, ...]]]:
    """Return each finding of `scan`, with its locations."""
    return [
        (Finding(position, name, state, time_slice, confidence, None, True), locations)
        for name, state, confidence, locations in interpret_scan(model, scan)
    ]


# A scan gives a finding for each code variable, and most scans have the same few codes.
_list_cached_scan_findings = cache_by_model(64)(_list_scan_findings)
