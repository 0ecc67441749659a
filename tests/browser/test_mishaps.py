"""What goes wrong while people take part: the network, the server, reloads and cookies."""

import re

import pytest
from playwright.sync_api import expect

from tests.browser.conftest import SHORT
from tests.browser.shortcuts import join
from tests.browser.site import StudyUnderTest
from tests.browser.test_accessibility import audit


def test_an_answer_is_saved_once_if_the_network_is_cut_or_its_reply_is_lost(person, study):
    person.reach_trials(study.previews, "top10")
    person.page.context.set_offline(True)
    person.pick_from_dropdown("pizza", "pizza")
    person.press("Submit")
    expect(person.retrying).to_be_visible()
    expect(person.predictions().first).to_be_disabled()
    person.page.context.set_offline(False)
    lost = person.lose_replies("**/api/answers/", times=2)
    person.await_trial(2)
    person.answer(2, "bagel")
    person.await_trial(3)
    assert lost
    expect(person.caught_up).to_be_hidden()
    assert study.column("responses", "chosen_name") == ["pizza", "bagel"]


@pytest.mark.parametrize("storage", ["free", "full"])
def test_a_reload_while_retrying_keeps_the_answer_and_its_time(person, study, storage):
    person.reach_trials(study.previews, "top10")
    if storage == "full":
        person.fill_local_storage()
    person.fail_posts("**/api/answers/")
    with person.page.expect_request("**/api/answers/") as first_try:
        person.answer(1, "pizza")
    expect(person.retrying).to_be_visible()
    person.page.reload()
    expect(person.retrying).to_be_visible()
    expect(person.button("Submit")).to_be_disabled()
    person.page.unroute("**/api/answers/")
    person.await_trial(2)
    expect(person.caught_up).to_be_hidden()
    (row,) = study.export()["responses"]
    assert row["chosen_name"] == "pizza"
    assert int(row["response_ms"]) == first_try.value.post_data_json["response_ms"]
    assert not any(" answer " in item for item in person.stored())


@pytest.mark.slow
def test_people_go_on_after_the_server_is_killed(person, site, study):
    person.reach_trials(study.previews, "top10")
    person.answer(1, "pizza")
    person.await_trial(2)
    site.kill()
    try:
        person.pick_from_dropdown("bagel", "bagel")
        person.press("Submit")
        expect(person.retrying).to_be_visible()
    finally:
        site.serve()
    person.await_trial(3)
    assert study.column("responses", "chosen_name") == ["pizza", "bagel"]


def test_a_reload_shows_the_same_trial_and_its_clock_runs_on_with_no_absence(person, study):
    person.reach_trials(study.previews, "top10")
    shown = person.predictions().all_inner_texts()
    assert len(shown) == 10
    person.await_events_sent()
    person.page.wait_for_timeout(1500)
    person.page.reload()
    person.await_trial(1)
    assert person.predictions().all_inner_texts() == shown
    person.answer(1)
    person.await_trial(2)
    person.await_events_sent()
    (row,) = study.export()["responses"]
    assert int(row["response_ms"]) >= 1500
    assert row["away_ms"] == "0"


def test_clearing_cookies_or_changing_browser_keeps_the_place(person, new_person, study):
    link, second = f"{study.link}?PROLIFIC_PID=5f1e&SESSION_ID=77ab", new_person()
    person.consent(link)
    person.page.context.clear_cookies()
    person.press("Continue")
    person.arrive_at("display-1")
    second.page.goto(link)
    second.arrive_at("display-1")
    second.page.goto(study.link)
    second.press("Continue where I stopped")
    second.arrive_at("display-1")
    assert second.page.url == person.page.url
    assert len(study.export()["participants"]) == 1


def test_refusing_cookies_is_explained_before_a_place_is_taken(new_person, study):
    person = new_person()
    person.page.goto(f"{study.link}?PROLIFIC_PID=cookies&SESSION_ID=own")
    person.page.context.clear_cookies()
    person.press("I agree, start")
    expect(person.page.get_by_text("Allow cookies for this site")).to_be_visible()
    audit(person)
    assert study.export()["participants"] == []
    person.page.get_by_role("link", name="try again").click()
    person.press("I agree, start")
    person.arrive_at("instructions")
    # Their link is not left in the history, where it would let the next person in.
    person.page.go_back()
    assert person.page.url == "about:blank"


def test_an_address_that_the_first_release_left_in_the_browser_is_removed(person, study):
    person.page.goto(study.link)
    person.page.evaluate("localStorage.setItem('away /s/old/p/secret/', '{}')")
    person.press("I agree, start")
    person.arrive_at("instructions")
    person.page.wait_for_function("() => !Object.keys(localStorage).join().includes('secret')")


def test_nothing_that_the_browser_gets_tells_the_answer_or_the_stratum(person, study):
    seen = []

    def record(route):
        reply = route.fetch()
        is_text = (
            re.search("html|json", reply.headers.get("content-type", ""))
            and "labels/" not in reply.url
        )
        seen.append(f"{reply.url} {reply.headers} {reply.text() if is_text else ''}")
        route.fulfill(response=reply)

    person.page.route("**/p/**", record)
    person.reach_trials(study.previews, "baseline")
    for number in (1, 2, 3):
        person.answer(number)
    person.await_trial(4)
    person.page.unroute_all(behavior="wait")
    everything, rows = " ".join(seen), study.export()["responses"]
    assert (everything.count("pictures/") >= 8, len(rows)) == (True, 3)
    assert not re.search(r"\b(easy|hard|small|large|true_label|corruption|stratum)\b", everything)
    for row in rows:
        assert not re.search(f'{row["stimulus"]}|{row["source"]}|"{row["true_name"]}"', everything)


def test_the_clock_starts_when_the_picture_is_painted_and_a_failure_can_be_retried(person, study):
    person.reach_trials(study.previews, "top1")
    person.page.route("**/pictures/**", lambda route: route.abort(), times=1)
    person.answer(1)
    expect(person.button("Try again")).to_be_visible()
    expect(person.predictions()).to_be_hidden()
    person.page.wait_for_timeout(500)
    before = person.page.evaluate("performance.now()")
    person.press("Try again")
    person.answer(2)
    since_retry = person.page.evaluate("performance.now()") - before
    person.await_events_sent()
    files = study.export()
    assert int(files["responses"][1]["response_ms"]) <= since_retry
    assert [e["trial"] for e in files["events"] if e["kind"] == "picture_failed"] == ["2"]


def test_someone_who_closes_the_page_is_replaced_at_once(person, site, bundle):
    study = StudyUnderTest(site, *site.load(bundle.folder, SHORT))
    addresses = [join(study.link) for _ in range(4)]
    with person.page.expect_response("**/api/events/"):
        person.page.goto(addresses[1])
    person.page.goto("about:blank")
    person.wait_until(lambda: "data-has-left" in person.page.request.get(addresses[1]).text())
    join(study.link)
    conditions = study.column("participants", "condition")
    assert (len(set(conditions)), conditions[4]) == (4, conditions[1])
