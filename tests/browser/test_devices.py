"""Small windows, old browsers, and browsers that translate the page."""

import pytest
from playwright.sync_api import expect

from tests.browser.test_layout import OVERFLOWING

# Returns the texts that hold a name, in elements that a browser would translate.
TRANSLATED = """(name) => [...document.querySelectorAll("body *")]
    .filter((element) => element.translate)
    .flatMap((element) => [...element.childNodes])
    .filter((node) => node.nodeType === Node.TEXT_NODE && node.data.includes(name))
    .map((node) => node.data)"""


def test_a_small_screen_is_told_so_before_a_place_is_taken(person, study):
    person.page.set_viewport_size({"width": 390, "height": 800})
    person.page.goto(study.link)
    expect(person.page.get_by_role("alert")).to_contain_text("yours has 390 × 800")
    expect(person.button("I agree, start")).to_be_disabled()
    assert person.page.evaluate(OVERFLOWING) == 0
    assert study.export()["participants"] == []
    person.page.set_viewport_size({"width": 1280, "height": 720})
    expect(person.button("I agree, start")).to_be_enabled()


@pytest.mark.parametrize("lacks", ["a function", "modules"])
def test_an_old_browser_is_told_so_before_a_place_is_taken(person, study, lacks):
    def age(route):
        script = f"delete Array.prototype.at; {route.fetch().text()}"
        route.fulfill(body="" if lacks == "modules" else script, content_type="text/javascript")

    person.page.route("**/agree.js", age)
    person.page.goto(study.link)
    expect(person.page.get_by_role("alert")).to_contain_text("Your browser is too old")
    expect(person.page.get_by_role("alert")).to_contain_text("OLD42")
    expect(person.button("I agree, start")).to_be_disabled()
    assert person.page.evaluate(TRANSLATED, "OLD42") == []
    with person.page.expect_navigation():
        person.page.evaluate("document.forms.consent.submit()")
    assert study.export()["participants"] == []


def test_both_tasks_work_without_what_safari_15_lacks(new_person, study, counting):
    person = new_person()
    person.page.add_init_script(
        "delete AbortSignal.timeout, delete Array.prototype.toSorted,"
        "delete HTMLElement.prototype.inert"
    )
    person.consent(study.previews, "top1")
    person.reach_trials(study.previews, "top1")
    person.pick_bottom_up()
    person.submit()
    person.await_trial(2)
    person.skip_to("trials", counting().link)
    person.look_and_guess(8)
    expect(person.button("Show it again")).to_be_visible()


def test_label_names_the_pseudonym_and_the_code_are_never_translated(person, study):
    def expect_untranslated(text):
        expect(person.page.locator("body")).to_contain_text(text)
        assert person.page.evaluate(TRANSLATED, text) == []

    person.reach_trials(study.previews, "top10")
    name = person.page.locator(".prediction .name[translate=no]").first.inner_text()
    person.predictions().first.click()
    expect(person.page.locator("#overlay-title [translate=no]")).to_have_text(name)
    person.field.fill("ladybug")
    expect_untranslated("beetle")
    person.press("Search")
    expect_untranslated("ladybird")
    person.node("ladybug").click()
    expect_untranslated("ladybug")
    person.skip_to("survey", study.previews, "baseline")
    person.finish_survey()
    expect_untranslated("C0DE42")
    expect_untranslated(study.column("participants", "participant")[-1])
