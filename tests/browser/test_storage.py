"""The browser's storage: blocked, full, damaged, from the first release, and erased."""

import json
from urllib.parse import urlsplit

import pytest
from playwright.sync_api import expect

from tests.browser.shortcuts import join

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


def test_what_the_first_release_stored_is_sent_and_no_address_stays(person, site, counting):
    study = counting()
    address = join(study.link, page="trials")
    person.page.request.post(f"{address}api/counting/looks/", data={"position": 1, "step": 1})
    path, when = urlsplit(address).path, {"page": "trials", "trial": 1, "step": 1, "time_ms": 5}
    person.page.goto(f"{site.url}/health/")
    now = person.page.evaluate("Date.now()")
    event = when | {"token": "visit-000001", "kind": "window", "detail": {"width": 1234}}
    old = {
        f"event {path} visit-000001": json.dumps(event | {"duration_ms": None, "loggedAt": now}),
        f"event {path} visit-000002": "[1, 2",
        f"look {path} 1 1": json.dumps({"ms": 99, "frames": 6, "frame_ms": 16.5}),
        f"away /s/other/p/{'a' * 32}/": json.dumps({"since": now, "when": when}),
    }
    person.page.evaluate("(old) => Object.assign(localStorage, old)", old)
    person.page.goto(address)
    person.guess(8)
    expect(person.button("Show it again")).to_be_visible()
    files = study.export()
    assert [(r["look"], float(r["exposure_ms"])) for r in files["rounds"]] == [("whole", 99)]
    assert '{"width": 1234}' in [event["detail"] for event in files["events"]]
    assert not any("/p/" in item for item in person.stored())
