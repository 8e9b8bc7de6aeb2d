import pytest
from playwright.sync_api import expect

from garage.diagnosis.steps import Repair, get_effective_steps
from garage.shop import cases, settings
from tests.shop.lamp import BULB_BAD, DARK, FINE, LOW, NEW_BATTERY, NEW_BULB, cure, start

FOCUSED_TEXT = "(document.activeElement.labels?.[0] ?? document.activeElement).innerText"

expect.set_options(timeout=60_000)


def list_steps(shop):
    return list(get_effective_steps(cases.get_case(shop, 1).steps).values())


def press_button(page, name):
    with page.expect_navigation():
        page.get_by_role("button", name=name).first.click()


def tab_to(page, text):
    for _ in range(60):
        page.keyboard.press("Tab")
        if page.evaluate(FOCUSED_TEXT).strip().startswith(text):
            return
    pytest.fail(f"The keyboard never reaches {text!r}")


@pytest.mark.parametrize("scripts", [True, False])
def test_a_whole_job_from_the_customers_words_to_the_write_up(shop, tablet, scripts):
    page = tablet(java_script_enabled=scripts, has_touch=True)
    page.get_by_role("navigation").get_by_role("link", name="New case").tap()
    page.get_by_label("In the customer's words").fill("it stays dark")
    page.get_by_label("Order number").fill("A-17")
    press_button(page, "Open the case")
    press_button(page, "Confirm and open the case")

    page.get_by_label("Add any other finding").fill("voltage")
    press_button(page, "Search")
    page.get_by_role("link", name="Measure the voltage").tap()
    page.get_by_label("Voltage, V").fill("11,2")
    press_button(page, "Save")
    expect(page.locator("#next")).to_have_text("Replace the battery")
    press_button(page, "Done")
    press_button(page, "Gone")
    page.get_by_role("link", name="Close the case").tap()
    press_button(page, "Close and write it up")

    expect(page.locator(".write-up")).to_contain_text("11,2 V (Low)")
    # Six minutes to measure, fifteen to fit and one to check, and a battery at 100.
    expect(page.locator("tfoot")).to_contain_text("$144.00")
    assert cases.get_case(shop, 1).causes == ("Battery",)


@pytest.mark.slow
def test_following_the_advice_cures_a_car_with_a_worn_battery(shop, tablet):
    page = tablet()
    page.goto("/cases/new?model=car")
    page.locator("summary").get_by_text("Starting").click()
    page.get_by_label("No crank").check()
    press_button(page, "Open the case")
    page.goto("/cases/1/add?q=battery failed the load test")
    press_button(page, "Add to the case")
    for _ in range(20):
        case = cases.get_case(shop, 1)
        if Repair(repair="Battery") in case.steps:
            break
        advice_context = cases.get_case_advice(shop, case)
        best = advice_context.advice.next[0]
        expect(page.locator("#next")).to_have_text(best.label)
        likeliest = max(best.outcomes, key=lambda outcome: outcome.probability).state
        answers = f'[name=repair], [name=clean], [name=state][value="{likeliest}"]'
        with page.expect_navigation():
            page.locator(".next").locator(answers).click()
    press_button(page, "Gone")
    expect(page.locator("#next")).to_have_text("The complaint is gone")


def test_a_double_tap_on_a_slow_page_records_one_step(shop, tablet):
    start(shop, LOW)
    page = tablet()
    page.goto("/cases/1")
    page.get_by_role("button", name="Done").evaluate(
        "button => { button.click(); setTimeout(() => button.click()); }"
    )
    expect(page.locator(".next")).to_contain_text("Is the complaint gone?")
    assert list_steps(shop) == [DARK, LOW, NEW_BATTERY]


def test_the_second_half_of_a_double_tap_presses_nothing_on_the_next_page(shop, tablet):
    start(shop, LOW)
    page = tablet()
    page.goto("/cases/1")
    page.get_by_role("button", name="Done").hover()
    # With the browser's clock for animations stopped, the next page stays just arrived.
    clock = page.context.new_cdp_session(page)
    clock.send("Animation.enable")
    clock.send("Animation.setPlaybackRate", {"playbackRate": 0})
    press_button(page, "Done")
    for target in page.get_by_role("button", name="Gone"), page.get_by_role("link", name="Board"):
        box = target.first.bounding_box()
        page.mouse.click(box["x"] + 20, box["y"] + 20)
        page.wait_for_timeout(300)
        assert "/cases/1" in page.url
    assert list_steps(shop) == [DARK, LOW, NEW_BATTERY]

    clock.send("Animation.setPlaybackRate", {"playbackRate": 1})
    press_button(page, "Gone")
    expect(page.locator("#next")).to_have_text("The complaint is gone")


@pytest.mark.slow
def test_going_back_shows_the_case_as_it_is_and_repeats_nothing(shop, tablet):
    start(shop)
    page = tablet()
    page.goto("/cases/1")
    page.locator("summary").get_by_text("Bulb").click()
    page.get_by_role("link", name="Repair it").click()
    press_button(page, "Done")
    page.go_back()
    expect(page.get_by_text("This repair is on the case already")).to_be_visible()
    press_button(page, "Done")
    page.go_back()
    page.go_back()
    expect(page.locator(".steps")).to_contain_text("Replace the bulb")
    page.reload()
    assert list_steps(shop) == [DARK, NEW_BULB]


@pytest.mark.slow
def test_two_people_on_one_case_neither_double_nor_lose_a_step(shop, tablet):
    start(shop, BULB_BAD)
    first, second = tablet(), tablet("Owner 1")
    for page in (first, second):
        page.goto("/cases/1")
    press_button(first, "Done")
    second.evaluate("document.dispatchEvent(new Event('visibilitychange'))")
    expect(second.get_by_text("Someone else has changed this case")).to_be_visible()
    press_button(second, "Done")

    second.goto("/cases/1/do?name=Voltage")
    press_button(first, "Still there")
    press_button(second, "Fine")
    assert list_steps(shop) == [DARK, BULB_BAD, NEW_BULB, DARK, FINE]


@pytest.mark.slow
def test_a_job_can_be_worked_by_keyboard_alone(shop, tablet):
    page = tablet()
    page.goto("/cases/new")
    tab_to(page, "The lamp stays dark")
    page.keyboard.press("Space")
    for control in ("Open the case", "Measure the voltage", "Low", "Done", "Gone", "Close the"):
        tab_to(page, control)
        assert page.evaluate("getComputedStyle(document.activeElement).outlineStyle") == "solid"
        with page.expect_navigation():
            page.keyboard.press("Enter")
    expect(page.get_by_label("Battery Replace the battery")).to_be_checked()


@pytest.mark.slow
def test_enter_in_the_minutes_field_chooses_no_result(shop, tablet):
    start(shop)
    page = tablet()
    page.goto("/cases/1/do?name=Bulb")
    page.get_by_text("Other time").click()
    page.get_by_label("Minutes it took").fill("7")
    page.keyboard.press("Enter")
    press_button(page, "Faulty")
    assert list_steps(shop) == [DARK, BULB_BAD.model_copy(update={"minutes": 7})]


@pytest.mark.slow
def test_the_write_up_is_copied_as_plain_text_and_prints_without_the_buttons(shop, tablet):
    case = cure(shop)
    page = tablet(permissions=["clipboard-read"])
    page.goto("/cases/1")
    page.get_by_role("button", name="Copy the text").click()
    assert page.evaluate("navigator.clipboard.readText()") == cases.build_write_up(shop, case).text
    page.emulate_media(media="print")
    expect(page.get_by_role("button")).to_have_count(0)
    expect(page.get_by_text("Correction", exact=True)).to_be_visible()


@pytest.mark.slow
def test_dark_follows_the_device_unless_light_is_chosen(tablet):
    page = tablet(color_scheme="dark")
    page.goto("/account")
    expect(page.locator("html")).to_have_css("color-scheme", "dark")
    press_button(page, "Light")
    expect(page.locator("html")).to_have_css("color-scheme", "light")


@pytest.mark.parametrize(
    ("tab", "path"), [("Tools", "/settings/tools"), ("classic", "/settings/prices/classic")]
)
def test_without_javascript_a_tab_saves_the_edited_prices(shop, tablet, tab, path):
    page = tablet("Owner 1", java_script_enabled=False)
    page.goto("/settings/prices")
    page.locator("[name='parts_cost:Bulb']").fill("41")
    page.keyboard.press("Enter")
    expect(page.get_by_text("The times and prices are saved.")).to_be_visible()
    page.locator("[name='repair_minutes:Bulb']").fill("25")
    page.locator(".tabs").get_by_text(tab).click()
    page.wait_for_url(path)
    overrides = settings.get_overrides(shop, "lamp")
    assert (overrides.parts_cost, overrides.repair_minutes) == ({"Bulb": 41}, {"Bulb": 25})
