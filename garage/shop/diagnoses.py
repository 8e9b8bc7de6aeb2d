"""Stateless diagnosis, and the advice cache."""

import hashlib
import threading
from contextlib import suppress
from typing import Annotated

from cachetools import LRUCache, cached
from pydantic import Field

from garage.diagnosis import classifier, vin
from garage.diagnosis.advice import advise
from garage.diagnosis.classifier import Interpretation, LikelyComplaint
from garage.diagnosis.model import Model
from garage.diagnosis.prices import Prices
from garage.diagnosis.resolution import resolve_job
from garage.diagnosis.results import Advice
from garage.diagnosis.scans import CodeTexts, resolve_scan
from garage.diagnosis.specs import Amount
from garage.diagnosis.steps import MAX_STEP_COUNT, Job, Observe, Scan, Step, Undo
from garage.diagnosis.vehicle import Vehicle
from garage.diagnosis.words.understanding import MAX_TEXT_LENGTH, Proposal
from garage.errors import InputError, set_error_field
from garage.schemas import FrozenModel
from garage.shop import model_versions, vehicles
from garage.shop.database import Shop
from garage.shop.model_versions import Version
from garage.shop.pricing import Line, Overrides
from garage.shop.vehicles import ArrivingVehicle

# An advice takes about 1 kB for each suspect, and for the rest about as much as 40 suspects.
CACHED_SUSPECT_COUNT, ADVICE_OVERHEAD_COUNT = 25_000, 40

Paragraph = Annotated[str, Field(max_length=MAX_TEXT_LENGTH)]


class InitialFindings(FrozenModel):
    """What is known of a car. `text` and `codes` are about it as it arrived."""

    model: Line | None = Field(None, description="Left out, the shop's default model.")
    steps: Annotated[tuple[Step, ...], Field(max_length=MAX_STEP_COUNT)] = ()
    text: Paragraph = Field("", description="Plain words. What is understood counts as evidence.")
    codes: CodeTexts | None = Field(
        None, description="Codes or whole scan reports. [] is a clean scan; left out, no scan."
    )
    vehicle: ArrivingVehicle = Field(default_factory=ArrivingVehicle)
    intermittent: bool = False

    def complete_vehicle(self) -> ArrivingVehicle:
        """Return `vehicle` with its blanks filled from the scan reports."""
        scans = [s for s in (*self.steps, Scan(codes=self.codes or ())) if isinstance(s, Scan)]
        with suppress(InputError):  # resolving the job reports it, with the field
            return vehicles.complete_from_scans(self.vehicle, list(map(resolve_scan, scans)))
        return self.vehicle

    def build_job(self, model: Model, traits: Vehicle) -> tuple[Job, Interpretation]:
        # Resolved before anything is put in front, so that an error counts the caller's steps.
        job = resolve_job(
            model, Job(steps=self.steps, vehicle=traits, intermittent=self.intermittent)
        )
        if self.codes is not None:
            with set_error_field("codes"):
                scan = resolve_job(model, Job(steps=(Scan(codes=self.codes, minutes=0),))).steps
            job = extend_job(job, (*scan, *map(_shift_undo_index, job.steps)))
        if not self.text.strip():
            return classifier.add_text_evidence(model, job, ""), Interpretation()
        job, interpretation = classifier.read_description(model, job, self.text)
        return extend_job(job, job.steps), interpretation


class DiagnosisRequest(InitialFindings):
    labor_rate: Amount | None = Field(None, description="Per hour. Left out, the shop's.")
    overrides: Overrides | None = Field(None, description="Times and prices for this car alone.")


class Diagnosis(Advice):
    model: str
    version: int
    understood: tuple[Observe | Scan, ...] = Field(description="The steps found in `text`.")
    proposals: tuple[Proposal, ...] = Field(description="The same, with the words behind each.")
    not_understood: tuple[str, ...]
    likely_complaints: tuple[LikelyComplaint, ...] = Field(
        description="Other complaints that `text` may report, to offer for confirmation."
    )
    intermittent: bool


def diagnose(shop: Shop, request: DiagnosisRequest) -> Diagnosis:
    version = model_versions.get_live_version(shop, request.model)
    vehicle = request.complete_vehicle()
    traits = vehicle.build_traits(vehicles.complete_from_vin(vehicle))
    job, interpretation = request.build_job(version.model, traits)
    prices = version.prices
    if request.overrides:
        prices = request.overrides.validate_names(version.model).apply_to(prices)
    if request.labor_rate is not None:
        prices = prices.model_copy(update={"labor_rate": request.labor_rate})
    advice = get_cached_advice(version, job, prices)
    if warning := request.vehicle.vin and vin.parse_vin(request.vehicle.vin).warning:
        advice = advice.model_copy(update={"notes": (*advice.notes, warning)})
    suspects = classifier.add_supporting_words(version.model, advice.suspects, request.text)
    return Diagnosis(
        **vars(advice) | {"suspects": suspects},
        likely_complaints=interpretation.likely_complaints,
        model=version.name,
        version=version.number,
        understood=interpretation.steps,
        proposals=interpretation.understood,
        not_understood=interpretation.not_understood,
        intermittent=job.intermittent,
    )


def extend_job(job: Job, steps: tuple[Step, ...]) -> Job:
    if len(steps) > MAX_STEP_COUNT:
        raise InputError(f"A job holds at most {MAX_STEP_COUNT} steps.", "steps")
    return job.model_copy(update={"steps": steps})


def _shift_undo_index(step: Step) -> Step:
    return step.model_copy(update={"undo": step.undo + 1}) if isinstance(step, Undo) else step


def _compute_cache_key(version: Version, job: Job, prices: Prices) -> tuple[str, bytes]:
    serialized = (job.model_dump_json() + prices.model_dump_json()).encode()
    return version.digest, hashlib.sha256(serialized).digest()


@cached(
    LRUCache(CACHED_SUSPECT_COUNT, lambda advice: len(advice.suspects) + ADVICE_OVERHEAD_COUNT),
    _compute_cache_key,
    condition=threading.Condition(),
)
def get_cached_advice(version: Version, job: Job, prices: Prices) -> Advice:
    """Return the advice for `job`, memoized on the model version, the job and `prices`."""
    return advise(version.model, job, prices)
