"""Sliders, Accept and Reject, and an item's own buttons, on a phone."""

import json

import pytest
from playwright.sync_api import expect

from tests.browser.test_accessibility import audit
from tests.bundles import make_advisers_bundle

CONFIG = """
questionnaires = []
[study]
comprehension = false
[trials]
answer = "{answer}"
count = 2
practice = 0
feedback = true
attention_checks = 1
[[conditions]]
name = "a"
display = "top_k"
k = 1
{more}
"""


@pytest.fixture
def start(load, new_person, tmp_path):
    def reach_trials(answer, options, more=""):
        bundle = make_advisers_bundle(tmp_path / "bundle", ("picture",), 8, options, count=4)
        study = load(CONFIG.format(answer=answer, more=more), bundle)
        person = new_person(375, 667, has_touch=True, is_mobile=True)
        person.reach_trials(study.previews, "a")
        return person, study

    return reach_trials


def given(row, column):
    return [share for share in json.loads(row[column]) if share]


def test_one_slider_starts_unset_and_takes_a_tap_where_its_thumb_would_rest(start):
    person, study = start("probabilities", 2, "first_answer = true")
    slider = person.page.get_by_role("slider")
    expect(slider).to_have_attribute("aria-valuetext", "Not set")
    person.press("Submit")
    expect(person.page.locator("#status")).to_have_text("Move a slider first.")
    audit(person)
    slider.tap()
    person.submit()
    expect(person.button("Keep first answer")).to_be_enabled()
    expect(slider).to_have_attribute("aria-valuetext", "Not set")
    person.press("Keep first answer")
    slider.press("PageUp")
    with person.page.expect_response("**/api/answers/"):
        slider.press("Enter")
    expect(person.page.locator("#status")).to_contain_text("You gave it")
    (row,) = study.export()["responses"]
    assert given(row, "first_probabilities") == [0.5, 0.5]
    assert given(row, "probabilities") == [0.4, 0.6]


@pytest.mark.slow
def test_shares_add_up_and_the_latest_wishes_hold(start):
    person, study = start("probabilities", 4)
    sliders, percents = person.page.get_by_role("slider"), person.page.locator(".percent")
    box, touch = sliders.first.bounding_box(), person.page.context.new_cdp_session(person.page)
    for step, kind in enumerate(["touchStart", *["touchMove"] * 6, "touchEnd"]):
        scrolling = [{"x": box["x"] + 30, "y": box["y"] + 14 - 10 * step}] * (kind != "touchEnd")
        touch.send("Input.dispatchTouchEvent", {"type": kind, "touchPoints": scrolling})
    expect(percents).to_have_text(["–"] * 4)
    sliders.nth(0).fill("50")
    expect(percents).to_have_text(["50%", "17%", "16%", "17%"])
    sliders.nth(0).fill("40")
    expect(percents).to_have_text(["40%", "20%", "20%", "20%"])
    sliders.nth(1).press("End")
    expect(percents).to_have_text(["0%", "100%", "0%", "0%"])
    sliders.nth(1).fill("35")
    sliders.nth(2).fill("15")
    audit(person)
    person.submit()
    person.press("Continue")
    asked = person.page.locator(".request strong").inner_text()
    person.await_trial()
    person.page.get_by_role("slider", name=asked, exact=True).press("End")
    person.submit()
    files = study.export()
    assert given(files["responses"][0], "probabilities") == [0.4, 0.35, 0.15, 0.1]
    assert "attention" not in files["participants"][0]["flags"]


@pytest.mark.slow
def test_a_label_is_rejected_and_accepted_around_an_attention_check(start):
    person, study = start("verify", 0)
    audit(person)
    person.page.keyboard.press("2")
    person.submit()
    expect(person.page.locator("#status")).to_contain_text("correct label")
    person.press("Continue")
    asked = person.page.locator(".request strong").inner_text()
    person.press(asked)
    person.submit()
    person.await_trial(2)
    person.press("Accept")
    person.submit()
    files = study.export()
    assert [row["accepted"] for row in files["responses"]] == ["0", "1"]
    assert "attention" not in files["participants"][0]["flags"]


@pytest.mark.slow
def test_only_an_item_s_options_have_buttons(start):
    person, study = start("buttons", 3)
    expect(person.choices()).to_have_count(3)
    third = person.choices().nth(2).locator(".name").inner_text()
    person.page.keyboard.press("3")
    person.submit()
    assert study.column("responses", "chosen_name") == [third]


@pytest.mark.slow
def test_advice_that_limits_the_answer_drops_an_earlier_choice_outside_it(start):
    person, _ = start("buttons", 3, 'limit_answers = true\nreveal = "request"')
    person.page.keyboard.press("1")
    chosen = person.choices().first.locator(".name").inner_text()
    person.page.locator("#predictions-body button").click()
    expect(person.choices()).to_have_count(1)
    expect(person.choices()).not_to_contain_text(chosen)
    person.press("Submit")
    expect(person.page.locator("#status")).to_have_text("Choose one of the AI’s labels.")


@pytest.mark.slow
def test_a_search_finds_only_an_item_s_options(load, new_person, tmp_path):
    bundle = make_advisers_bundle(tmp_path / "bundle", ("picture",), 8, 3, count=4)
    study, person = load(CONFIG.format(answer="search", more=""), bundle), new_person()
    person.reach_trials(study.previews, "a")
    status = person.page.locator("#status")
    options = status.inner_text().removeprefix("Choose among: ").split(", ")
    other = next(name for n in range(8) if (name := bundle.tree.leaf(n).name) not in options)
    person.field.fill(other)
    expect(status).to_contain_text("can’t be chosen")
    person.press("Submit")
    person.search(other)
    expect(person.node(other)).to_have_attribute("aria-disabled", "true")
    person.page.keyboard.press("Escape")
    person.pick_from_dropdown(options[2], options[2])
    person.submit()
    assert study.column("responses", "chosen_name") == [options[2]]
