"""Unknown causes, unlisted repairs, safety warnings and the reasons of sampled suspects."""

from dataclasses import replace

import numpy as np
import pytest

from garage.bayes import Network
from garage.diagnosis import inference
from garage.diagnosis.advice import advise
from garage.diagnosis.hazards import list_active_hazards
from garage.diagnosis.inference import compute_suspects, compute_unknown_cause_probability
from garage.diagnosis.model import Hazard
from garage.diagnosis.prices import Prices
from garage.diagnosis.resolution import resolve_job
from garage.diagnosis.specs import RepairSpec, TestSpec
from garage.diagnosis.steps import Job, Observe, Repair, UnlistedRepair
from garage.diagnosis.timeline import Timeline
from tests.diagnosis.garage_oracle import (
    COMPLAINT,
    STATES,
    Oracle,
    build_model_from_variables,
    noisy_or,
    root,
    sample_model,
    update_specs,
)

LEAK_HAZARD = Hazard(
    severity="do_not_drive",
    message="Fuel may be leaking.",
    when=(("Complaint",), ("Drip = bad",)),
    cleared_by=("Pressure", "Drip"),
)


def build_model(**settings):
    variables = [
        root("Pump", 0.05),
        root("Hose", 0.03),
        root("Radio", 0.3),
        root("Unlisted", 0.004),
        noisy_or("Supply", {"Pump": 0.9, "Hose": 0.8, "Unlisted": 1}, 0.002),
        noisy_or("Complaint", {"Supply": 0.9}, 0.002),
        noisy_or("Complaint of smell", {"Supply": 0.3, "Hose": 0.7}, 0.003),
        noisy_or("Pressure", {"Pump": 0.95}, 0.02),
        noisy_or("Drip", {"Hose": 0.9}, 0.01),
        noisy_or("Trim", {"Supply": 0.9}, 0.01),
    ]
    road_test = TestSpec(minutes=5, requires_driving=True)
    tests = {"Complaint": road_test, "Complaint of smell": 2, "Pressure": 15, "Drip": 5, "Trim": 5}
    repairs = {"Pump": (60, 200), "Hose": (20, 20), "Radio": (10, 50)}
    return build_model_from_variables(variables, tests, repairs, **settings)


def observe(name, state, **fields):
    return Observe(observe=name, state=state, **fields)


def compute_unknown(model, *steps):
    return compute_unknown_cause_probability(Timeline(model, Job(steps=steps)))


def enumerate_unknown(model, steps, complaints=("Complaint",)):
    oracle = Oracle(model)
    cars = oracle.given((*steps, *(Repair(repair=fault) for fault in model.faults)))
    total = sum(cars.values())
    for name in complaints:
        cars = oracle.take(cars, observe(name, "ok"))
    return 1 - sum(cars.values()) / total


@pytest.mark.parametrize("seed", range(8))
def test_unknown_cause_probability_matches_enumeration(seed):
    model, rng = sample_model(seed), np.random.default_rng(seed)
    steps = [COMPLAINT, observe("Check0", STATES[seed % 2])]
    for part in rng.choice(model.faults, seed % 3, replace=False):
        steps += [Repair(repair=str(part)), COMPLAINT]
    assert compute_unknown(model, *steps) == pytest.approx(enumerate_unknown(model, steps))


def test_unknown_cause_of_either_complaint_counts():
    model, steps = build_model(), (COMPLAINT, observe("Complaint of smell", "bad"))
    expected = enumerate_unknown(model, steps, model.complaints)
    assert compute_unknown(model, *steps) == pytest.approx(expected)


def test_unknown_cause_probability_rises_as_tests_pass():
    model, steps = build_model(), (COMPLAINT, observe("Pressure", "ok"), observe("Drip", "ok"))
    probabilities = [compute_unknown(model, *steps[:count]) for count in (1, 2, 3)]
    assert probabilities == sorted(probabilities)
    assert probabilities[0] < 0.15 < 0.5 < probabilities[2]
    advice = advise(model, Job(steps=steps), Prices())
    assert advice.unknown_cause_probability == probabilities[2]
    assert [(test.text, test.faults) for test in advice.ruled_out] == [
        ("Pressure: ok", ("Pump",)),
        ("Drip: ok", ("Hose",)),
    ]


def test_sampled_job_has_reasons_and_an_unknown_cause_probability(monkeypatch):
    model, steps = build_model(), (COMPLAINT, observe("Pressure", "bad"), observe("Drip", "ok"))
    monkeypatch.setattr(inference, "MAX_ENTRIES", 4)
    monkeypatch.setattr(inference, "MAX_TWIN_ENTRIES", 4)
    advice = advise(model, Job(steps=steps), Prices())
    assert advice.approximate
    assert advice.unknown_cause_probability == pytest.approx(
        enumerate_unknown(model, steps), abs=0.005
    )
    suspects = {suspect.variable: suspect for suspect in advice.suspects}
    ratios = {reason.variable: reason.odds_ratio for reason in suspects["Pump"].speaks_for}
    assert ratios["Pressure"] == pytest.approx(0.951 / 0.02)
    assert [reason.variable for reason in suspects["Hose"].speaks_against] == ["Drip"]


def test_only_causes_of_the_complaint_explain_it():
    suspects = compute_suspects(build_model(), Job(steps=(COMPLAINT,)))
    assert {s.variable for s in suspects if s.explains_complaint} == {"Pump", "Hose"}


def test_open_world_job_without_a_complaint_has_no_quote():
    job = Job(steps=(observe("Drip", "bad"),))
    advice = advise(build_model(objective="proof_first"), job, Prices())
    assert (advice.quote, advice.unknown_cause_probability) == (None, 1)
    assert "No complaint that this model covers" in advice.notes[0]
    assert {(option.action, option.variable) for option in advice.next} == {
        ("test", "Complaint"),
        ("test", "Complaint of smell"),
    }
    assert advise(build_model(), job, Prices()).quote is not None


def test_unlisted_repair_awaits_a_recheck_and_can_cure():
    model, repair = build_model(), UnlistedRepair(unlisted_repair="Unkink the line")
    steps = (COMPLAINT, observe("Trim", "bad"), repair)
    advice = advise(model, Job(steps=steps), Prices())
    assert (advice.stage, advice.next[0].variable, advice.next[0].cost) == (
        "recheck",
        "Complaint",
        0,
    )

    rechecks = (observe("Trim", "ok"), observe("Complaint", "ok"))
    cured = advise(model, Job(steps=(*steps, *rechecks)), Prices())
    assert (cured.stage, cured.next) == ("cured", ())
    assert max(s.probability for s in cured.suspects if s.explains_complaint) < 0.01
    failed = compute_suspects(model, Job(steps=(*steps, COMPLAINT)))
    assert [s.probability for s in failed] == pytest.approx(
        [s.probability for s in advice.suspects]
    )


@pytest.mark.parametrize(
    ("steps", "expected"),
    [
        ((), []),
        ((COMPLAINT,), [("Pressure", "Drip")]),
        ((COMPLAINT, observe("Drip", "ok")), [("Pressure",)]),
        ((COMPLAINT, observe("Drip", "ok", from_text=True)), [("Pressure", "Drip")]),
        ((COMPLAINT, observe("Drip", "ok"), observe("Pressure", "ok")), []),
        ((COMPLAINT, Repair(repair="Hose")), [("Pressure", "Drip")]),
        ((COMPLAINT, Repair(repair="Hose"), observe("Complaint", "ok")), []),
        ((observe("Drip", "bad"), Repair(repair="Pump")), [("Pressure", "Drip")]),
        ((observe("Drip", "bad"), Repair(repair="Hose")), []),
        (
            (observe("Drip", "bad", location="rear"), Repair(repair="Hose", location="front")),
            [("Pressure", "Drip")],
        ),
        (
            (observe("Drip", "bad", location="rear"), observe("Drip", "ok", location="front")),
            [("Pressure", "Drip")],
        ),
    ],
)
def test_hazard_holds_until_it_is_cleared_or_repaired(steps, expected):
    timeline = Timeline(build_model(hazards={"Leak": LEAK_HAZARD}), Job(steps=steps))
    assert [warning.cleared_by for warning in list_active_hazards(timeline)] == expected


@pytest.mark.parametrize(
    ("later_steps", "is_active"),
    [
        ((), False),
        ((observe("Complaint", "ok"),), False),
        ((COMPLAINT,), True),
        ((COMPLAINT, Repair(repair="Radio")), True),
        ((COMPLAINT, Repair(repair="Pump")), False),
        ((COMPLAINT, observe("Smoke", "ok")), False),
    ],
)
def test_hazard_with_several_causes_outlasts_a_failed_repair(later_steps, is_active):
    variables = [root(name, 0.05) for name in ("Pump", "Hose", "Radio")]
    variables += [
        noisy_or(name, {"Pump": 0.9, "Hose": 0.8}, 0.01) for name in ("Complaint", "Smoke")
    ]
    model = build_model_from_variables(
        variables,
        {"Complaint": 5, "Smoke": 5},
        dict.fromkeys(("Pump", "Hose", "Radio"), (20, 20)),
        hazards={"Fire": Hazard(severity="do_not_drive", message="Fire.", when=(("Smoke",),))},
    )
    steps = (COMPLAINT, observe("Smoke", "bad"), Repair(repair="Hose"), *later_steps)
    assert bool(list_active_hazards(Timeline(model, Job(steps=steps)))) is is_active


@pytest.mark.parametrize(("hazards", "expected"), [({}, True), ({"Leak": LEAK_HAZARD}, False)])
def test_recheck_is_a_road_test_only_without_a_warning(hazards, expected):
    job = Job(steps=(COMPLAINT, Repair(repair="Hose")))
    [recheck] = advise(build_model(hazards=hazards), job, Prices()).next
    assert recheck.requires_driving is expected
    assert ("do not drive" in recheck.why) is not expected


def test_former_name_resolves_to_the_current_one():
    model = update_specs(build_model(), ["Pump"], former_names=("Lift pump",))
    assert resolve_job(model, Job(steps=(Repair(repair="lift_pump"),))).steps[0].repair == "Pump"


def test_open_world_test_that_changes_across_an_unrelated_repair_is_corrected():
    model, later = (
        build_model(objective="proof_first"),
        (Repair(repair="Radio"), observe("Drip", "bad")),
    )
    actual = compute_suspects(model, Job(steps=(COMPLAINT, observe("Drip", "ok"), *later)))
    assert actual == compute_suspects(model, Job(steps=(COMPLAINT, *later)))


@pytest.mark.parametrize("seed", range(6))
def test_estimated_unknown_cause_probability_is_near_enumeration(seed, monkeypatch):
    model = sample_model(seed)
    steps = (
        COMPLAINT,
        observe("Check0", "ok"),
        *(Repair(repair="Part2"), COMPLAINT)[: seed % 2 * 2],
    )
    monkeypatch.setattr(inference, "MAX_TWIN_ENTRIES", 4)
    assert compute_unknown(model, *steps) == pytest.approx(
        enumerate_unknown(model, steps), abs=1e-3
    )


def test_estimated_unknown_cause_probability_is_the_same_for_gates_and_their_tables(monkeypatch):
    model = build_model()
    tables = Network(variable.as_table() for variable in model.network.variables)
    monkeypatch.setattr(inference, "MAX_TWIN_ENTRIES", 4)
    expected = compute_unknown(model, COMPLAINT)
    assert compute_unknown(replace(model, network=tables), COMPLAINT) == pytest.approx(expected)


@pytest.mark.parametrize(("prior", "expected"), [(0.3, True), (0.001, False)])
def test_escalation_names_a_probable_fault_that_passed_its_test(prior, expected):
    variables = [
        root("Pump", prior),
        noisy_or("Complaint", {"Pump": 0.9}, 0.002),
        noisy_or("Pressure", {"Pump": 0.9}, 0.02),
    ]
    repair = RepairSpec(minutes=60, parts_cost=200, confirmed_by=("Pressure",))
    model = build_model_from_variables(
        variables, {"Complaint": 5, "Pressure": 15}, {"Pump": repair}, escalation=1
    )
    first = advise(model, Job(steps=(COMPLAINT, observe("Pressure", "ok"))), Prices()).next[0]
    assert first.action == "escalate"
    assert ("Pump is still likely" in first.why) is expected


def test_saving_a_step_and_advising_on_it_share_one_inference(monkeypatch):
    model, job = build_model(), Job(steps=(COMPLAINT, observe("Pressure", "bad")))
    suspects = inference.compute_suspects(model, job)
    monkeypatch.setattr(inference, "rank_suspects", None)
    advised = advise(model, job, Prices()).suspects
    assert [(s.variable, s.probability) for s in advised] == [
        (s.variable, s.probability) for s in suspects
    ]
    assert advised[0].speaks_for
    assert not suspects[0].speaks_for
