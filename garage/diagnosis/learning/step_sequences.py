"""The findings and repairs of a job, without its vehicle, minutes or prices."""

from array import array
from collections.abc import Iterable
from functools import lru_cache
from itertools import takewhile

from garage.diagnosis.learning.batches import ProgramPool
from garage.diagnosis.model import SCAN, Model
from garage.diagnosis.resolution import resolve_job
from garage.diagnosis.scans import reduce_scan
from garage.diagnosis.specs import Role
from garage.diagnosis.steps import (
    Job,
    Observe,
    Repair,
    Scan,
    Step,
    UnlistedRepair,
    get_variable_name,
)
from garage.diagnosis.timeline import UNLISTED_REPAIR, Timeline
from garage.errors import InputError

STEP_CACHE_SIZE = 1 << 16
UNLISTED_REPAIR_STEP = UnlistedRepair(unlisted_repair="Unlisted")


class StepSequence:
    """`selection` holds the complaints and volunteered findings that brought the car in.

    They determine which cars the shop sees, so the likelihood is conditional on them.
    """

    __slots__ = (
        "complaints",
        "cures",
        "is_informative",
        "job",
        "powertrain",
        "program",
        "selection",
    )

    def __init__(self, model: Model, job: Job, programs: ProgramPool) -> None:
        timeline = Timeline(model, job)
        self.job = job
        self.program = programs.add_job(timeline)
        self.powertrain = timeline.job.vehicle.powertrain
        selection, complaints = [], {}
        for finding in timeline.findings:
            is_code = finding.from_scan and finding.variable not in timeline.complaints
            if is_code or finding.time_slice:
                continue
            step = job.steps[finding.position]
            if isinstance(step, Scan):
                step = Observe(observe=finding.variable, state=finding.state)  # an implied lamp
            if isinstance(step, Observe):
                if is_complaint := model.entries[step.observe].role is Role.COMPLAINT:
                    complaints[step.observe] = step
                if is_complaint or step.minutes == 0:
                    selection.append(step)
        self.selection, self.complaints = tuple(selection), tuple(complaints.values())
        self.is_informative = len(timeline.findings) > len(selection)
        # The repairs that led to a cure, or `UNLISTED_REPAIR` alone for an unknown cause.
        self.cures = tuple(timeline.repairs) if timeline.stage == "cured" else ()
        if UNLISTED_REPAIR in timeline.repairs:
            self.cures = (UNLISTED_REPAIR,)

    def list_variables(self) -> set[str]:
        """Return the variables observed or repaired. The scan stands for all the codes."""
        return {
            get_variable_name(step) or SCAN
            for step in self.job.steps
            if not isinstance(step, UnlistedRepair)
        }


class StepSequencePool:
    """Interns step sequences, so that equal jobs are compiled once."""

    def __init__(self, model: Model) -> None:
        self.model = model
        self.programs = ProgramPool(model)
        self._sequences: dict[tuple[bytes, bool], StepSequence] = {}
        self._cases: dict[tuple[bytes, bool, bool], StepSequence] = {}
        self._steps: dict[str, Step] = {}
        self._normalize_cached = lru_cache(STEP_CACHE_SIZE)(self._normalize_step)
        # Equal steps are mostly one object, and hashing a step takes far longer than its `id`.
        # An entry holds its step, so that the `id` is not reused.
        self._normalized_by_id: dict[int, tuple[Step, Step | None, str | None]] = {}

    def normalize_steps(self, steps: Iterable[Step]) -> tuple[list[Step], set[str]]:
        """Return the interned steps, and the names in `steps` that the model lacks."""
        known = self._normalized_by_id
        entries = [known.get(id(step)) or self._cache_step(step) for step in steps]
        return [step for _, step, _ in entries if step], {name for _, _, name in entries if name}

    def intern_case(
        self, steps: list[Step], intermittent: bool, *, has_unknown_cause: bool
    ) -> StepSequence:
        """Intern the normalized `steps` of a case, which may include unlisted repairs.

        A complaint that an unlisted repair cured would have remained had every fault of the model
        been repaired. The sequence ends in that counterfactual observation, which only leaks and
        hidden causes explain. With `has_unknown_cause` it applies to every uncured complaint.
        """
        key = _pack_identities(steps), intermittent, has_unknown_cause
        if key not in self._cases:
            rewritten = self._rewrite_unlisted_repairs(steps, has_unknown_cause)
            self._cases[key] = self.intern_sequence(rewritten, intermittent)
        return self._cases[key]

    def _rewrite_unlisted_repairs(self, steps: list[Step], has_unknown_cause: bool) -> list[Step]:
        if self.model.settings.is_open_world:
            steps = self._mark_unexplained_cure(steps)
        ends = [index for index, step in enumerate(steps) if step is UNLISTED_REPAIR_STEP]
        for end in [*ends, *[len(steps)] * has_unknown_cause]:
            earlier = [step for step in steps[:end] if step is not UNLISTED_REPAIR_STEP]
            later = takewhile(lambda step: not isinstance(step, Repair), steps[end + 1 :])
            readings, rechecks = self._index_complaints(earlier), self._index_complaints(later)
            unexplained = [
                step
                for name, step in readings.items()
                if self.model.is_abnormal(name, step.state)
                and (
                    end == len(steps)
                    or (name in rechecks and not self.model.is_abnormal(name, rechecks[name].state))
                )
            ]
            if unexplained:
                return [*earlier, UNLISTED_REPAIR_STEP, *unexplained]
        return [step for step in steps if step is not UNLISTED_REPAIR_STEP]

    def _mark_unexplained_cure(self, steps: list[Step]) -> list[Step]:
        """Insert an unlisted repair before the first cure that follows only unrelated repairs."""
        repairs_since: dict[str, list[str]] = {}
        end = 0
        for index, step in enumerate(steps):
            if isinstance(step, Repair):
                end = index + 1
                for repairs in repairs_since.values():
                    repairs.append(step.repair)
            elif isinstance(step, Observe) and step.observe in self.model.possible_causes:
                repairs = repairs_since.pop(step.observe, [])
                if self.model.is_abnormal(step.observe, step.state):
                    repairs_since[step.observe] = []
                elif repairs and self.model.get_causes(step.observe).isdisjoint(repairs):
                    return [*steps[:end], UNLISTED_REPAIR_STEP, *steps[end:]]
        return steps

    def intern_sequence(self, steps: Iterable[Step], intermittent: bool) -> StepSequence:
        """`steps` must come from `normalize_steps`."""
        steps = tuple(steps)
        key = _pack_identities(steps), intermittent
        if key not in self._sequences:
            job = Job.model_construct(steps=steps, intermittent=intermittent)
            self._sequences[key] = StepSequence(self.model, job, self.programs)
        return self._sequences[key]

    def _index_complaints(self, steps: Iterable[Step]) -> dict[str, Observe]:
        """Return the last reading of each complaint."""
        return {
            step.observe: step
            for step in steps
            if isinstance(step, Observe) and self.model.entries[step.observe].role is Role.COMPLAINT
        }

    def _cache_step(self, step: Step) -> tuple[Step, Step | None, str | None]:
        if isinstance(step, Scan) and step.details:  # which are not hashable, and rarely equal
            return step, *self._normalize_step(step)
        if len(self._normalized_by_id) >= STEP_CACHE_SIZE:
            self._normalized_by_id.clear()
        return self._normalized_by_id.setdefault(id(step), (step, *self._normalize_cached(step)))

    def _normalize_step(self, step: Step) -> tuple[Step | None, str | None]:
        """A finding that the model lacks is dropped, and such a repair becomes an unlisted one."""
        try:
            [resolved] = resolve_job(self.model, Job.model_construct(steps=(step,))).steps
        except InputError:
            name = get_variable_name(step)
            return UNLISTED_REPAIR_STEP if isinstance(step, Repair) else None, name
        match resolved:
            case Observe():
                is_volunteered = resolved.minutes == 0 or resolved.from_text
                update = {"reading": None, "minutes": 0 if is_volunteered else None}
                resolved = resolved.model_copy(update=update)
            case Repair():
                resolved = Repair(repair=resolved.repair, location=resolved.location)
            case UnlistedRepair():
                return UNLISTED_REPAIR_STEP, None
            case Scan():
                resolved = reduce_scan(resolved)
            case _:
                return None, None
        return self._steps.setdefault(resolved.model_dump_json(), resolved), None


def _pack_identities(steps: Iterable[Step]) -> bytes:
    """Return a compact key for interned `steps`."""
    return array("Q", map(id, steps)).tobytes()
