"""Explanations, fields, and advice that is held back, as a participant meets them on a phone."""

import pytest
from playwright.sync_api import expect

from tests.browser.test_accessibility import audit
from tests.browser.test_buttons import PHONE
from tests.bundles import make_advisers_bundle

TRIALS = '[trials]\nanswer = "buttons"\ncount = 3\npractice = 0\n'
A = '[[conditions]]\nname = "a"\n'
TOP_1 = f'{A}display = "top_k"\nk = 1\n'


@pytest.fixture(scope="module")
def pictures(tmp_path_factory):
    return make_advisers_bundle(tmp_path_factory.mktemp("pictures") / "bundle", count=4)


@pytest.fixture(scope="module")
def texts(tmp_path_factory):
    return make_advisers_bundle(tmp_path_factory.mktemp("texts") / "bundle", ("text",), count=4)


def test_advice_on_request_brings_a_map_that_lies_on_the_picture(new_person, load, pictures):
    person = new_person(360, 740, **PHONE)
    explained = 'explanations = ["saliency", "similar", "weights", "why"]\n'
    study = load(f'{TRIALS}{TOP_1}{explained}reveal = "request"\nadviser_name = "Alex"', pictures)
    person.reach_trials(study.previews, "a")
    page, overlay = person.page, person.page.get_by_alt_text("Alex’s map")
    expect(page.get_by_role("row", name="habitat")).to_contain_text("wood & <field>")
    person.choices().nth(1).click()
    person.button("Show Alex’s advice").dblclick()
    expect(page.get_by_role("figure")).to_have_count(3)
    expect(page.get_by_role("row", name="habitat <i>")).to_contain_text("-0.25")
    audit(person)
    for width in (360, 1280):
        page.set_viewport_size({"width": width, "height": 740})
        person.wait_until(
            lambda: (
                overlay.bounding_box()
                == pytest.approx(page.locator("#stimulus").bounding_box(), abs=0.5)
            )
        )
    page.get_by_role("switch").uncheck()
    expect(overlay).to_be_hidden()
    person.submit()
    person.await_trial(2)
    expect(overlay).to_have_count(0)
    person.choices().nth(0).click()
    person.submit()
    asked, unasked = study.export()["responses"]
    assert (asked["chosen_label"], asked["advice_shown"], unasked["advice_shown"]) == (
        "1",
        "1",
        "0",
    )
    assert 0 < int(asked["advice_ms"]) < int(asked["response_ms"])


def test_submit_stays_in_view_on_a_crowded_phone_page(new_person, load, pictures):
    person = new_person(360, 640, **PHONE)
    study = load(f'{TRIALS}{TOP_1}explanations = ["saliency", "similar", "weights"]', pictures)
    person.reach_trials(study.previews, "a")
    expect(person.choices().last).not_to_be_in_viewport()
    expect(person.button("Submit")).to_be_in_viewport(ratio=1)
    person.press("Submit")
    expect(person.choices().last).to_be_in_viewport(ratio=1)
    person.choices().last.tap()
    person.submit()
    person.await_trial(2)


def test_words_are_marked_after_a_delay_in_which_submit_waits(new_person, load, texts):
    person = new_person(360, 740, **PHONE)
    study = load(f'{TRIALS}{A}display = "none"\nexplanations = ["words"]\ndelay_seconds = 2', texts)
    person.skip_to("trials-1", study.previews, "a")
    person.await_trial()
    person.page.route("**/api/advice/", lambda route: route.abort())
    text, marks = person.page.locator("#stimulus").inner_text(), person.page.locator("#item mark")
    person.choices().nth(2).click()
    person.page.keyboard.press("Enter")
    expect(person.page.locator("#submit")).to_be_disabled()
    expect(marks).to_have_count(0)
    person.page.unroute("**/api/advice/")
    expect(marks).to_have_text(["Its", "s <lo"])
    assert person.page.locator("#stimulus").inner_text() == text
    audit(person)
    person.submit()
    (row,) = study.export()["responses"]
    assert (row["chosen_label"], row["advice_shown"]) == ("2", "1")
    assert int(row["advice_ms"]) >= 1800


@pytest.mark.slow
def test_a_first_answer_stays_in_view_when_the_advice_comes(new_person, load, texts):
    person = new_person(360, 740, **PHONE)
    study = load(f'{TRIALS}{TOP_1}first_answer = true\nreveal = "request"', texts)
    person.skip_to("trials-1", study.previews, "a")
    person.await_trial()
    first = person.choices().nth(2).locator(".name").inner_text()
    person.choices().nth(2).click()
    person.submit()
    person.press("Show the AI’s advice")
    expect(person.page.locator("#status")).to_contain_text(f"shown now. First answer: {first}")
