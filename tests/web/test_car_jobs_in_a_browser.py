"""Whole jobs on the shipped model `car`, on a tablet."""

import pytest
from playwright.sync_api import expect

from garage.diagnosis.steps import Observe, Repair
from garage.shop import cases
from tests.scan_report import REPORT, VIN
from tests.web.test_jobs_in_a_browser import press_button

pytestmark = pytest.mark.slow


def open_car_case(shop, tablet, complaint, **fields):
    steps = [Observe(observe=complaint, state="Yes")]
    cases.open_case(shop, cases.NewCase(model="car", steps=steps, **fields))
    page = tablet()
    page.goto("/cases/1")
    return page


def test_a_misfire_job_names_and_proves_the_coil(shop, tablet):
    page = open_car_case(shop, tablet, "Misfire or rough idle", codes=["P0302"])
    page.goto("/cases/1/do?name=Coil swap")
    expect(page.get_by_label("2", exact=True)).to_be_checked()
    press_button(page, "Fail")
    expect(page.locator("#next")).to_have_text("Replace the ignition coil")
    expect(page.locator(".next .tag")).to_have_text("Proved")
    press_button(page, "Done")
    press_button(page, "Gone")
    page.get_by_role("link", name="Close", exact=True).click()
    press_button(page, "Close and write it up")
    expect(page.locator(".proof")).to_contain_text("Replace the ignition coil (cylinder 2)")
    expect(page.locator(".proof .tag")).to_have_text("Proved before the repair")


def test_an_unproved_part_needs_an_override_that_the_write_up_records(shop, tablet):
    page = open_car_case(shop, tablet, "Hum or growl with road speed")
    page.goto("/cases/1/do?action=repair&name=Wheel bearing")
    expect(page.locator(".next .notice")).to_contain_text("No test has proved this part")
    page.get_by_label("Rear left").check()
    press_button(page, "Done, without proof")
    expect(page.locator(".next .tag")).to_have_text("Road test")
    page.get_by_role("link", name="Write-up").click()
    expect(page.locator(".proof")).to_contain_text("(rear left)")
    expect(page.locator(".proof .tag")).to_have_text("Not proved before the repair")


def test_a_do_not_drive_warning_is_on_the_first_screen_and_on_paper(shop, tablet):
    page = open_car_case(shop, tablet, "Soft or sinking brake pedal")
    expect(page.locator(".do_not_drive")).to_be_in_viewport(ratio=1)
    page.get_by_role("link", name="Write-up").click()
    page.emulate_media(media="print")
    expect(page.locator(".do_not_drive")).to_be_visible()


def test_a_recheck_is_no_road_test_while_the_car_must_not_be_driven(shop, tablet):
    page = open_car_case(shop, tablet, "Overheating")
    steps = [
        Observe(observe="Gauge reached the red", state="Yes"),
        Repair(repair="Thermostat stuck closed"),
    ]
    cases.append_steps(shop, 1, steps)
    page.reload()
    expect(page.locator(".do_not_drive")).to_be_visible()
    expect(page.locator(".next .eyebrow")).to_contain_text("check the complaint")
    expect(page.locator(".next")).not_to_contain_text("Road test")


def test_a_scan_lists_its_codes_above_its_buttons(shop, tablet):
    page = open_car_case(shop, tablet, "ABS or stability light", codes=[REPORT])
    step = page.locator(".step", has_text="Code scan")
    text, buttons = (step.locator(name).bounding_box() for name in (".what", ".row"))
    assert buttons["y"] >= text["y"] + text["height"]


def test_a_case_opens_from_a_searched_complaint_and_an_uploaded_report(shop, tablet):
    page = tablet()
    page.goto("/cases/new?model=car")
    page.get_by_label("Search the complaints").fill("tire wear")
    expect(page.locator(".systems .choice:visible")).to_have_text(["Uneven tyre wear"])
    page.get_by_label("Uneven tyre wear").check()
    upload = {"name": "scan.txt", "mimeType": "text/plain", "buffer": REPORT.encode()}
    page.get_by_label("Or upload the report").set_input_files(upload)
    press_button(page, "Open the case")
    press_button(page, "Confirm and open the case")
    case = cases.get_case(shop, 1)
    assert ("Uneven tyre wear" in case.complaints.values(), case.vehicle.vin) == (True, VIN)


def test_one_tap_on_a_likely_complaint_opens_the_case(shop, tablet):
    page = tablet()
    page.goto("/cases/new?model=car")
    page.get_by_label("In the customer's words").fill("something is just off with the way it goes")
    press_button(page, "Find the complaint")
    label = page.locator(".likely [name=finding]").first.inner_text()
    press_button(page, label)
    assert list(cases.get_case(shop, 1).complaints.values()) == [label]
