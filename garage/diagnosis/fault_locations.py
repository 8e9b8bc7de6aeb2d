"""The locations at which a job's findings put each fault, and what a repair at one leaves.

The network has one variable per fault, which is abnormal if the part is faulty at any location.
Locations are tracked outside it, and enter it as the probability that a fault survives its repair.
"""

from collections.abc import Iterable, Sequence
from math import prod
from typing import NamedTuple

from garage.diagnosis.findings import Finding
from garage.diagnosis.locations import project_location
from garage.diagnosis.model import Model

# The probability that a fault is also at a further location, by the evidence for that location.
TESTED_PROBABILITY = 0.9
IMPLICATED_PROBABILITY = 0.5
OTHER_LOCATION_PROBABILITY = 0.02


class RepairFailure(NamedTuple):
    """The probability that a fault is present after its repair, by its state before."""

    if_faulty: float
    if_good: float


class FaultLocations:
    """`findings` are those with a location, in step order. `repairs` pair a name and a location."""

    def __init__(
        self, model: Model, findings: Sequence[Finding], repairs: Iterable[tuple[str, str | None]]
    ) -> None:
        self._model = model
        self._findings, self.has_findings = findings, bool(findings)
        self._abnormal = [f for f in findings if model.is_abnormal(f.variable, f.state)]
        # Fault to location to the time slice that its latest repair there began.
        self._repair_epochs: dict[str, dict[str | None, int]] = {}
        # For each repair: the location given, or else the one that was advised.
        self.repair_locations: list[str | None] = []
        # By the time slice that the repair began. A repair that cannot fail is left out.
        self.repair_failures: dict[int, RepairFailure] = {}
        for time_slice, (name, location) in enumerate(repairs, 1):
            self.repair_locations.append(
                self._add_repair(name, location, time_slice) if name in model.entries else location
            )

    def list_suspected(self, fault: str) -> list[str]:
        """Return the locations at which `fault` is implicated and unrepaired, likeliest first."""
        return list(self._find_suspected(fault, len(self.repair_locations)))

    def list_implicated(self, test: str) -> list[str]:
        """Return the locations of the abnormal findings that share a cause with `test`."""
        causes = self._model.get_causes(test)
        locations = (
            self.project(finding.location, test)
            for finding in self._abnormal
            if not causes.isdisjoint(self._model.get_causes(finding.variable))
        )
        return list(dict.fromkeys(filter(None, locations)))

    def get_repair_epoch(self, fault: str, location: str | None) -> int:
        """Return the time slice begun by the last repair of `fault` at `location`, or 0.

        A location of None, here or on a repair, matches every location.
        """
        time_slices = self._repair_epochs.get(fault, {})
        location = self.project(location, fault)
        if location is None:
            return max(time_slices.values(), default=0)
        return max(time_slices.get(location, 0), time_slices.get(None, 0))

    def project(self, location: str | None, name: str) -> str | None:
        """Return `location` in the location type of the variable `name`, if it has one."""
        location_type = self._model.entries[name].location_type
        return project_location(location, location_type) if location and location_type else location

    def _add_repair(self, fault: str, location: str | None, time_slice: int) -> str | None:
        suspected = self._find_suspected(fault, time_slice - 1)
        location = self.project(location, fault) or location or next(iter(suspected), None)
        remaining = [p for other, p in suspected.items() if other != location]
        if suspected and location not in suspected:
            remaining.append(TESTED_PROBABILITY)
        if location or self._model.entries[fault].location_type:
            remaining.append(OTHER_LOCATION_PROBABILITY)
        if_good = self._model.settings.new_part_failure_rate
        if if_faulty := 1 - prod(1 - probability for probability in (if_good, *remaining)):
            self.repair_failures[time_slice] = RepairFailure(if_faulty, if_good)
        self._repair_epochs.setdefault(fault, {})[location] = time_slice
        return location

    def _find_suspected(self, fault: str, time_slice: int) -> dict[str, float]:
        """Return the suspected locations in time slice `time_slice`, with their probabilities."""
        model, ranks = self._model, dict[str, tuple[bool, bool, int]]()
        passed: set[str] = set()
        for finding in self._findings:
            if finding.time_slice > time_slice or fault not in model.get_causes(finding.variable):
                continue
            location = self.project(finding.location, fault)
            is_direct = finding.variable in (fault, *model.get_confirming_tests(fault))
            if location is None or not (is_direct or model.entries[fault].location_type):
                continue
            repair_epoch = self.get_repair_epoch(fault, location)
            if finding.time_slice < repair_epoch:
                continue
            if model.is_abnormal(finding.variable, finding.state):
                rank = is_direct, not repair_epoch, finding.time_slice
                ranks[location] = max(rank, ranks.get(location, rank))
            elif is_direct:
                passed.add(location)
        return {
            location: TESTED_PROBABILITY if ranks[location][0] else IMPLICATED_PROBABILITY
            for location in sorted(ranks, key=ranks.__getitem__, reverse=True)
            if ranks[location][0] or location not in passed
        }
