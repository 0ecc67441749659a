"""Proposing labels to the AI, with buttons and with search."""

import json

import pytest
from playwright.sync_api import expect

from tests.browser.test_accessibility import audit

SHORT = "[study]\ncomprehension = false\n[trials]\ncount = 2\npractice = 0\n"
TALK = '[[conditions]]\nname = "talk"\ndisplay = "dialogue"\nmax_labels = 2\n'
TALK += "harm = 0.05\ncomplementarity = 0.1\n"


def ask(person):
    with person.page.expect_response("**/api/answers/"):
        person.button("Ask the AI").dblclick()
    expect(person.predictions().first).to_be_enabled()


def human_sets(study):
    return [json.loads(row["human_set"]) for row in study.export()["rounds"]]


def test_with_buttons_a_proposal_is_made_revised_and_kept_over_a_reload(person, load, few_bundle):
    study = load(f'{SHORT}answer = "buttons"\n{TALK}', few_bundle)
    person.reach_trials(study.previews, "talk")
    for key in "3577":
        person.page.keyboard.press(key)
    expect(person.page.locator("#status")).to_contain_text("Your proposal is full")
    ask(person)
    person.page.reload()
    expect(person.page.locator("[aria-pressed=true]")).to_have_count(2)
    person.press("Take out lentigo")
    person.choices().nth(0).click()
    ask(person)
    expect(person.page.locator("#proposal-title")).to_have_text("Your final answer")
    expect(person.page.locator("[aria-pressed=true]")).to_have_count(0)
    person.page.locator("#proposed button").last.click()
    expect(person.page.locator("#proposed [aria-pressed=true]")).to_have_count(1)
    person.submit()
    person.await_trial(2)
    expect(person.page.locator("#proposed li, .prediction")).to_have_count(0)
    assert human_sets(study) == [[2, 4], [4, 0], [0]]


def test_with_search_each_label_that_is_found_joins_the_proposal(person, load, few_bundle):
    study = load(f"{SHORT}{TALK}rounds = 1", few_bundle)
    person.reach_trials(study.previews, "talk")
    person.pick_from_dropdown("nev", "nevus")
    person.pick_by_keyword("angioma", "angioma")
    audit(person)
    ask(person)
    person.answer(1, "melanoma")
    person.await_trial(2)
    assert human_sets(study) == [[5, 6], [4]]


def test_a_label_with_no_room_stays_and_an_unsent_proposal_survives_a_reload(
    person, load, few_bundle
):
    study = load(f"{SHORT}{TALK}rounds = 1", few_bundle)
    person.reach_trials(study.previews, "talk")
    for name in ("nevus", "angioma"):
        person.pick_from_dropdown(name, name)
    person.page.reload()
    person.await_trial(1)
    person.field.fill("melanoma")
    person.field.press("Escape")
    person.press("Ask the AI")
    expect(person.page.locator("#status")).to_contain_text("Your proposal is full")
    person.press("Take out nevus")
    expect(person.field).to_have_value("melanoma")
    ask(person)
    assert human_sets(study) == [[6, 4]]


def test_a_reply_says_what_is_new_and_the_final_answer_can_follow_at_once(person, load, few_bundle):
    study = load(f"{SHORT}confidence = true\n{TALK}rounds = 4\ntuned_start = false", few_bundle)
    person.reach_trials(study.previews, "talk")
    expect(person.button("Go to final answer")).to_be_hidden()
    person.pick_from_dropdown("nev", "nevus")
    ask(person)
    status, name = (
        person.page.locator("#status"),
        person.predictions().locator(".name").inner_text(),
    )
    ask(person)
    expect(status).to_have_text("No label is new in this reply.")
    person.predictions().click()
    expect(person.button(f"Take out {name}")).to_be_visible()
    person.press("Go to final answer")
    person.press("Submit")
    expect(status).to_contain_text("Choose one label")
    audit(person)
    person.predictions().click()
    person.page.get_by_role("radio", name="5, certain").check()
    person.submit()
    person.await_trial(2)
    files = study.export()
    assert [row["round"] for row in files["rounds"]] == ["1", "2", "3"]
    assert files["rounds"][2]["human_set"] == files["rounds"][1]["ai_set"]
    assert (files["responses"][0]["confidence"], len(files["dialogues"])) == ("5", 1)


@pytest.mark.slow
def test_the_practice_does_not_start_again(person, load, few_bundle):
    study = load(f"{SHORT.replace('practice = 0', '')}{TALK}rounds = 1", few_bundle)
    person.reach_practice(study.previews, "talk")
    coach = person.page.locator("#coach")
    person.pick_from_dropdown("nev", "nevus")
    person.pick_by_keyword("angioma", "angioma")
    expect(coach).to_have_text("Practice: Propose what could be right, and ask the AI.")
    ask(person)
    expect(coach).to_contain_text("Practice: Choose the label")
    person.predictions().first.click()
    person.submit()
    person.arrive_at("ready-1")
