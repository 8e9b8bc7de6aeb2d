"""The complete diagnosis: a pure function of a model, a job and the prices."""

from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from threading import BoundedSemaphore

import numpy as np

from garage.diagnosis import scan_evidence
from garage.diagnosis.explanations import (
    explain_option,
    explain_remaining_suspect,
    find_doubtful_test,
    format_percent,
    list_passed_tests,
)
from garage.diagnosis.formatting import format_test_title
from garage.diagnosis.hazards import is_driving_forbidden, list_active_hazards
from garage.diagnosis.inference import (
    JobPosterior,
    compute_unknown_cause_probability,
    infer_job,
    infer_marginals,
)
from garage.diagnosis.model import SCAN, Model
from garage.diagnosis.planner import options as plan_options
from garage.diagnosis.planner.plan import Plan, prepare_plan, solve_plan
from garage.diagnosis.prices import Prices
from garage.diagnosis.reasons import add_reasons
from garage.diagnosis.resolution import resolve_job
from garage.diagnosis.results import Advice, Option, Quote, SafetyWarning, Spread, Suspect
from garage.diagnosis.steps import Job
from garage.diagnosis.timeline import Timeline
from garage.diagnosis.unrolling import unroll_job
from garage.diagnosis.vehicle import compute_fitted_probability
from garage.diagnosis.vehicle_inference import list_vehicle_notes

# A search holds tens of megabytes and a core, so more concurrent ones would only cost memory.
_search_semaphore = BoundedSemaphore(2)
# Until a complaint is known, the plan gives only a rough bill.
EFFORT_WITHOUT_COMPLAINT = 0.1
MAX_COMPLAINT_CHECK_COUNT = 8
# On a smaller model, a second thread costs more than it saves.
MIN_CONCURRENT_VARIABLE_COUNT = 500
# From this probability of an unknown cause on, the advice has a note about it.
UNKNOWN_CAUSE_NOTE_THRESHOLD = 0.5


def advise(model: Model, job: Job, prices: Prices, effort: float = 1.0) -> Advice:
    """Return the advice for `job`. `effort` scales the planner's work; bulk runs may lower it."""
    job = resolve_job(model, job)
    posterior = infer_job(model, job)
    timeline, warnings = posterior.timeline, list_active_hazards(posterior.timeline)
    if len(model.entries) < MIN_CONCURRENT_VARIABLE_COUNT:
        plan, explanation = _list_options(timeline, prices, effort), _explain_posterior(posterior)
    else:
        # The two halves are independent, and their kernels release the GIL.
        with ThreadPoolExecutor(1) as executor:
            future = executor.submit(_explain_posterior, posterior)
            plan, explanation = _list_options(timeline, prices, effort), future.result()
    options, quote, is_plan_approximate = plan
    suspects, unknown_cause_probability = explanation
    options = [_annotate_option(timeline, o, o is options[0], warnings) for o in options]
    if options and options[0].action == "escalate":
        why = options[0].why + explain_remaining_suspect(timeline, suspects)
        options[0] = options[0].model_copy(update={"why": why})
        options[:0] = _list_second_opinions(timeline, prices, suspects, options[0])
    return Advice(
        stage=timeline.stage,
        suspects=suspects,
        next=tuple(options),
        quote=quote,
        approximate=posterior.marginals.approximate or is_plan_approximate,
        unknown_codes=scan_evidence.list_unknown_codes(model, timeline.job),
        notes=tuple(_list_notes(job, timeline, unknown_cause_probability)),
        unknown_cause_probability=unknown_cause_probability,
        safety_warnings=warnings,
        trouble_codes=scan_evidence.list_trouble_codes(timeline.job),
        ruled_out=list_passed_tests(timeline),
    )


def _explain_posterior(posterior: JobPosterior) -> tuple[tuple[Suspect, ...], float]:
    """Return the suspects with their reasons, and the probability of an unknown cause."""
    return add_reasons(posterior), compute_unknown_cause_probability(posterior.timeline)


def _list_options(
    timeline: Timeline, prices: Prices, effort: float
) -> tuple[list[Option], Quote | None, bool]:
    """Return the options, the quote, and whether the plan's particles are approximate."""
    if timeline.stage == "no_complaint" and timeline.model.settings.is_open_world:
        return _list_first_checks(timeline, prices), None, False
    if timeline.stage == "cured" or not timeline.model.complaints:
        return [], None, False
    with _search_semaphore:
        return _plan_job(timeline, prices, effort)


def _plan_job(
    timeline: Timeline, prices: Prices, effort: float
) -> tuple[list[Option], Quote, bool]:
    model, stage = timeline.model, timeline.stage
    complaints = timeline.open_complaints
    if stage == "no_complaint":
        complaints = tuple(name for name in model.complaints if not timeline.is_observed(name))
        effort *= EFFORT_WITHOUT_COMPLAINT
    plan = prepare_plan(timeline, prices, complaints, effort, by_ratio=True)
    solve_plan(plan, recheck_first=stage != "working")
    if stage == "working":
        options = plan_options.build_options(model, plan, complaints)
    else:
        options = _list_planned_checks(timeline, prices, plan, complaints)
    return options, _build_quote(plan, options[0]), plan.approximate


def _build_quote(plan: Plan, first: Option) -> Quote:
    if first.action != "escalate":
        return plan_options.build_quote(plan, plan_options.list_root_actions(plan)[0])
    bill = first.expected_total_cost
    cost = Spread(mean=bill, median=bill, p90=bill)
    return Quote(cost=cost, minutes=Spread(mean=0, median=0, p90=0), escalation_probability=1)


def _list_planned_checks(
    timeline: Timeline, prices: Prices, plan: Plan, complaints: Sequence[str]
) -> list[Option]:
    """Return the checks of `complaints`, likeliest first. A repair has paid for its re-check."""
    model, is_recheck = timeline.model, timeline.stage == "recheck"
    action_node = plan_options.list_root_actions(plan)[0]
    outcomes = tuple(plan_options.build_outcomes(model, plan, action_node, complaints))
    remaining_cost = plan_options.get_total_cost(plan, action_node)
    probabilities = plan_options.compute_complaint_probabilities(plan)
    options = []
    for index in np.argsort(-probabilities, kind="stable"):
        name = complaints[index]
        if is_recheck and name not in timeline.awaiting_recheck:
            continue
        option = _build_check(timeline, prices, name, probabilities[index])
        update = {
            "expected_total_cost": option.cost + remaining_cost,
            "outcomes": outcomes if is_recheck else (),
        }
        options.append(option.model_copy(update=update))
    return options


def _list_first_checks(timeline: Timeline, prices: Prices) -> list[Option]:
    """Return a code scan and the checks of the likeliest complaints, without a plan."""
    model, vehicle = timeline.model, timeline.job.vehicle

    def is_available(name: str) -> bool:
        test = model.test_specs.get(name)
        return bool(
            test and timeline.can_repeat(name) and prices.missing_tools.isdisjoint(test.tools)
        )

    complaints = [
        name
        for name in filter(is_available, model.complaints)
        if compute_fitted_probability(model, model.entries[name], vehicle)
    ]
    marginals = infer_marginals(timeline, unroll_job(timeline, complaints))
    probabilities = {name: marginals.get_abnormal_probability(model, name) for name in complaints}
    complaints.sort(key=probabilities.__getitem__, reverse=True)
    names = [*filter(is_available, [SCAN]), *complaints][:MAX_COMPLAINT_CHECK_COUNT]
    return [_build_check(timeline, prices, name, probabilities.get(name, 0)) for name in names]


def _build_check(timeline: Timeline, prices: Prices, name: str, probability: float) -> Option:
    model = timeline.model
    minutes = 0 if timeline.stage == "recheck" else prices.get_test_minutes(model, name)
    cost = prices.compute_labor_cost(minutes)
    return Option(
        action="test",
        variable=name,
        label=format_test_title(model, name),
        cost=cost,
        minutes=minutes,
        expected_total_cost=cost,
        bits=plan_options.compute_entropy(np.array([probability, 1 - probability])),
    )


def _list_second_opinions(
    timeline: Timeline, prices: Prices, suspects: Sequence[Suspect], escalation: Option
) -> list[Option]:
    """Return a repetition of a passed test whose fault is still probable, to precede `escalation`.

    The planner cannot value it, since a second reading corrects the first. It is not billed again.
    """
    model = timeline.model
    if not model.settings.is_open_world or not (doubt := find_doubtful_test(timeline, suspects)):
        return []
    suspect, name = doubt
    requires_driving = model.test_specs[name].requires_driving
    if requires_driving and is_driving_forbidden(timeline):
        return []
    option = Option(
        action="test",
        variable=name,
        label=format_test_title(model, name),
        cost=0,
        minutes=prices.get_test_minutes(model, name),
        expected_total_cost=escalation.expected_total_cost,
        why=f"{suspect.label} passed this test but is still at "
        f"{format_percent(suspect.probability)}. Have a second person repeat it "
        "before the car is handed on.",
        requires_driving=requires_driving,
        location=timeline.latest_findings[name][-1].location,
    )
    return [option]


def _annotate_option(
    timeline: Timeline, option: Option, is_first: bool, warnings: Sequence[SafetyWarning]
) -> Option:
    """Return `option` with its `why`, `location` and `requires_driving`."""
    name, why = option.variable or "", explain_option(timeline, option, is_first, warnings)
    test = timeline.model.test_specs.get(name) if option.action == "test" else None
    requires_driving = test is not None and test.requires_driving
    # The planner offers no road test under a warning, but a complaint must still be checked.
    if requires_driving and timeline.stage != "working" and is_driving_forbidden(timeline):
        requires_driving = False
        why += " Check it in the workshop: do not drive until the safety warning is cleared."
    location = timeline.find_next_location(option.action, name)
    return option.model_copy(
        update={"why": why, "location": location, "requires_driving": requires_driving}
    )


def _list_notes(job: Job, timeline: Timeline, unknown_cause_probability: float) -> Iterator[str]:
    model, stage = timeline.model, timeline.stage
    if caution := model.settings.cautions.get(timeline.job.vehicle.powertrain or ""):
        yield caution
    yield from list_vehicle_notes(job, timeline.job)
    yield from scan_evidence.list_scan_notes(model, job)
    if stage == "no_complaint" and model.settings.is_open_world:
        yield "No complaint that this model covers has been recorded, so there is no quote."
    if stage == "working" and unknown_cause_probability >= UNKNOWN_CAUSE_NOTE_THRESHOLD:
        yield "The findings fit no known fault well. The cause may be none of these."
    if job.intermittent and stage == "cured":
        yield "The complaint came and went, so one good check is no proof. Tell the customer."
    elif job.intermittent:
        yield "A test passed while the car behaves clears little. Test while it is failing."
