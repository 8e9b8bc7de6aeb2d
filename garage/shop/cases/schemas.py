"""The schemas of a stored case and of the requests that change it."""

from collections.abc import Sequence
from datetime import datetime
from typing import Annotated, Literal

from pydantic import Field, StringConstraints
from pydantic.json_schema import SkipJsonSchema

from garage.diagnosis.model import Model
from garage.diagnosis.results import Charge
from garage.diagnosis.specs import Amount
from garage.diagnosis.steps import Job, Name, Observe, Scan, Step, Undo, get_effective_steps
from garage.diagnosis.vehicle import Vehicle
from garage.schemas import FrozenModel
from garage.shop.billing import PreviousBill
from garage.shop.diagnoses import InitialFindings, Paragraph
from garage.shop.pricing import Line, Overrides, PriceChanges
from garage.shop.tables.cases import CaseRow
from garage.shop.vehicles import ArrivingVehicle, KnownVehicle

Status = Literal["open", "closed", "void"]
# "unresolved" is a case closed with the complaint still there and no reason given.
Outcome = Literal["cured", "declined", "not_reproduced", "escalated", "unresolved"]


class LoggedStep(FrozenModel, from_attributes=True):
    """`carried` marks a step from the earlier visit, or an undo that only moved a step."""

    position: int
    step: Step
    author: str
    created_at: datetime
    version_number: int
    carried: bool
    implied: bool = Field(False, description="Added by a close as cured, not entered by anyone.")


class Case(FrozenModel, from_attributes=True):
    id: int
    model: str
    version: int = Field(description="The model version that last advised it.")
    status: Status
    order_number: str
    concern: str
    note: str
    technician: str
    vehicle: KnownVehicle | None
    traits: Vehicle = Field(description="The vehicle as it was on this visit.")
    intermittent: bool
    authorized_minutes: float | None
    overrides: Overrides
    steps: tuple[Step, ...]
    log: tuple[LoggedStep, ...]
    complaints: dict[str, str] = Field(description="Each complaint's name, to its label.")
    top_suspect: str | None
    top_suspect_label: str | None
    top_probability: float | None
    minutes_used: float
    outcome: Outcome | None
    causes: tuple[str, ...]
    unlisted_cause: str = Field(description="A confirmed cause that the model lacks.")
    closing_note: str
    bill: tuple[Charge, ...] = Field(description="Fixed when the case is closed.")
    currency: str | None = Field(description="Fixed when the case is first closed.")
    previous_bill: SkipJsonSchema[PreviousBill] = Field(PreviousBill(), exclude=True)
    comeback_of: int | None
    retracted: bool = Field(description="The car came back, so the causes are in doubt.")
    synthetic: bool
    created_at: datetime
    updated_at: datetime
    closed_at: datetime | None

    @classmethod
    def from_row(cls, row: CaseRow) -> Case:
        derived = {
            "model": row.model.name,
            "version": row.version.number,
            "steps": [logged.step for logged in row.log],
        }
        stored = {name: getattr(row, name) for name in cls.model_fields if name not in derived}
        return cls.model_validate(stored | derived)

    @property
    def job(self) -> Job:
        return Job(steps=self.steps, vehicle=self.traits, intermittent=self.intermittent)

    def list_cause_labels(self, model: Model) -> tuple[str, ...]:
        return tuple(filter(None, (*map(model.get_label, self.causes), self.unlisted_cause)))

    @property
    def moved_positions(self) -> set[int]:
        """The former positions of moved steps, and the positions of the undos that moved them."""
        return {
            position
            for entry in self.log
            if entry.carried and isinstance(entry.step, Undo)
            for position in (entry.step.undo, entry.position)
        }

    @property
    def history(self) -> tuple[LoggedStep, ...]:
        """The corrected log, without undos and `moved_positions`. Undone steps are included."""
        moved = self.moved_positions
        effective_steps = get_effective_steps(self.steps)
        return tuple(
            entry.model_copy(update={"step": effective_steps.get(entry.position, entry.step)})
            for entry in self.log
            if entry.position not in moved and not isinstance(entry.step, Undo)
        )


class OrderDetails(FrozenModel):
    order_number: Line = ""
    concern: Paragraph = Field("", description="The customer's words. They count as soft evidence.")
    note: Paragraph = ""
    technician: Line = ""
    authorized_minutes: Amount | None = None


class NewCase(OrderDetails, InitialFindings):
    """`text` gives the first findings. It is also kept as the `concern`, unless that is given."""

    overrides: Overrides = Overrides()
    comeback_of: int | None = None


class CaseChanges(OrderDetails):
    """Only the fields that are given change."""

    intermittent: bool = False
    vehicle: ArrivingVehicle = ArrivingVehicle()
    overrides: PriceChanges = PriceChanges()


class Closing(FrozenModel):
    outcome: Outcome | None = Field(None, description="Left out, cured if the complaint is gone.")
    causes: Annotated[tuple[Name, ...], Field(max_length=50)] | None = Field(
        None, description="The faults confirmed. Left out, the repairs that cured the car."
    )
    unlisted_cause: Annotated[str, StringConstraints(strip_whitespace=True, max_length=150)] = (
        Field(
            "",
            description="A confirmed cause that the model lacks. If `causes` is left out too, "
            "it is the title of the `unlisted_repair` that cured the car.",
        )
    )
    note: Paragraph = ""


def select_effective_entries(log: Sequence[LoggedStep]) -> list[LoggedStep]:
    """Apply the undos and corrections in `log`. A corrected step is no longer `implied`."""
    return [
        log[position]
        if step is log[position].step
        else log[position].model_copy(update={"step": step, "implied": False})
        for position, step in get_effective_steps(tuple(entry.step for entry in log)).items()
    ]


def list_codes(steps: tuple[Step, ...]) -> tuple[str, ...]:
    """Return the distinct trouble codes of all the effective scans in `steps`."""
    scans = (step for step in get_effective_steps(steps).values() if isinstance(step, Scan))
    return tuple(dict.fromkeys(code for scan in scans for code in scan.codes))


def is_unconfirmed(step: Step) -> bool:
    """Return whether `step` was extracted from a description, with no confirmation."""
    return isinstance(step, Observe | Scan) and step.from_text
