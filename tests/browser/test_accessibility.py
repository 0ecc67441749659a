import pytest
from axe_playwright_python.sync_playwright import Axe
from playwright.sync_api import expect

from tests.browser.conftest import CODES, RATED, SHORT

TAGS = ["wcag2a", "wcag2aa", "wcag21a", "wcag21aa", "wcag22aa", "best-practice"]


def audit(person):
    results = Axe().run(person.page, options={"runOnly": TAGS, "resultTypes": ["violations"]})
    assert results.violations_count == 0, results.generate_report()
    assert results.response["passes"]


@pytest.mark.slow
def test_axe_finds_no_violation_on_any_page(person, site, load):
    study = load(f"{SHORT}attention_checks = 1\n{CODES}")
    for address in (site.url, f"{site.url}/s/nothing/", f"{study.link}declined/", study.previews):
        person.page.goto(address)
        audit(person)
    person.page.get_by_role("link", name="raps").click()
    for page, button in (
        ("consent", "I agree, start"),
        ("instructions", "Continue"),
        ("display-1", "Start the practice"),
    ):
        person.arrive_at(page)
        audit(person)
        person.press(button)
    person.await_trial()
    audit(person)
    person.practise()
    person.arrive_at("comprehension")
    audit(person)
    person.press("Continue")
    expect(person.page.get_by_role("alert")).to_be_visible()
    audit(person)
    person.pass_comprehension()
    person.arrive_at("ready-1")
    audit(person)
    person.press("Begin")
    for number in (1, 2, None, 3, 4):
        expect(person.page.locator("#count")).to_contain_text(
            f"{number} of" if number else "Attention"
        )
        person.await_trial()
        audit(person)
        person.answer(number)
    person.finish_survey("nine")
    expect(person.page.get_by_role("alert")).to_be_visible()
    audit(person)
    person.finish_survey()
    person.arrive_at("complete")
    audit(person)
    person.page.get_by_role("link", name="Withdraw").click()
    audit(person)
    person.press("Withdraw and erase my data")
    person.arrive_at("withdrawn")
    audit(person)


@pytest.mark.slow
def test_axe_finds_no_violation_with_the_dropdown_or_the_overlay_open(person, load):
    previews = load(RATED).previews
    person.reach_practice(previews, "top1")
    audit(person)
    person.reach_practice(previews, "top10")
    person.field.fill("beetles")
    person.field.press("ArrowDown")
    audit(person)
    person.predictions().first.click()
    audit(person)
    person.reach_practice(previews, "baseline")
    audit(person)
    person.search("beetles")
    audit(person)


@pytest.mark.slow
def test_the_study_can_be_finished_without_a_mouse(person, load):
    study = load(SHORT + '[[conditions]]\nname = "top10"\ndisplay = "top_k"\nk = 10')
    page, keyboard = person.page, person.page.keyboard

    def tab_to(target):
        target.wait_for()
        for _ in range(20):
            if target.evaluate("element => element === document.activeElement"):
                return
            keyboard.press("Tab")
        raise AssertionError(f"Tab never reaches {target}")

    def keys(*names):
        for name in names:
            keyboard.press(name)

    def go_on(page_name, button):
        person.arrive_at(page_name)
        tab_to(person.button(button))
        keys("Enter")

    def by_dropdown():
        keyboard.type("ladybird")
        keys("ArrowDown", "Enter")

    def by_keyword():
        keyboard.type("ladybug")
        keys("Tab", "Enter", "ArrowLeft", "ArrowRight", "End", "Enter")

    def bottom_up():
        tab_to(person.predictions().first)
        keys("ArrowDown", "Enter", "Escape", "ArrowDown", "Enter", "Enter")
        return person.predictions().nth(2).locator(".name").text_content()

    page.goto(study.link)
    go_on("consent", "I agree, start")
    go_on("instructions", "Continue")
    go_on("display-1", "Start the practice")
    person.await_trial()
    by_dropdown()
    by_keyword()
    bottom_up()
    keys("Enter")
    person.arrive_at("comprehension")
    for group, moves in zip(
        page.get_by_role("group").filter(has=page.get_by_role("radio")).all(),
        (1, 2, 0),
        strict=True,
    ):
        tab_to(group.get_by_role("radio").first)
        keys("Space", *["ArrowDown"] * moves)
    go_on("comprehension", "Continue")
    go_on("ready-1", "Begin")
    chosen = []
    for number, search in enumerate((by_dropdown, by_keyword, bottom_up, by_dropdown), start=1):
        person.await_trial(number)
        chosen.append(search())
        keys("Enter")
    tab_to(person.amount)
    keyboard.type("2")
    go_on("survey", "Finish")
    person.arrive_at("complete")
    names = study.column("responses", "chosen_name")
    assert names == ["ladybug", "weevil", chosen[2], "ladybug"]
