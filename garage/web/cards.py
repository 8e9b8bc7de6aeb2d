"""The view model of the card for one test or repair, with a button for each result."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

from garage.diagnosis import formatting, measurements
from garage.diagnosis.locations import LocationType
from garage.diagnosis.measurements import UnitSystem
from garage.diagnosis.model import SCAN, Model
from garage.diagnosis.results import Action, Option, Outcome
from garage.diagnosis.specs import RepairSpec, TestSpec
from garage.diagnosis.steps import Scan, get_effective_steps, get_location
from garage.shop.cases import AdviceContext, Case
from garage.shop.cases.write_up import format_proof
from garage.web.variable_search import list_confirming_tests

LOCATION_CHOICES: dict[LocationType, tuple[str, ...]] = {
    "cylinder": tuple(f"cylinder {number}" for number in range(1, 13)),
    "bank": ("bank 1", "bank 2"),
    "corner": ("front left", "front right", "rear left", "rear right"),
    "axle": ("front", "rear"),
    "side": ("left", "right"),
}


@dataclass(frozen=True)
class CardResult:
    state: str
    text: str
    hint: str
    is_normal: bool


@dataclass(frozen=True)
class Card:
    """`option` is the planner's evaluation of the step, or None if the plan omits it."""

    action: Action
    name: str
    title: str
    spec: TestSpec | RepairSpec | None
    minutes: float
    cost: float
    option: Option | None
    location: str | None = None
    location_choices: Sequence[str] = ()
    is_recheck: bool = False
    requires_driving: bool = False
    results: Sequence[CardResult] = ()
    unit: str = ""
    earlier_codes: Sequence[str] = ()
    evidence: Sequence[str] = ()
    proof: Sequence[str] = ()
    # The repair costs more than the shop's threshold, and no test has confirmed the fault.
    needs_proof: bool = False
    confirming_tests: Sequence[str] = ()


def build_card(
    advice_context: AdviceContext,
    action: str,
    raw_name: str,
    units: UnitSystem,
    position: int | None = None,
) -> Card:
    """`position` is the step that the card corrects, whose charge and location it then shows."""
    case, model = advice_context.case, advice_context.version.model
    name = model.names.resolve_name(raw_name)
    card_action: Action = "repair" if action == "repair" and name != SCAN else "test"
    options = (o for o in advice_context.advice.next if (o.action, o.variable) == (action, name))
    option = next(options, None)
    original = None if position is None else get_effective_steps(case.steps).get(position)
    location = (
        get_location(original)
        if original
        else advice_context.timeline.find_next_location(card_action, name)
    )
    charge = advice_context.estimate_charge(card_action, name, position, location)
    location_type = model.entries[name].location_type if name != SCAN else None
    choices = LOCATION_CHOICES[location_type] if location_type else ()
    card = Card(
        action=card_action,
        name=name,
        title=formatting.format_test_title(model, name),
        spec=(test := model.test_specs.get(name)),
        minutes=charge.minutes,
        cost=charge.labor + charge.parts,
        option=option,
        location=location,
        location_choices=(*choices, location) if location and location not in choices else choices,
    )
    if card_action == "repair":
        return _complete_repair_card(card, advice_context, is_correction=position is not None)
    if name == SCAN:
        scan = get_last_scan(case)
        return replace(card, earlier_codes=scan.codes if scan and not scan.details else ())
    is_recheck = name in case.complaints
    return replace(
        card,
        is_recheck=is_recheck,
        # Under a do-not-drive warning, the advice moves a re-check into the workshop.
        requires_driving=bool((source := option or test) and source.requires_driving),
        results=_list_results(model, name, option, is_recheck, units),
        unit=measurements.get_display_unit(test.scale, units) if test and test.scale else "",
    )


def get_last_scan(case: Case) -> Scan | None:
    scans = [step for step in get_effective_steps(case.steps).values() if isinstance(step, Scan)]
    return scans[-1] if scans else None


def _complete_repair_card(card: Card, advice_context: AdviceContext, is_correction: bool) -> Card:
    model, prices = advice_context.version.model, advice_context.prices
    suspects = (s for s in advice_context.advice.suspects if s.variable == card.name)
    proof = format_proof(advice_context.timeline, card.name, card.location)
    requires_proof = (
        model.settings.objective == "proof_first"
        and card.cost > prices.proof_threshold
        and bool(model.get_confirming_tests(card.name))
    )
    return replace(
        card,
        title=formatting.format_repair_title(model, card.name),
        spec=model.entries[card.name].repair,
        evidence=[
            r.text for suspect in suspects for r in suspect.speaks_for if r.text not in proof
        ],
        proof=proof,
        needs_proof=requires_proof and not proof and not is_correction,
        confirming_tests=list_confirming_tests(advice_context.timeline, prices, card.name),
    )


def _list_results(
    model: Model, name: str, option: Option | None, is_recheck: bool, units: UnitSystem
) -> list[CardResult]:
    test = model.entries[name].test
    bands = measurements.format_bands(test.scale, units) if test and test.scale else []
    outcomes = {outcome.state: outcome for outcome in option.outcomes} if option else {}
    results = []
    # The states of a measurement are ordered by ascending reading.
    for state in dict.fromkeys([*(state for state, _ in bands), *model.network[name].states]):
        text, is_normal = formatting.format_state(state), not model.is_abnormal(name, state)
        if is_recheck:
            text = "Gone" if is_normal else "Still there"
            hint = formatting.format_finding(model, name, state)
        elif bands:
            hint = ", or ".join(span for band_state, span in bands if band_state == state)
        else:
            hint = _describe_outcome(model, outcomes[state]) if state in outcomes else ""
        results.append(CardResult(state, text, hint, is_normal))
    return results


def _describe_outcome(model: Model, outcome: Outcome) -> str:
    if outcome.then_variable is None:
        return "Then escalate" if outcome.then_action else ""
    is_test = outcome.then_action == "test"
    format_title = formatting.format_test_title if is_test else formatting.format_repair_title
    return f"Then: {format_title(model, outcome.then_variable)}"
