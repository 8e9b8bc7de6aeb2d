"""The distinct jobs among a shop's cases."""

from collections import Counter, defaultdict
from collections.abc import Hashable, Iterable, Mapping
from typing import NamedTuple

import numpy as np

from garage.bayes.arrays import Float32Array, FloatArray
from garage.diagnosis.learning.batches import JobBatch, RecordLabel
from garage.diagnosis.learning.durations import DurationEstimator
from garage.diagnosis.learning.records import (
    NO_COMPLAINT,
    NOTHING_NEW,
    OTHER_MODEL,
    OVER_CAPACITY,
    CaseRecord,
    ExclusionLog,
    RecordIndex,
)
from garage.diagnosis.learning.step_sequences import (
    StepSequence,
    StepSequencePool,
)
from garage.diagnosis.model import Model
from garage.diagnosis.resolution import resolve_job
from garage.diagnosis.steps import Job, Step, get_effective_steps
from garage.diagnosis.vehicle import Powertrain, Vehicle, compute_fault_odds
from garage.errors import InputError

# Bounds the time and memory of a refit.
MAX_JOB_COUNT = 100_000


class UniqueJob(NamedTuple):
    sequence: StepSequence
    vehicle: Vehicle
    label: RecordLabel


class JobMember(NamedTuple):
    """A record as the shop keeps it. `record` is the index of the `UniqueJob` that it equals."""

    record: int
    number: int
    is_known: bool
    is_confirmed: bool
    name: str
    text: str


class JobCollection:
    def __init__(self, model: Model, exclusions: ExclusionLog) -> None:
        self.model = model
        self.exclusions = exclusions
        self.durations = DurationEstimator(model)
        self.sequences = StepSequencePool(model)
        self.unique: list[UniqueJob] = []
        self.members: list[JobMember] = []
        self._faults = frozenset(model.faults)
        self._vehicles: dict[tuple[str, Powertrain | None], Vehicle] = {}
        self._records: dict[Hashable, int] = {}

    def __len__(self) -> int:
        return len(self.unique)

    def add_case(self, case: CaseRecord) -> None:
        # Past the limit duplicates are excluded too, or they would be overrepresented.
        if len(self) >= MAX_JOB_COUNT:
            self.exclusions.add_records(OVER_CAPACITY, 1, [case.name])
            return
        steps = get_effective_steps(case.job.steps).values()
        normalized, missing_names = self.sequences.normalize_steps(steps)
        cause = self._resolve_cause(case.cause)
        sequence = self.sequences.intern_case(
            normalized, case.job.intermittent, has_unknown_cause=bool(case.cause and not cause)
        )
        for step in steps:
            self.durations.add_step(step)
        if not sequence.complaints or not (sequence.is_informative or cause):
            if missing_names:
                name = f"{case.name}: {', '.join(sorted(missing_names))}"
                self.exclusions.add_records(OTHER_MODEL, 1, [name])
            else:
                reason = NOTHING_NEW if sequence.complaints else NO_COMPLAINT
                self.exclusions.add_records(reason, 1, [case.name])
            return
        self.exclusions.missing_names.update(missing_names)
        vehicle = self._intern_vehicle(case.job.vehicle, sequence.powertrain)
        record = self._records.setdefault((sequence, id(vehicle), cause), len(self))
        if record == len(self):
            self.unique.append(UniqueJob(sequence, vehicle, RecordLabel(record, cause)))
        is_confirmed = bool(cause or sequence.cures) and not case.is_presumed
        self.members.append(
            JobMember(record, case.number, case.is_known, is_confirmed, case.name, case.text)
        )

    def get_member_name(self, member: int) -> str:
        return self.members[member].name

    def build_record_index(self) -> RecordIndex:
        columns = np.array([member[:4] for member in self.members], np.int64).reshape(-1, 4).T
        return RecordIndex(columns[0], columns[1], columns[2] > 0, columns[3] > 0)

    def list_records_by_complaint(self) -> dict[str, list[int]]:
        records = defaultdict(list)
        for record, job in enumerate(self.unique):
            for step in job.sequence.complaints:
                if self.model.is_abnormal(step.observe, step.state):
                    records[step.observe].append(record)
        return records

    def count_support(self, weights: FloatArray) -> Mapping[str, int]:
        by_sequence: Counter[StepSequence] = Counter()
        for job, weight in zip(self.unique, weights, strict=True):
            by_sequence[job.sequence] += round(weight)
        support: Counter[str] = Counter()
        for sequence, count in by_sequence.items():
            support.update(dict.fromkeys(sequence.list_variables(), count))
        return support

    def compute_odds(self) -> Float32Array:
        """Return the vehicle's factor on each fault's odds, with a row per distinct job."""
        odds = np.empty((len(self), len(self.model.faults)), np.float32)
        # In this order, the small cache of equipment in `compute_fault_odds` serves most vehicles.
        for sequence, vehicle, label in sorted(self.unique, key=_get_vehicle_type):
            odds[label.record] = compute_fault_odds(self.model, vehicle, sequence.job.intermittent)
        return odds

    def build_joint_batches(self) -> list[JobBatch]:
        rows = ((job.sequence.program, job.label) for job in self.unique)
        return self.sequences.programs.build_batches(rows)

    def build_conditioning_batches(self) -> list[JobBatch]:
        return self.build_batches(
            (job.sequence.selection, job.sequence.job.intermittent) for job in self.unique
        )

    def build_batches(self, jobs: Iterable[tuple[tuple[Step, ...], bool]]) -> list[JobBatch]:
        """Compile (steps, intermittent) pairs, numbered from 0 and with no known cause."""
        pool = self.sequences
        programs = [
            pool.intern_sequence(pool.normalize_steps(steps)[0], intermittent).program
            for steps, intermittent in jobs
        ]
        rows = ((program, RecordLabel(index)) for index, program in enumerate(programs))
        return pool.programs.build_batches(rows)

    def _resolve_cause(self, cause: str | None) -> str | None:
        """Return None for a cause outside the model."""
        index = self.model.names.find(cause) if cause else None
        name = None if index is None else self.model.names.names[index]
        return name if name in self._faults else None

    def _intern_vehicle(self, vehicle: Vehicle, implied: Powertrain | None) -> Vehicle:
        """`implied` is the powertrain that the findings imply, as in `complete_job`."""
        key = vehicle.model_dump_json(exclude_defaults=True), implied
        if key not in self._vehicles:
            if vehicle.equipment:
                vehicle = self._resolve_equipment(vehicle)
            if not vehicle.powertrain and (found := vehicle.inferred_traits.powertrain or implied):
                vehicle = vehicle.model_copy(update={"powertrain": found})
            self._vehicles[key] = vehicle
        return self._vehicles[key]

    def _resolve_equipment(self, vehicle: Vehicle) -> Vehicle:
        try:
            return resolve_job(self.model, Job(vehicle=vehicle)).vehicle
        except InputError:  # equipment that the model no longer has
            return vehicle.model_copy(update={"equipment": {}})


def _get_vehicle_type(job: UniqueJob) -> tuple[str, str, str, int]:
    return job.vehicle.make, job.vehicle.model, job.vehicle.engine, job.vehicle.year or 0
