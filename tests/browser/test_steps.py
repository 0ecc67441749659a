"""Timed looks, time limits and feedback, across reloads and tabs."""

import re
import sqlite3
from contextlib import closing

import pytest
from playwright.sync_api import expect

from tests.browser.test_accessibility import audit
from tests.browser.test_buttons import BUTTONS, TOP_2

LOOKS = f"{BUTTONS}exposure_ms = 100\nfeedback = true\n{TOP_2}"
LIMITED = f"{BUTTONS}time_limit_seconds = 600\nconfidence = true\n{TOP_2}"
LOOK_AND_LIMIT = f"{BUTTONS}exposure_ms = 100\ntime_limit_seconds = 600\n{TOP_2}first_answer = true"
ANSWERS = "**/api/answers/"
# Notes, at each frame, whether the item is on the screen and what it holds.
WATCH = """() => {
    window.shown = [];
    const frame = document.getElementById("item");
    const note = () => {
        const item = document.getElementById("stimulus");
        if (!frame.hidden) shown.push(item.textContent || item.getBoundingClientRect().width);
        requestAnimationFrame(note);
    };
    note();
}"""


def test_a_look_comes_once_and_feedback_outlasts_a_reload(person, load, few_bundle):
    study, page = load(LOOKS, few_bundle), person.page
    person.reach_trials(study.previews, "a")
    expect(person.predictions()).to_have_count(0)
    page.evaluate(WATCH)
    page.keyboard.press("Enter")
    expect(person.predictions()).to_have_count(2)
    (width,) = set(page.evaluate("shown"))
    page.reload()
    expect(page.get_by_text("The picture is hidden.")).to_be_visible()
    expect(page.locator("#interrupted")).to_be_hidden()
    person.choices().first.click()
    person.submit()
    expect(person.button("Continue")).to_be_focused()
    verdict = page.locator("#status").inner_text()
    page.reload()
    expect(page.locator("#status")).to_have_text(verdict)
    audit(person)
    person.button("Continue").dblclick()
    person.await_trial(2)
    expect(person.button("Show the picture")).to_be_visible()
    (row,) = study.export()["responses"]
    assert f"correct label is “{row['true_name']}”" in verdict
    assert (row["look"], float(row["drawn_width"])) == ("whole", round(width, 2))
    assert float(row["exposure_ms"]) > 0


@pytest.mark.slow
def test_a_text_leaves_the_page_after_its_look_and_a_second_tab_gets_none(
    new_person, load, text_bundle
):
    study, person = load(LOOKS, text_bundle), new_person()
    person.block_storage()
    person.skip_to("trials-1", study.previews, "a")
    tab = person.new_tab()
    for each in (tab, person):
        each.await_trial()
        each.page.evaluate(WATCH)
    for each in (person, tab):
        each.press("Show the text")
        expect(each.predictions()).to_have_count(2)
        assert "Beer" not in each.page.content()
    assert "Beer" in person.page.evaluate("shown")[0]
    assert tab.page.evaluate("shown") == []
    expect(tab.page.locator("#interrupted")).to_be_visible()


def test_when_the_time_is_up_the_chosen_label_is_sent_or_else_none(new_person, load, few_bundle):
    study, person = load(LIMITED, few_bundle), new_person()
    person.page.clock.install()
    person.reach_trials(study.previews, "a")
    expect(person.page.get_by_role("timer")).to_contain_text("s left")
    person.choices().nth(3).click()
    person.page.clock.fast_forward(600_000)
    person.await_trial(2)
    person.page.clock.fast_forward(600_000)
    person.await_trial(3)
    rows = study.export()["responses"]
    answers = [(row["chosen_label"], row["found_by"], row["sent_by_limit"]) for row in rows]
    assert answers == [("3", "button", "1"), ("", "timeout", "0")]


def pass_an_hour(site):
    """Move the trials' times back, as if an hour had passed on the server."""
    times = {"trial": ["shown_at", "step_shown_at", "served_at"], "answer": ["saved_at"]}
    with closing(sqlite3.connect(site.folder / "data" / "db.sqlite3")) as database, database:
        for table, names in times.items():
            changes = ", ".join(f"{name} = datetime({name}, '-1 hour')" for name in names)
            database.execute(f"UPDATE labeling_{table} SET {changes}")


def test_a_slow_look_waits_and_no_outage_costs_time_or_an_answer(person, site, load, few_bundle):
    study, page = load(LOOK_AND_LIMIT, few_bundle), person.page
    person.reach_trials(study.previews, "a")
    page.evaluate(WATCH)
    held = []
    page.route("**/api/looks/", lambda route: held.append((route, route.fetch())))
    person.press("Show the picture")
    person.wait_until(lambda: held)
    pass_an_hour(site)
    page.wait_for_timeout(2100)
    held[0][0].fulfill(response=held[0][1])
    expect(page.get_by_text("The picture has arrived")).to_be_visible()
    assert page.evaluate("shown") == []
    person.press("Show the picture")
    for step in (1, 2):
        expect(person.predictions()).to_have_count(2 * (step - 1))
        expect(page.get_by_role("timer")).to_have_text(re.compile(r"(600|5\d\d) s left"))
        person.await_events_sent()
        person.choices().nth(step).click()
        # The first answer arrives, and its replies are lost. The second does not arrive.
        person.lose_replies(ANSWERS, 99) if step == 1 else person.fail_posts(ANSWERS)
        person.press("Submit")
        expect(person.retrying).to_be_visible()
        pass_an_hour(site)
        page.unroute(ANSWERS)
    person.await_trial(2)
    (row,) = study.export()["responses"]
    names = ("look", "first_label", "chosen_label", "arrived_late", "timed_out", "sent_by_limit")
    assert [row[name] for name in names] == ["whole", "1", "2", "1", "0", "0"]


@pytest.mark.slow
@pytest.mark.parametrize("answer", ["buttons", "search"])
def test_every_step_works_with_first_answers_checks_and_blocks(person, load, few_bundle, answer):
    config = f"""
        [study]
        design = "within"
        comprehension = false
        [trials]
        answer = "{answer}"
        count = 2
        practice = 0
        exposure_ms = 100
        time_limit_seconds = 600
        feedback = true
        confidence = true
        attention_checks = 1
        {TOP_2}first_answer = true
        {TOP_2.replace('"a"', '"b"')}first_answer = true
    """
    study, page = load(config, few_bundle), person.page

    def choose():
        person.await_trial()
        if answer == "search":
            person.pick_from_dropdown("nev", "nevus")
        else:
            page.keyboard.press("6")

    person.consent(study.link)
    person.press("Continue")
    for block in (1, 2):
        person.arrive_at(f"display-{block}")
        person.press("Continue")
        person.press("Begin")
        person.press("Show the picture")
        for step in (1, 2):
            expect(page.get_by_role("timer")).to_be_visible()
            expect(person.predictions()).to_have_count(2 * (step - 1))
            choose()
            page.get_by_role("radio", name="3").check()
            person.submit()
        expect(page.locator("#status")).to_contain_text("correct label is")
        audit(person)
        person.press("Continue")
        if block == 1:
            expect(page.locator(".request")).to_be_visible()
            choose()
            person.submit()
    person.arrive_at("survey")
    rows = study.export()["responses"]
    saved = [(row["first_label"], row["chosen_name"], row["look"]) for row in rows]
    assert saved == [("5", "nevus", "whole")] * 2
