import pytest

from garage.bayes import TooWide
from garage.diagnosis.steps import Observe, Scan, Skip, get_effective_steps
from garage.shop import cases
from garage.shop.additions.notes import save_note
from garage.shop.additions.schemas import NewNote
from garage.shop.cases import advice
from tests.shop.lamp import BULB_BAD, DARK, FINE, LIT, LOW, NEW_BATTERY, NEW_BULB, start


def list_steps(shop, case_id=1):
    return list(get_effective_steps(cases.get_case(shop, case_id).steps).values())


def open_card(visitor, name, action="test"):
    return visitor.open(f"/cases/1/do?action={action}&name={name}")


def test_the_card_says_what_how_how_long_and_why(shop, technician):
    start(shop)
    message = open_card(technician, "Bulb").within(".next")
    for part in ("Look at the filament", "Tool Magnifier", "5 min · $10", "Why", "Can't do it"):
        assert part in message


def test_a_repair_shows_the_evidence_for_it(shop, technician):
    start(shop, LOW)
    message = technician.open("/cases/1").within(".next")
    assert "Replace the battery" in message
    assert "Evidence Voltage: Low" in message


def test_alternatives_show_what_each_adds_to_the_bill(shop, technician):
    best, second, *_ = cases.get_case_advice(shop, start(shop)).advice.next
    more = second.expected_total_cost - best.expected_total_cost
    first_row = technician.open("/cases/1").page.html.select_one("[aria-labelledby=instead] a")
    assert second.label in first_row.text
    assert f"+${more:.0f}" in first_row.text


def test_suspects_show_what_the_last_step_changed_and_why(shop, technician):
    start(shop)
    open_card(technician, "Voltage").press("Low")
    # A flat battery had 0.1 of the 0.316 of cars that stay dark.
    assert "Battery ▲ up 68 100.0%" in technician.within(".suspect")
    assert "For Voltage: Low" in technician.within(".reasons")


@pytest.mark.parametrize(("typed", "kept"), [("11,4", "11,4 V"), ("11400 mV", "11400 mV")])
def test_a_reading_is_kept_as_typed_and_given_its_result(shop, technician, typed, kept):
    start(shop)
    open_card(technician, "Voltage").press("Save", {"Voltage, V": typed, "Minutes it took": "9"})
    assert list_steps(shop)[1] == Observe(observe="Voltage", state="Low", reading=kept, minutes=9)


def test_a_tapped_result_outranks_the_thresholds_and_keeps_the_reading(shop, technician):
    start(shop)
    open_card(technician, "Voltage").press("Fine", {"Voltage, V": "11.9"})
    assert list_steps(shop)[1] == Observe(observe="Voltage", state="Fine", reading="11.9 V")


@pytest.mark.parametrize("typed", ["", "121", "3 bar"])
def test_a_blank_or_impossible_reading_never_counts_as_a_pass(shop, technician, typed):
    start(shop)
    open_card(technician, "Voltage").press("Save", {"Voltage, V": typed})
    assert (technician.status, technician.value_of("Voltage, V")) == (422, typed)
    assert list_steps(shop) == [DARK]


def test_findings_that_clash_are_named_and_not_saved(shop, technician):
    start(shop, FINE)
    open_card(technician, "Battery", "repair").press("Done").press("Gone")
    assert "cannot hold together" in technician.within("[role=alert]")
    assert list_steps(shop) == [DARK, FINE, NEW_BATTERY]


def test_a_case_that_cannot_be_advised_still_offers_undo(shop, technician, monkeypatch):
    def refuse(*_):
        raise TooWide("These findings are too many.")

    start(shop, LOW)
    monkeypatch.setattr(advice, "get_cached_advice", refuse)
    assert "too many" in technician.open("/cases/1").within("[role=alert]")
    technician.press("Undo Voltage")
    assert list_steps(shop) == [DARK]


def test_a_step_off_the_plan_is_priced_with_its_teardown_paid_once(shop, technician):
    start(shop, LOW, Skip(skip="Switch", action="repair"))
    assert "1 h 1 min · $182" in open_card(technician, "Switch", "repair").within(".cost")
    open_card(technician, "Switch").press("Good")
    assert "31 min · $122" in open_card(technician, "Switch", "repair").within(".cost")


def test_a_scan_needs_codes_or_the_word_that_there_were_none(shop, technician):
    start(shop)
    assert open_card(technician, "Code scan").press("Save the codes").status == 422
    technician.press("No codes")
    assert list_steps(shop)[1] == Scan(codes=())


def test_a_skipped_step_is_planned_round(shop, technician):
    start(shop)
    advised = technician.open("/cases/1").within("#next")
    assert technician.press("Can't do it").within("#next") != advised
    assert technician.press("Undo the last step").within("#next") == advised


def test_undo_and_redo_are_one_tap_each(shop, technician):
    start(shop, LOW, BULB_BAD)
    technician.open("/cases/1").press("Undo Voltage: Low")
    assert list_steps(shop) == [DARK, BULB_BAD]
    technician.press("Redo Voltage: Low")
    assert list_steps(shop) == [DARK, LOW, BULB_BAD]


def test_a_correction_is_one_tap_and_stays_before_a_later_repair(shop, technician):
    start(shop, LOW, NEW_BULB)
    technician.open("/cases/1").press("Make it Fine")
    assert list_steps(shop) == [DARK, FINE, NEW_BULB]


def test_an_intermittent_case_asks_whether_the_car_was_playing_up(shop, technician):
    start(shop, intermittent=True)
    open_card(technician, "Voltage").press("Fine", {"No": True})
    assert list_steps(shop)[1].complaint_present is False
    assert "while the car behaved" in technician.within(".steps")
    assert "Battery 0.0%" not in technician.within(".suspect")


@pytest.mark.parametrize("typed", ["filament", "BULB", "bullb"])
def test_any_other_step_is_found_by_search(shop, technician, typed):
    start(shop)
    technician.open("/cases/1").press("Search", {"Add any other": typed})
    technician.follow("Look at the filament").press("Faulty")
    assert list_steps(shop) == [DARK, BULB_BAD]


def test_codes_added_later_join_those_read_before(shop, technician):
    start(shop, Scan(codes=("P1999",)))
    technician.open("/cases/1/add?q=p0562").press("Add to the case")
    assert list_steps(shop)[-1].codes == ("P1999", "P0562")


def test_the_time_warning_names_a_figure_and_one_tap_grants_it_once(shop, technician):
    ask = cases.get_case_advice(
        shop, start(shop, LOW, authorized_minutes=10)
    ).authorization.ask_minutes
    warned = technician.open("/cases/1").page
    assert "6 min of 10 min authorized 4 min left" in technician.within(".time")
    assert f"more: ${2 * ask:.0f} in labor" in technician.within(".notice")
    technician.press("They agreed").press("They agreed", page=warned)
    assert cases.get_case(shop, 1).authorized_minutes == 10 + ask
    assert "would pass" not in technician.text


def test_a_case_can_have_its_own_price(shop, technician):
    start(shop)
    technician.open("/cases/1").follow("Times and prices")
    technician.press("Save the changes", {"Parts : Replace the bulb": "55,50"})
    # Ten minutes and a one-minute re-check, at 120 an hour.
    assert "$77.50" in open_card(technician, "Bulb", "repair").within(".cost")


def test_two_people_editing_the_details_keep_both_changes(shop, owner, technician):
    start(shop, vehicle={"plate": "AB 123"})
    owner.open("/cases/1/details")
    technician.open("/cases/1/details").press("Save", {"Notes": "Cover is off", "Make": "Saab"})
    owner.press("Save", {"Order number": "A-17"})
    case = cases.get_case(shop, 1)
    assert (case.note, case.vehicle.make, case.order_number) == ("Cover is off", "Saab", "A-17")
    assert "Cover is off" in owner.press("Take it over").text
    assert cases.get_case(shop, 1).technician == "Owner 1"


def test_closing_fills_in_the_cause_and_writes_the_job_up(shop, technician):
    start(shop, BULB_BAD, NEW_BULB, LIT)
    form = technician.open("/cases/1").follow("Close the case").page
    assert (technician.value_of("Cured"), technician.value_of("Bulb")) == (True, True)
    technician.press("Close and write").press("Close and write", page=form)
    assert technician.status == 200
    totals = "Subtotal 16 $32.00 $40.00 Total, labor and parts $72.00"
    for part in ("Cause Bulb.", "Correction Replace the bulb.", "Bulb Faulty", totals):
        assert part in technician.within(".write-up")


@pytest.mark.parametrize(
    ("label", "outcome"),
    [("Declined", "declined"), ("Could not", "not_reproduced"), ("Escalated", "escalated")],
)
def test_a_case_closed_without_a_cure_confirms_no_cause(shop, technician, label, outcome):
    start(shop, NEW_BULB)
    technician.open("/cases/1/close").press("Close and write", {label: True})
    assert (cases.get_case(shop, 1).outcome, cases.get_case(shop, 1).causes) == (outcome, ())


def test_a_tap_on_a_case_closed_meanwhile_says_so_and_it_can_be_reopened(shop, technician):
    start(shop)
    open_card(technician, "Bulb")
    cases.close_case(shop, 1, cases.Closing(outcome="declined"))
    assert technician.press("Faulty").status == 409
    assert "is closed" in technician.within("[role=alert]")
    assert technician.press("Reopen").within("#next")


def test_the_board_lists_open_cases_and_searches_all_in_pages(shop, technician):
    for number in range(27):
        start(shop, order_number=f"A-{number}", technician="Technician 1", vehicle={"make": "Saab"})
    start(shop, LOW, vehicle={"plate": "XY 987"})
    first_row = technician.open("/").within("a.board-line")
    assert "The lamp stays dark Nobody assigned Battery 100% 6 min" in first_row
    technician.press("Search", {"Search the cases": "saab"})
    assert len(technician.page.html.select("a.board-line")) == 25
    assert len(technician.follow("Older").page.html.select("a.board-line")) == 2
    assert "Case 28" in technician.press("Search", {"Search the cases": "xy987"}).text


def test_a_repair_and_a_cause_that_the_model_lacks_close_the_case(shop, technician):
    start(shop)
    technician.open("/cases/1").follow("Repair not listed")
    technician.press("Save the repair", {"What was done": "Solder the wire", "Minutes": "29"})
    technician.press("Gone").follow("Close the case")
    assert technician.value_of("A cause that is not") == "Solder the wire"
    technician.press("Close and write", {"A cause that is not": "Chewed wire"})
    assert "Cause Chewed wire. Correction Solder the wire." in technician.text
    assert "Chewed wire" in technician.open("/?status=closed").text
    assert "Cured by: Solder the wire" in technician.open(f"/cases/{start(shop).id}").text


def test_a_finding_from_the_description_is_marked_until_confirmed(shop, technician):
    start(shop, LOW.model_copy(update={"from_text": True}))
    assert "not confirmed" in technician.open("/cases/1").within(".steps")
    assert "not confirmed" not in technician.press("Confirm Voltage").within(".steps")
    assert "Voltage Low" in technician.follow("Write-up").text


def test_only_the_matching_shop_notes_are_shown(shop, technician):
    for title, code in ("Check the earth", "P0562"), ("Misfires", "P0300"):
        save_note(shop, "lamp", NewNote(title=title, text="Under the <seat>.", codes=[code]))
    start(shop, codes=["P0562"])
    expected = "Shop note: Check the earth Under the <seat>."
    assert technician.open("/cases/1").within(".shop-note") == expected


def test_search_lists_the_steps_for_the_leading_suspects_first(shop, technician):
    start(shop, LOW)
    technician.open("/cases/1/add?q=replace")
    assert technician.within(".rows").startswith("Replace the battery")
