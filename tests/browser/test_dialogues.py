"""Proposing labels to the AI, with buttons and with search."""

import json

from playwright.sync_api import expect

from tests.browser.test_accessibility import audit

SHORT = "[study]\ncomprehension = false\n[trials]\ncount = 2\npractice = 0\n"
TALK = '[[conditions]]\nname = "talk"\ndisplay = "dialogue"\nmax_labels = 2\n'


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
    person.page.locator("#proposed button").last.click()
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
