"""A time limit together with advice that is held back, an outage and a second tab."""

import re

import pytest
from playwright.sync_api import expect

from tests.browser.test_steps import ANSWERS, LIMITED, pass_an_hour

ADVICE = "**/api/advice/"
HELD = """
[study]
comprehension = false
[trials]
answer = "{answer}"
count = 2
practice = 0
time_limit_seconds = 600
feedback = true
[[conditions]]
name = "a"
display = "top_k"
k = 1
{more}
"""
DELAYED = HELD.format(answer="verify", more="delay_seconds = 300")
STRICT = HELD.format(answer="buttons", more='reveal = "request"\nlimit_answers = true')


def wait_for_advice_in_an_outage(person, site, study, on_request):
    """Use half of the time limit, and then wait as long as the whole limit for the advice."""
    person.page.clock.install()
    person.reach_trials(study.previews, "a")
    person.await_events_sent()
    pass_an_hour(site)
    person.fail_posts(ADVICE)
    person.page.clock.fast_forward(300_000)
    if on_request:
        person.press("Show the AI’s advice")
    expect(person.retrying).to_be_visible()
    person.page.clock.fast_forward(600_000)


@pytest.mark.slow
@pytest.mark.parametrize("absence", ["closed", "asleep"])
def test_a_label_to_verify_that_never_came_is_a_timeout(
    new_person, site, load, few_bundle, absence
):
    study, person = load(DELAYED, few_bundle), new_person()
    person.page.clock.install()
    person.reach_trials(study.previews, "a")
    person.await_events_sent()
    person.press("Accept")
    pass_an_hour(site)
    person.page.reload() if absence == "closed" else person.page.clock.fast_forward(600_000)
    expect(person.page.locator("#status")).to_contain_text("The time ran out. The correct label")
    expect(person.page.locator(".choice.right, .choice.wrong")).to_have_count(0)
    person.press("Continue")
    person.await_trial(2)
    (row,) = study.export()["responses"]
    assert (row["timed_out"], row["accepted"], row["advice_shown"]) == ("1", "", "0")


@pytest.mark.slow
@pytest.mark.parametrize("design", [DELAYED, STRICT], ids=["delayed", "on request"])
def test_the_countdown_waits_for_advice_that_is_on_its_way(
    new_person, site, load, few_bundle, design
):
    study, person = load(design, few_bundle), new_person()
    wait_for_advice_in_an_outage(person, site, study, on_request=design == STRICT)
    person.page.unroute(ADVICE)
    expect(person.predictions()).to_have_count(1)
    person.choices().first.click()
    person.submit()
    (row,) = study.export()["responses"]
    assert row["chosen_label"] == row["top1_label"]
    assert (row["timed_out"], row["sent_by_limit"], row["arrived_late"]) == ("0", "0", "1")


@pytest.mark.slow
@pytest.mark.parametrize("is_back", [False, True], ids=["during the wait", "after it"])
def test_a_reload_does_not_count_the_wait_for_advice(new_person, site, load, few_bundle, is_back):
    study, person = load(STRICT, few_bundle), new_person()
    countdown = person.page.locator("#countdown")
    wait_for_advice_in_an_outage(person, site, study, on_request=True)
    if is_back:
        person.page.unroute(ADVICE)
        expect(person.predictions()).to_have_count(1)
    person.page.reload()
    expect(countdown).to_have_text(re.compile(r"^(2[5-9]\d|300) s left"))
    # The countdown runs again, so a second reload wins nothing.
    person.page.clock.fast_forward(100_000)
    person.page.reload()
    expect(countdown).to_have_text(re.compile(r"^(1[5-9]\d|200) s left"))
    if not is_back:
        person.page.unroute(ADVICE)
        person.press("Show the AI’s advice")
    expect(person.predictions()).to_have_count(1)
    person.choices().first.click()
    person.submit()
    (row,) = study.export()["responses"]
    assert (row["chosen_label"], row["timed_out"]) == (row["top1_label"], "0")


def test_a_second_tab_s_timeout_does_not_overtake_an_unsent_answer(new_person, load, few_bundle):
    study, person = load(LIMITED, few_bundle), new_person()
    person.page.clock.install()
    person.reach_trials(study.previews, "a")
    tab = person.new_tab()
    tab.await_trial(1)
    person.fail_posts(ANSWERS)
    person.choices().nth(3).click()
    person.page.get_by_role("radio", name="3").check()
    person.submit()
    tab.page.clock.fast_forward(600_000)
    tab.await_trial(2)
    (row,) = study.export()["responses"]
    assert (row["chosen_label"], row["timed_out"]) == ("3", "0")
