"""Answering by buttons, for pictures and texts, on phones and in small windows."""

import json
from itertools import pairwise

import pytest
from playwright.sync_api import expect

from tests.browser.test_accessibility import audit
from tests.browser.test_layout import OVERFLOWING

BUTTONS = '[trials]\nanswer = "buttons"\ncount = 4\n'
TOP_2 = '[[conditions]]\nname = "a"\ndisplay = "top_k"\nk = 2\n'
LENIENT = (
    TOP_2.replace('"a"', '"lenient"') + "limit_answers = true\nother_button = true\n"
) + '[[conditions]]\nname = "alone"\ndisplay = "none"\n'
PICTURES = BUTTONS + TOP_2 + LENIENT
TEXTS = f"{BUTTONS}confidence = true\n{TOP_2}note = true\nfirst_answer = true\n"
PHONE = {"is_mobile": True, "has_touch": True}


def test_a_label_is_chosen_by_its_button_its_key_or_a_prediction(person, load, few_bundle):
    study, keyboard = load(PICTURES, few_bundle), person.page.keyboard
    person.reach_trials(study.previews, "a")
    keyboard.press("Enter")
    expect(person.page.locator("#status")).to_have_text("Choose a label first.")
    person.choices().nth(0).click()
    person.choices().nth(2).dblclick()
    person.button("Submit").dblclick()
    person.await_trial(2)
    keyboard.press("7")
    keyboard.press("Enter")
    person.await_trial(3)
    person.predictions().last.click()
    keyboard.press("Enter")
    person.await_trial(4)
    rows = study.export()["responses"]
    predicted = str(json.loads(rows[2]["shown_labels"])[-1])
    chosen = [(row["chosen_label"], row["found_by"]) for row in rows]
    assert chosen == [("2", "button"), ("6", "button"), (predicted, "prediction")]


def test_other_opens_the_labels_that_the_ai_does_not_show(person, load, few_bundle):
    study = load(PICTURES, few_bundle)
    person.reach_trials(study.previews, "lenient")
    expect(person.choices()).to_have_count(2)
    hidden = person.page.locator(".choice[aria-pressed][hidden]").first
    key = hidden.get_attribute("aria-keyshortcuts")
    person.page.keyboard.press(key)
    expect(person.page.locator("[aria-pressed=true]")).to_have_count(0)
    person.press("Other")
    expect(person.choices()).to_have_count(7)
    person.page.keyboard.press(key)
    person.submit()
    person.await_trial(2)
    expect(person.choices()).to_have_count(2)
    (row,) = study.export()["responses"]
    assert (int(row["chosen_label"]), row["found_by"]) == (int(key) - 1, "other")


@pytest.mark.parametrize(
    ("width", "height", "device"),
    [(360, 640, PHONE), pytest.param(683, 325, {}, marks=pytest.mark.slow)],
)
def test_the_study_fits_a_phone_and_a_zoomed_laptop(
    new_person, load, few_bundle, width, height, device
):
    study, person = load(PICTURES, few_bundle), new_person(width, height, **device)
    person.page.goto(study.previews)
    person.page.get_by_role("link", name="a", exact=True).click()
    expect(person.button("I agree, start")).to_be_enabled()
    expect(person.page.locator("main")).not_to_contain_text("laptop")
    frames = []
    for condition in ("alone", "a"):
        person.reach_trials(study.previews, condition)
        for part in (person.page.locator("#stimulus"), person.choices().last):
            expect(part).to_be_in_viewport(ratio=0.99)
        expect(person.button("Submit")).to_be_in_viewport(ratio=1)
        assert person.page.evaluate(OVERFLOWING) == 0
        frames.append(person.page.locator("#frame").bounding_box())
    assert frames[0] == frames[1]
    audit(person)


def test_a_text_and_its_note_stay_plain_text_and_copying_is_logged(person, load, text_bundle):
    study, page = load(TEXTS, text_bundle), person.page
    person.skip_to("trials-1", study.previews, "a")
    person.await_trial()
    expect(page.locator("#count")).to_have_text("Text 1 of 4")
    text, note = (page.get_by_role("region", name=name) for name in ("The text", "Note"))
    assert text.inner_text().endswith("& <b>bold</b>.\nA second line follows.")
    expect(note).to_be_hidden()
    text.select_text()
    page.keyboard.press("ControlOrMeta+c")
    for key in ("2", "Enter", "4", "Enter"):
        page.keyboard.press(key)
    expect(note).to_contain_text("The model weighed the word <i>")
    person.press("Keep first answer")
    page.get_by_role("radio", name="5").check()
    person.submit()
    person.await_events_sent()
    page.set_viewport_size({"width": 360, "height": 640})
    expect(page.locator("#count")).to_have_text("Text 2 of 4")
    person.await_trial()
    parts = (".task", "#predictions", "#choices")
    for upper, lower in pairwise(page.locator(part).bounding_box() for part in parts):
        assert 0 < lower["y"] - upper["y"] - upper["height"] < 20
    files = study.export()
    (row,) = files["responses"]
    assert (row["chosen_label"], row["first_confidence"], row["confidence"]) == ("1", "4", "5")
    assert [event["trial"] for event in files["events"] if event["kind"] == "picture_copy"] == ["1"]


@pytest.mark.parametrize("is_lenient", [True, pytest.param(False, marks=pytest.mark.slow)])
def test_a_first_answer_outside_the_set_can_be_kept_if_the_set_is_lenient(
    person, load, few_bundle, is_lenient
):
    limits = f"first_answer = true\nlimit_answers = true\nother_button = {json.dumps(is_lenient)}"
    study = load(f"[study]\ncomprehension = false\n{BUTTONS}{TOP_2}{limits}", few_bundle)
    page = person.page
    person.reach_trials(study.previews, "a")
    for number in range(1, 5):
        person.await_trial(number)
        person.choices().nth(number).click()
        person.submit()
        expect(person.predictions()).to_have_count(2)
        if page.locator(".choice[aria-pressed]").nth(number).is_hidden():
            break
        person.press("Keep first answer")
        person.submit()
    expect(person.button("Keep first answer")).to_be_visible(visible=is_lenient)
    if is_lenient:
        person.press("Keep first answer")
        expect(page.locator(".choice[aria-pressed=true]")).to_be_focused()
        with page.expect_response("**/api/answers/"):
            page.keyboard.press("Enter")
        row = study.export()["responses"][-1]
        assert (row["found_by"], row["chosen_from_display"]) == ("kept", "0")
