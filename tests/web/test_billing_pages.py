from garage.diagnosis.steps import Observe, Repair
from garage.shop import cases, settings
from garage.shop.pricing import ShopSettings
from tests.shop.lamp import BULB_BAD, DARK, NEW_BULB, cure, start
from tests.web.test_case_page import list_steps, open_card


def get_total(shop):
    return cases.build_write_up(shop, cases.get_case(shop, 1)).total


def test_a_repair_is_billed_once_after_back_or_a_second_technician(shop, technician, owner):
    start(shop)
    first_page = open_card(technician, "Bulb", "repair").page
    open_card(owner, "Bulb", "repair")
    technician.press("Done", {"What the parts cost": "50"})
    technician.press("Done", {"What the parts cost": "55"}, page=first_page)
    assert owner.press("Done", {"What the parts cost": "70"}).status == 409
    assert "Technician 1 has just saved" in owner.within("[role=alert]")
    assert get_total(shop) == 22 + 55


def test_a_correction_shows_and_keeps_the_typed_time_and_price(shop, technician):
    start(shop, Repair(repair="Bulb", minutes=29, parts_cost=352.5))
    technician.open("/cases/1").follow("Correct")
    assert "$412.50" in technician.within(".cost")
    assert technician.value_of("What the parts cost") == "352.5"
    technician.press("Done", {"Minutes it took": "39"})
    assert get_total(shop) == 432.5
    technician.follow("Correct").press("Done", {"Minutes it took": ""})
    assert get_total(shop) == 22 + 352.5


def test_a_corrected_free_finding_stays_free(shop, technician):
    reported = Observe(observe="Voltage", state="11 V", minutes=0)
    start(shop, BULB_BAD.model_copy(update={"minutes": 0}), reported)
    technician.open("/cases/1").press("Make it Good")
    technician.follow("Correct Voltage").press("Save", {"Voltage, V": "13"})
    assert [step.state for step in list_steps(shop)] == ["Yes", "Good", "Fine"]
    assert get_total(shop) == 0


def test_a_closed_bill_keeps_its_currency(shop, technician):
    cure(shop)
    settings.change_settings(shop, ShopSettings(currency="€"))
    assert "Total, labor and parts $62.00" in technician.open("/cases/1").text
    assert "€" not in technician.text
    assert "This case is billed in $" in technician.press("Reopen").text


def test_a_reading_has_the_unit_that_its_card_showed(shop, technician):
    no_start = Observe(observe="Car Starts", state="False")
    case = cases.open_case(shop, cases.NewCase(model="classic", steps=[no_start]))
    model = cases.get_case_advice(shop, case).version.model
    name = next(
        name
        for name, check in model.test_specs.items()
        if check.scale and check.scale.unit in ("psi", "bar")
    )
    open_card(technician, name)
    settings.change_settings(shop, ShopSettings(units="us"))
    label = f"{model.get_label(name)}, bar"
    assert technician.press("Save", {label: "9999"}).status == 422
    technician.press("Save", {label: "3.5"})
    assert list_steps(shop)[1].reading == "3.5 bar"


def test_a_tapped_result_does_not_save_an_impossible_reading(shop, technician):
    start(shop)
    open_card(technician, "Voltage").press("Low", {"Voltage, V": "126"})
    assert (technician.status, list_steps(shop)) == (422, [DARK])


def test_the_time_warning_says_when_the_limit_is_already_passed(shop, technician):
    start(shop, Repair(repair="Bulb", minutes=40), authorized_minutes=30)
    assert "The job is already past the authorized time." in technician.open("/cases/1").text


def test_the_write_up_gives_the_odometer(shop, technician):
    cure(shop, vehicle={"distance_km": 142_000})
    assert "142,000 km" in technician.open("/cases/1").within(".write-up")


def test_the_time_warning_covers_the_step_that_the_mechanic_picks(shop, technician):
    start(shop, authorized_minutes=30)
    assert "would pass" not in technician.open("/cases/1").text
    assert "would pass" not in open_card(technician, "Bulb").text
    assert "This step would pass" in open_card(technician, "Switch").text
    assert "Record a step" in technician.press("They agreed").text
    assert "would pass" not in technician.text
    assert cases.get_case(shop, 1).authorized_minutes >= 50


def test_the_card_and_the_model_page_list_every_tool(shop, technician):
    cases.open_case(shop, cases.NewCase(model="classic"))
    assert "Tools Multimeter, Current clamp" in open_card(technician, "Alternator").text
    technician.open("/models/classic/entry?of=Alternator")
    assert "Tools Multimeter, Current clamp" in technician.text


def test_a_comeback_can_be_unmarked(shop, technician):
    start(shop, comeback_of=cure(shop).id)
    technician.open("/cases/2").press("Not a comeback")
    assert "From the earlier visit" not in technician.text
    assert not cases.get_case(shop, 1).retracted


def test_voiding_asks_first_and_can_be_reverted(shop, technician):
    start(shop, NEW_BULB)
    technician.open("/cases/1").press("Void the case")
    assert cases.get_case(shop, 1).status == "open"
    assert "Total, labor and parts $0.00" in technician.press("Void the case").text
    assert "No open cases" in technician.open("/").text
    technician.follow("Void").follow("Case 1").press("Reopen")
    assert get_total(shop) == 62
