"""Stored vehicles, identified by VIN or by plate."""

from collections.abc import Iterable, Mapping
from contextlib import suppress
from typing import Annotated, Any

from pydantic import Field, StringConstraints, ValidationError
from sqlalchemy import select
from sqlalchemy.orm import Session
lazy from rapidfuzz.distance import OSA

from garage.diagnosis import vin
from garage.diagnosis.resolution import resolve_job
from garage.diagnosis.scans import Scan
from garage.diagnosis.steps import Job, Step
from garage.diagnosis.vehicle import Powertrain, Vehicle
from garage.errors import InputError, set_error_field
from garage.schemas import FrozenModel
from garage.shop import model_versions
from garage.shop.database import Shop
from garage.shop.errors import Conflict
from garage.shop.makes import normalize_make
from garage.shop.merging import Precondition
from garage.shop.pricing import Line
from garage.shop.tables.base import MAX_ID, fetch_row, get_current_time
lazy from garage.shop import idempotency, search
lazy from garage.shop.idempotency import IdempotencyKey
lazy from garage.shop.tables.cases import CaseRow, VehicleRow

# A VIN or plate within this edit distance of the stored one is a correction of it.
MAX_TYPO_DISTANCE = 2

type EquipmentByModel = Mapping[str, dict[str, str]]
ShortText = Annotated[str, StringConstraints(strip_whitespace=True, max_length=30)]


class VehicleDetails(FrozenModel, from_attributes=True):
    """The facts about a vehicle that persist between visits. Every field is optional."""

    vin: ShortText = ""
    plate: ShortText = ""
    year: Annotated[int, Field(ge=1886, le=2100)] | None = None
    make: Line = ""
    model: Line = ""
    engine: Line = ""
    powertrain: Powertrain | None = None
    equipment: Annotated[dict[Line, Line], Field(max_length=50)] = {}

    @property
    def title(self) -> str:
        description = " ".join(str(part) for part in (self.year, self.make, self.model) if part)
        return description or self.plate or self.vin

    def get_stated_fields(self) -> dict[str, Any]:
        return self.model_dump(include=set(VehicleDetails.model_fields), exclude_defaults=True)

    def fill_from(self, other: VehicleDetails) -> VehicleDetails:
        """Return these details with their blank fields taken from `other`."""
        equipment = {"equipment": other.equipment | self.equipment}
        return VehicleDetails(**other.get_stated_fields() | self.get_stated_fields() | equipment)


class ArrivingVehicle(VehicleDetails):
    """A vehicle at one visit. `age_years` defaults to the age that `year` gives."""

    distance_km: Annotated[float, Field(ge=0, le=5e6)] | None = None
    age_years: Annotated[float, Field(ge=0, le=150)] | None = None

    def build_traits(self, details: VehicleDetails) -> Vehicle:
        age = self.age_years
        if age is None and details.year:
            age = min(max(get_current_time().year - details.year, 0), 150)
        fields = details.model_dump(include=set(Vehicle.model_fields))
        return Vehicle(**fields | {"age_years": age, "distance_km": self.distance_km})


class KnownVehicle(VehicleDetails):
    id: int


class EditedVehicle(KnownVehicle):
    """Replaces the stored vehicle, so a blank field clears the stored value."""


def complete_from_vin(details: VehicleDetails) -> VehicleDetails:
    """Return `details` with the VIN normalized, and blank fields decoded from it."""
    if not details.vin:
        return details
    with set_error_field("vehicle.vin"):
        decoded = vin.parse_vin(details.vin)
    from_vin = VehicleDetails(**decoded.model_dump(include=set(VehicleDetails.model_fields)))
    return details.fill_from(from_vin).model_copy(update={"vin": decoded.vin})


def complete_from_scans(vehicle: ArrivingVehicle, steps: Iterable[Step]) -> ArrivingVehicle:
    """Fill blank fields from the reports of resolved `steps`, unless they are another car's."""
    for step in steps:
        if not (isinstance(step, Scan) and (report := step.details)):
            continue
        fields = report.model_dump(include={"vin", "make", "model", "year"}, exclude_defaults=True)
        with suppress(ValidationError, InputError):
            # The tool's names are those of its menus, so the VIN's take precedence.
            decoded = complete_from_vin(VehicleDetails(vin=report.vin))
            scanned = decoded.fill_from(VehicleDetails(**fields))
            if not is_different_vehicle(complete_from_vin(vehicle), scanned):
                distance = {"distance_km": report.odometer_km} if report.odometer_km else {}
                given = vehicle.model_dump(exclude_defaults=True)
                merged = vehicle.fill_from(scanned).get_stated_fields()
                vehicle = ArrivingVehicle.model_validate(distance | given | merged)
    return vehicle


def identify_vehicle(
    shop: Shop, entered: VehicleDetails, current: KnownVehicle | None = None
) -> VehicleDetails:
    """Merge `entered`, the stored record and the decoded VIN, in that order of precedence.

    `current` is the stored record unless `entered` has another VIN or plate.
    """
    from_vin = complete_from_vin(entered)
    entered = entered.model_copy(update={"vin": from_vin.vin})
    known = find_vehicle(shop, from_vin)
    is_other_vehicle = current and (
        _is_different(entered.vin, current.vin) or _is_different(entered.plate, current.plate)
    )
    if known is None and not is_other_vehicle:
        known = current
    if known is None:
        return from_vin
    return KnownVehicle(
        **entered.fill_from(known).fill_from(from_vin).get_stated_fields(), id=known.id
    )


def apply_changes(
    shop: Shop, case_id: int, changes: VehicleDetails, current: KnownVehicle | None
) -> VehicleDetails:
    """Return a case's vehicle after the fields set in `changes` are edited.

    The other fields keep their values, unless the new VIN or plate is another stored vehicle's.
    """
    if current is None:
        return identify_vehicle(shop, _merge_changes(VehicleDetails(), changes))
    merged = _merge_changes(current, changes)
    with shop.read() as session:
        other_cases = select(CaseRow.id).where(
            CaseRow.vehicle_id == current.id, CaseRow.id != case_id
        )
        is_shared = session.scalar(other_cases.limit(1)) is not None
    has_new_vin = merged.vin not in ("", current.vin)
    has_new_plate = search.compact_text(merged.plate) not in (
        "",
        search.compact_text(current.plate),
    )
    if has_new_vin or has_new_plate:
        # A shared record's details came from earlier visits, and say nothing about this car.
        entered = _merge_changes(VehicleDetails(), changes) if is_shared else merged
        other = find_vehicle(
            shop, entered if has_new_vin or not merged.vin or is_shared else VehicleDetails()
        )
        if other and other.id != current.id:
            details = _merge_changes(other.fill_from(entered), changes)
            return EditedVehicle(**details.get_stated_fields(), id=other.id)
        if is_shared and _has_other_identifier(current, merged):
            return merged
    return EditedVehicle(**merged.get_stated_fields(), id=current.id)


def is_different_vehicle(known: VehicleRow | VehicleDetails, details: VehicleDetails) -> bool:
    """Compare the VINs if both are known, and otherwise the make, model and year."""
    if known.vin and details.vin:
        return _is_different(known.vin, details.vin)
    return (
        _is_different(normalize_make(known.make), normalize_make(details.make))
        or _is_different(known.model, details.model)
        or _is_different(known.year, details.year)
    )


def find_vehicle(shop: Shop, details: VehicleDetails) -> KnownVehicle | None:
    details = details.model_copy(update={"vin": details.vin and vin.normalize_vin(details.vin)})
    with shop.read() as session:
        row = _find_row(session, details)
        return KnownVehicle.model_validate(row) if row else None


def store_vehicle(
    session: Session, details: VehicleDetails, equipment_by_model: EquipmentByModel = frozendict()
) -> VehicleRow:
    """Write identified `details` to the matching row, or to a new one if none matches."""
    if isinstance(details, KnownVehicle):
        row = fetch_row(session, VehicleRow, details.id, "vehicle")
    else:
        row = _find_row(session, details) or VehicleRow()
    if row.id and not isinstance(details, EditedVehicle):
        details = details.fill_from(VehicleDetails.model_validate(row))
    _update_row(session, row, details, equipment_by_model)
    return row


def add_vehicle(
    shop: Shop, details: VehicleDetails, idempotency_key: IdempotencyKey | None = None
) -> KnownVehicle:
    """Insert a vehicle, or update the one that has its VIN or plate."""
    details = identify_vehicle(shop, details)
    equipment_by_model = _resolve_equipment(shop, details.equipment)
    with shop.write() as session:
        if (vehicle_id := idempotency.find_result_id(session, idempotency_key)) is None:
            vehicle_id = store_vehicle(session, details, equipment_by_model).id
            idempotency.store_key(session, idempotency_key, vehicle_id)
    return get_vehicle(shop, vehicle_id)


def get_vehicle(shop: Shop, vehicle_id: int) -> KnownVehicle:
    with shop.read() as session:
        return KnownVehicle.model_validate(fetch_row(session, VehicleRow, vehicle_id, "vehicle"))


def change_vehicle(
    shop: Shop,
    vehicle_id: int,
    changes: VehicleDetails,
    *,
    merge_equipment: bool = False,
    precondition: Precondition[VehicleDetails] | None = None,
) -> KnownVehicle:
    """Change the fields that were given, also on open cases. Closed cases keep their traits."""

    def merge_into(stored: VehicleDetails) -> VehicleDetails:
        if "equipment" in changes.model_fields_set and not merge_equipment:
            stored = stored.model_copy(update={"equipment": {}})
        return _merge_changes(stored, changes)

    equipment_by_model = _resolve_equipment(
        shop, merge_into(get_vehicle(shop, vehicle_id)).equipment
    )
    with shop.write() as session:
        row = fetch_row(session, VehicleRow, vehicle_id, "vehicle")
        stored = VehicleDetails.model_validate(row)
        if precondition:
            precondition(stored)
        merged = merge_into(stored)
        duplicate = _find_row(session, VehicleDetails(vin=merged.vin if changes.vin else ""))
        if duplicate not in (None, row):
            raise Conflict(f"Vehicle {duplicate.id} already has this VIN.")
        _update_row(session, row, merged, equipment_by_model)
        return KnownVehicle.model_validate(row)


def list_vehicles(
    shop: Shop, *, vin: str = "", plate: str = "", after: int = 0, limit: int = 50
) -> list[KnownVehicle]:
    """Return up to `limit` vehicles with ids above `after`, in ascending order."""
    query = select(VehicleRow).where(VehicleRow.id > min(after, MAX_ID))
    if vin:
        query = query.where(VehicleRow.vin == search.compact_text(vin).upper())
    if plate:
        query = query.where(VehicleRow.compact_plate == search.compact_text(plate))
    with shop.read() as session:
        rows = session.scalars(query.order_by(VehicleRow.id).limit(limit))
        return [KnownVehicle.model_validate(row) for row in rows]


def _is_different(one: object, other: object) -> bool:
    """Whether neither text is a prefix of the other. "" and "Accord" match "Accord EX"."""
    short, long = sorted((search.compact_text(str(value or "")) for value in (one, other)), key=len)
    return not long.startswith(short)


def _find_row(session: Session, details: VehicleDetails) -> VehicleRow | None:
    newest_first = select(VehicleRow).order_by(VehicleRow.id.desc())
    if details.vin and (row := session.scalar(newest_first.where(VehicleRow.vin == details.vin))):
        return row
    if not (plate := search.compact_text(details.plate)):
        return None
    # Plates are transferred between cars, so a match requires that no other field conflicts.
    rows = session.scalars(newest_first.where(VehicleRow.compact_plate == plate))
    return next((row for row in rows if not is_different_vehicle(row, details)), None)


def _merge_changes(stored: VehicleDetails, changes: VehicleDetails) -> VehicleDetails:
    """Apply the fields set in `changes`. A blank clears its field, or its item of equipment."""
    edits = changes.model_dump(include=set(VehicleDetails.model_fields), exclude_unset=True)
    if (
        changes.vin
        and (decoded := complete_from_vin(VehicleDetails(vin=changes.vin))).vin != stored.vin
    ):
        # The new VIN replaces what the old VIN decoded to, but nothing that a user entered.
        old_decoded = complete_from_vin(VehicleDetails(vin=stored.vin))
        entered = {
            name: value
            for name, value in stored.get_stated_fields().items()
            if value != getattr(old_decoded, name)
        }
        stored = VehicleDetails(**entered).fill_from(decoded).fill_from(stored)
    if changes.vin:
        del edits["vin"]
    if changes.equipment:
        equipment = stored.equipment | changes.equipment
        edits["equipment"] = {name: kind for name, kind in equipment.items() if kind}
    return VehicleDetails(**stored.get_stated_fields() | edits)


def _has_other_identifier(stored: VehicleDetails, edited: VehicleDetails) -> bool:
    """Whether the VIN, or the plate if there is no VIN, was replaced rather than corrected."""
    name = "vin" if stored.vin else "plate"
    old, new = (search.compact_text(getattr(details, name)) for details in (stored, edited))
    return bool(old and new) and OSA.distance(old, new) > MAX_TYPO_DISTANCE


def _resolve_equipment(shop: Shop, equipment: dict[str, str]) -> EquipmentByModel:
    """Return `equipment` in each model's canonical names, for the models that accept it."""
    job, resolved = Job(vehicle=Vehicle(equipment=equipment)), {}
    for name in model_versions.list_model_names(shop):
        with suppress(InputError):
            resolved[name] = resolve_job(
                model_versions.get_live_version(shop, name).model, job
            ).vehicle.equipment
    return resolved


def _update_row(
    session: Session, row: VehicleRow, details: VehicleDetails, equipment_by_model: EquipmentByModel
) -> None:
    previous = VehicleDetails.model_validate(row) if row.id else details
    for name in VehicleDetails.model_fields:
        setattr(row, name, getattr(details, name))
    row.compact_plate = search.compact_text(details.plate)
    changed = row.id is not None and session.is_modified(row)
    session.add(row)
    session.flush()
    if not changed:
        return
    old_traits, new_traits = (
        ArrivingVehicle().build_traits(previous),
        ArrivingVehicle().build_traits(details),
    )
    edits = {name: value for name, value in new_traits if value != getattr(old_traits, name)}
    for case in session.scalars(select(CaseRow).where(CaseRow.vehicle_id == row.id)).all():
        if case.status == "open":
            equipment = equipment_by_model.get(case.model.name, case.traits.equipment)
            case.traits = case.traits.model_copy(update=edits | {"equipment": equipment})
        search.mark_changed(session, case)
