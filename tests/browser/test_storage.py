"""The browser's storage: blocked, full, damaged, and erased."""

import json

import pytest
from playwright.sync_api import expect

DAMAGE = """() => Object.keys(localStorage).forEach((key, n) =>
    localStorage.setItem(key, ["{", "null", "7 [1]", ""][n % 4]))"""


def queries(study):
    events = study.export()["events"]
    return [json.loads(event["detail"])["text"] for event in events if event["kind"] == "query"]


def test_both_tasks_work_with_storage_blocked(new_person, study, counting):
    person, shapes = new_person(), counting(count=1)
    person.block_storage()
    person.reach_trials(study.previews, "top1")
    person.answer(1, "pizza")
    person.await_trial(2)
    person.page.wait_for_timeout(2500)
    person.page.reload()
    for number in (2, 3, 4):
        person.answer(number)
    person.finish_survey("1", "my words")
    person.arrive_at("complete")
    person.wait_until(lambda: queries(study) == ["pizza", "tabby", "tabby", "tabby"])
    assert study.column("participants", "strategy") == ["my words"]
    assert study.column("responses", "away_ms") == ["0"] * 4

    person.skip_to("trials", shapes.link)
    person.look_and_guess(8)
    expect(person.button("Show it again")).to_be_visible()
    assert shapes.column("rounds", "look") == ["whole"]


def test_the_study_goes_on_when_storage_is_damaged_and_then_fills_up(person, site, study):
    person.reach_trials(study.previews, "top1")
    address = person.page.url
    person.fail_posts("**/api/*s/")
    person.answer(1, "pizza")
    person.page.goto(f"{site.url}/health/")
    person.page.unroute("**/api/*s/")
    assert len(person.stored()) > 3
    person.page.evaluate(DAMAGE)
    person.page.goto(address)
    person.answer(1, "bagel")
    person.await_trial(2)
    person.fill_local_storage()
    person.answer(2)
    person.await_trial(3)
    person.await_events_sent()
    assert study.column("responses", "chosen_name") == ["bagel", "tabby"]
    assert queries(study)[-2:] == ["bagel", "tabby"]


@pytest.mark.parametrize("storage", ["free", "full"])
def test_withdrawal_leaves_nothing_stored_even_with_a_second_tab_open(person, study, storage):
    person.reach_trials(study.previews, "top1")
    if storage == "full":
        person.fill_local_storage()
    other = person.new_tab()
    other.await_trial(1)
    other.fail_posts("**/api/*s/")
    other.answer(1, "pizza")
    stored = " ".join(other.stored())
    assert "pizza" in stored
    assert person.page.url.split("/")[-2] not in stored

    person.page.get_by_role("link", name="Withdraw").click()
    person.press("Withdraw and erase my data")
    person.arrive_at("withdrawn")
    other.wait_until(lambda: other.stored() == [])
    other.page.evaluate("dispatchEvent(new Event('blur'))")
    assert person.stored() == other.stored() == []
    other.page.unroute("**/api/*s/")
    other.arrive_at("withdrawn")
    expect(other.caught_up).to_be_hidden()
    assert other.stored() == []


def test_finishing_leaves_nothing_stored_once_the_last_events_are_sent(person, study):
    person.page.context.route("**/api/events/", lambda route: route.abort())
    person.skip_to("survey", study.previews, "top1")
    other = person.new_tab()
    person.finish_survey("1", "my words")
    person.arrive_at("complete")
    person.wait_until(lambda: all(" event " in item for item in person.stored()))
    assert person.stored()
    other.strategy.fill("more words")
    person.page.context.unroute("**/api/events/")
    person.wait_until(lambda: person.stored() == other.stored() == [])
    assert study.column("events", "kind").count("window") == 2
