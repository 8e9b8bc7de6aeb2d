"""An owner's faults, tests and add-ons, through edits, refits, rollbacks and upgrades."""

from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from pathlib import Path

import pytest

from garage.diagnosis import files, words
from garage.diagnosis.files.toml_writer import to_toml
from garage.diagnosis.inference import compute_suspects
from garage.diagnosis.steps import Job, Observe, Repair, UnlistedRepair, get_variable_name
from garage.diagnosis.vehicle import Vehicle
from garage.errors import InputError
from garage.shop import cases, model_versions, refit, settings, statistics
from garage.shop.additions import entries, model_files, overview, upgrades
from garage.shop.additions.schemas import NewFault, NewTest
from garage.shop.pricing import PriceChanges
from garage.shop.refit.worker import run_refit
from tests.shop.lamp import DARK, LIT, NEW_BULB, cure, start

LAMP_FILE = Path(__file__).with_name("lamp.toml")
ADD_ON = """
extends = "classic"
[faults.{name}]
prior = 0.01
effects."Car Starts" = {{ False = 0.9 }}
repair.minutes = 5
"""


def add_wire(shop, fault_id=None, **fields):
    defaults = {"name": "Wire", "complaints": ["dark"], "repair_minutes": 20}
    return entries.save_fault(shop, "lamp", NewFault(**defaults | fields), fault_id)


def get_model(shop, name="lamp"):
    return model_versions.get_live_version(shop, name).model


def get_prior(shop, fault):
    return get_model(shop).network[fault].probabilities[-1]


def get_additions(shop, name="lamp"):
    return overview.get_additions(shop, model_versions.get_live_version(shop, name))


def compute_probability(shop, fault, *steps, **vehicle):
    job = Job(steps=(DARK, *steps), vehicle=Vehicle(**vehicle))
    suspects = compute_suspects(get_model(shop), job)
    return next((suspect.probability for suspect in suspects if suspect.variable == fault), 0)


def add_file(shop, directory, stem, text, model="classic"):
    (path := directory / f"{stem}.toml").write_text(text)
    return model_files.add_source(shop, model, path)


def test_a_fault_has_its_share_of_the_complaint_and_its_test_proves_it(shop):
    add_wire(shop, confirmation={"procedure": "Look."})
    # The lamp is dark on 31.6% of cars, and an occasional fault adds a tenth as many.
    prior = 0.1 * 0.316 / 0.9
    expected = prior * (1 - 0.1 * 0.684) / (1 - 0.684 * (1 - 0.9 * prior))
    assert compute_probability(shop, "Wire") == pytest.approx(expected)
    assert compute_probability(shop, "Wire", Observe(observe="Wire check", state="Abnormal")) > 0.99
    assert get_model(shop).get_confirming_tests("Wire") == ("Wire check",)


@pytest.mark.parametrize(
    ("vehicle", "expected"),
    [
        ({"make": "Volkswagen", "model": "Golf GTI", "engine": "2.0L TSI", "year": 2012}, True),
        ({}, True),
        ({"make": "Ford"}, False),
        ({"model": "Golfer"}, False),
        ({"engine": "1.4"}, False),
        ({"year": 2011}, False),
    ],
)
def test_a_fault_applies_to_its_vehicles_and_to_unstated_ones(shop, vehicle, expected):
    add_wire(shop, vehicles={"make": "VW", "model": "golf", "engine": "2.0", "first_year": 2012})
    assert (compute_probability(shop, "Wire", **vehicle) > 0) == expected


@pytest.mark.parametrize("name", ["A/C relay (rear) <b> ~ - & +", "Fuse = 10 A"])
def test_a_name_with_model_syntax_stays_text(shop, name):
    add_wire(shop, name=name, confirmation={"procedure": "Look."})
    model = get_model(shop)
    assert model.network[f"{name} check"].parents == (name,)
    assert [item.label for item in words.understand(model, "it stays dark").understood]


def test_a_job_line_finds_the_owners_fault(shop):
    add_wire(shop, name="Earth strap")
    assert words.classify_job_line(get_model(shop), "Replace earth strap").faults == (
        "Earth strap",
    )


def test_a_fault_sets_listed_and_new_codes(shop):
    add_wire(shop, codes=["p0562", "B1234"])
    assert set(get_model(shop).children["Wire"]) == {"Dark", "Supply circuit", "Code B1234"}


def test_earlier_cases_of_an_unlisted_cause_count_for_its_fault(shop):
    for _ in range(12):
        case = start(shop, UnlistedRepair(unlisted_repair="Solder it"), LIT)
        cases.close_case(shop, case.id, cases.Closing(unlisted_cause="Chewed  wire!"))
    assert len(get_additions(shop).unlisted_causes) == 1
    add_wire(shop, unlisted_causes=["chewed wire"])
    assert get_additions(shop).unlisted_causes == ()
    before = compute_probability(shop, "Wire")
    run_refit(shop, "lamp", force=True, prior_strength=10)
    assert refit.get_support(shop, "lamp")["Wire"] == 12
    assert compute_probability(shop, "Wire") > 2 * before


def test_an_addition_keeps_the_learned_values_and_one_rollback_undoes_it(shop):
    for _ in range(8):
        cure(shop)
    learned_version = run_refit(shop, "lamp", force=True, prior_strength=10).version
    learned = get_prior(shop, "Bulb")
    add_wire(shop)
    assert get_prior(shop, "Bulb") == pytest.approx(learned) != pytest.approx(0.2)
    assert model_versions.get_base_version(shop, "lamp").model.network["Bulb"].parameters[1] == 0.2
    assert refit.get_support(shop, "lamp")["Bulb"] == 8
    assert model_versions.roll_back(shop, "lamp").number == learned_version
    additions = get_additions(shop)
    assert additions.faults == ()
    assert "lacks “Wire”" in additions.notices[0]


def test_cases_prices_and_learned_rates_follow_a_rename(shop):
    fault = add_wire(shop, confirmation={"procedure": "Look."})
    settings.change_overrides(shop, "lamp", PriceChanges(parts_cost={"Wire": 7}))
    proof = Observe(observe="Wire check", state="Abnormal")
    earlier = cure(shop, proof, Repair(repair="Wire"))
    open_case = start(shop, proof, overrides={"repair_minutes": {"Wire": 44}})
    run_refit(shop, "lamp", force=True, prior_strength=2)
    learned = get_prior(shop, "Wire")

    add_wire(shop, fault.id, name="Harness", confirmation={"procedure": "Look."})
    assert get_prior(shop, "Harness") == pytest.approx(learned)
    assert settings.get_overrides(shop, "lamp").parts_cost == {"Harness": 7}
    advice = cases.get_case_advice(shop, cases.get_case(shop, open_case.id)).advice
    assert (advice.next[0].variable, advice.next[0].cost) == ("Harness", 2 * (44 + 1) + 7)
    cases.append_steps(shop, open_case.id, [Repair(repair="Wire"), LIT])
    closed = cases.close_case(shop, open_case.id, cases.Closing())
    assert closed.causes == ("Harness",)
    assert (90, 7) in [(charge.labor, charge.parts) for charge in closed.bill]
    assert run_refit(shop, "lamp", force=True).report.support["Harness"] == 2
    [commonest] = statistics.compute_statistics(shop).commonest_faults
    assert (commonest.variable, commonest.cases) == ("Harness", 2)
    assert cases.build_write_up(shop, cases.get_case(shop, closed.id)).cause.startswith("Harness")
    comeback = start(shop, comeback_of=earlier.id)
    assert "Harness" in map(get_variable_name, comeback.steps)

    model_versions.roll_back(shop, "lamp", 2)
    assert settings.get_overrides(shop, "lamp").parts_cost == {"Wire": 7}


def test_an_edited_price_replaces_the_override_that_would_hide_it(shop):
    fault = add_wire(shop)
    changes = PriceChanges(parts_cost={"Wire": 7}, repair_minutes={"Wire": 3})
    settings.change_overrides(shop, "lamp", changes)
    add_wire(shop, fault.id, parts_cost=9)
    live = model_versions.get_live_version(shop, "lamp")
    assert live.prices.get_parts_cost(live.model, "Wire") == 9
    assert live.prices.get_repair_minutes(live.model, "Wire") == 3


def test_a_case_outlives_the_removal_of_its_fault(shop):
    fault = add_wire(shop)
    test = NewTest(name="Wiggle", procedure="Wiggle it.", faults=["Wire", "Switch"])
    entries.save_test(shop, "lamp", test)
    case = start(shop, Repair(repair="Wire"), DARK)
    entries.remove_fault(shop, "lamp", fault.id)
    assert get_model(shop).network["Wiggle"].parents == ("Switch",)
    assert "“Wiggle” names the fault “Wire”" in get_additions(shop).notices[0]
    cases.append_steps(shop, case.id, [NEW_BULB, LIT])
    assert cases.close_case(shop, case.id, cases.Closing()).causes == ("Bulb",)


def test_concurrent_and_repeated_additions_are_each_stored_once(shop):
    with ThreadPoolExecutor(4) as pool:
        list(pool.map(lambda name: add_wire(shop, name=name), ["Wire", "Plug", "Fuse", "Wire"]))
    assert sorted(fault.name for fault in get_additions(shop).faults) == ["Fuse", "Plug", "Wire"]
    assert model_versions.get_live_version(shop, "lamp").number == 4


def test_a_whole_model_is_added_underneath_the_owners_faults(shop, tmp_path):
    add_wire(shop)
    add_file(shop, tmp_path, "lamp", LAMP_FILE.read_text().replace("0.05", "0.25"), "lamp")
    assert get_prior(shop, "Switch") == 0.25
    assert "Wire" in get_model(shop).faults


def test_add_ons_accumulate_and_are_replaced_by_file_name(shop, tmp_path):
    for stem, name in (("first", "Mouse"), ("second", "Rat"), ("second", "Rat")):
        assert add_file(shop, tmp_path, stem, ADD_ON.format(name=name)) == []
    assert model_versions.get_live_version(shop, "classic").number == 3
    [notice] = add_file(shop, tmp_path, "first", ADD_ON.format(name="Marten"))
    assert "“Mouse” of the earlier “first” is removed" in notice
    assert get_model(shop, "classic").faults[-2:] == ("Marten", "Rat")
    model_files.remove_add_on(shop, "classic", "FIRST")
    assert "Marten" not in get_model(shop, "classic").faults


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        (ADD_ON.format(name='"spark plugs"'), "already used by 'Spark Plugs'"),
        (ADD_ON.format(name="Rat").replace("Car Starts", "Car Stars"), "ours.toml: .*'Car Stars'"),
    ],
)
def test_an_invalid_add_on_changes_nothing(shop, tmp_path, text, expected):
    with pytest.raises(InputError, match=expected):
        add_file(shop, tmp_path, "ours", text)
    assert model_versions.get_live_version(shop, "classic").number == 1


def test_each_release_goes_underneath_the_additions_of_every_model_built_on_it(shop, tmp_path):
    for model in ("classic", "fleet"):
        add_file(shop, tmp_path, "ours", ADD_ON.format(name="Rat"), model)
    fault = NewFault(name="Mouse", complaints=["Car Starts"], repair_minutes=5)
    entries.save_fault(shop, "classic", fault)
    for name in ("Marten", "Rat"):
        (path := tmp_path / "classic.toml").write_text(ADD_ON.format(name=name))
        upgrades.install_shipped_model(shop, "classic", files.to_json(files.load(path)))
        assert {name, "Rat", "Mouse"} <= set(get_model(shop, "classic").faults)
        assert {name, "Rat"} <= set(get_model(shop, "fleet").faults)
    assert "your “Rat” is merged" in get_additions(shop, "fleet").notices[0]
    assert "merged" in add_file(shop, tmp_path, "ours", ADD_ON.format(name="Rat"))[0]


def test_a_table_that_gains_a_cause_keeps_its_learned_rows(shop):
    parent = model_versions.get_live_version(shop, "classic")
    table = parent.model.network["Car Starts"]
    rows = table.parameters.reshape(-1, 2) * [1, 3]
    learned = table.with_parameters((rows / rows.sum(axis=1, keepdims=True)).ravel())
    refitted = replace(parent.model, network=parent.model.network.replace_variables([learned]))
    with shop.write() as session:
        model_versions.add_refit(session, parent, files.to_json(refitted), "")
    fault = NewFault(name="Mouse", complaints=["Car Starts"], repair_minutes=5)
    entries.save_fault(shop, "classic", fault)
    extended = get_model(shop, "classic").network["Car Starts"].probabilities
    assert extended[..., 0, :] == pytest.approx(learned.probabilities)


def test_an_export_with_additions_is_added_back_as_the_same_model(shop, tmp_path):
    add_wire(shop, confirmation={"procedure": "Look."}, vehicles={"make": "VW"}, codes=["B1234"])
    exported = get_model(shop)
    add_file(shop, tmp_path, "export", to_toml(exported), "copy")
    copy = get_model(shop, "copy")
    assert (copy.entries, copy.settings) == (exported.entries, exported.settings)
    for variable in exported.network.variables:
        assert copy.network[variable.name].parameters == pytest.approx(variable.parameters)
