"""What goes wrong while people take part."""

import re

import pytest
from playwright.sync_api import expect

from tests.browser.conftest import SHORT
from tests.browser.person import Person
from tests.browser.test_accessibility import audit


def chosen(site, slug):
    return [row["chosen_name"] for row in site.export(slug)["responses"]]


def test_a_double_click_a_second_tab_and_the_back_button_give_one_answer(person, site, load):
    slug, _ = load()
    person.reach_trials(f"{site.url}/s/{slug}/")
    stale = Person(person.page.context.new_page())
    stale.page.goto(person.page.url)
    stale.await_trial(1)
    person.pick_from_dropdown("pizza", "pizza")
    person.button("Submit").dblclick()
    person.await_trial(2)
    stale.answer(1, "bagel")
    stale.await_trial(2)
    person.page.go_back()
    person.await_trial(2)
    assert chosen(site, slug) == ["pizza"]


def test_an_answer_given_with_the_network_cut_arrives_once(person, site, load):
    slug, previews = load()
    person.reach_trials(previews, "raps")
    person.page.context.set_offline(True)
    person.pick_from_dropdown("pizza", "pizza")
    person.press("Submit")
    expect(person.page.locator("#status")).to_contain_text("Retrying")
    person.page.context.set_offline(False)
    person.await_trial(2)
    assert chosen(site, slug) == ["pizza"]


def test_an_answer_whose_acknowledgement_is_lost_is_saved_once(person, site, load):
    slug, previews = load()
    person.reach_trials(previews, "raps")
    person.page.route("**/api/answers/", lambda route: (route.fetch(), route.abort()), times=2)
    person.answer(1, "pizza")
    person.await_trial(2)
    assert chosen(site, slug) == ["pizza"]


def test_people_go_on_after_the_server_is_killed(person, site, load):
    slug, previews = load()
    person.reach_trials(previews, "top10")
    person.answer(1, "pizza")
    person.await_trial(2)
    site.kill()
    try:
        person.pick_from_dropdown("bagel", "bagel")
        person.press("Submit")
        expect(person.page.locator("#status")).to_contain_text("Retrying")
    finally:
        site.serve()
    person.await_trial(3)
    assert chosen(site, slug) == ["pizza", "bagel"]


def test_a_reload_shows_the_same_trial_and_its_clock_runs_on(person, site, load):
    slug, previews = load()
    person.reach_trials(previews, "top10")
    shown = person.predictions().all_inner_texts()
    person.page.wait_for_timeout(2000)
    person.page.reload()
    person.await_trial(1)
    assert person.predictions().all_inner_texts() == shown
    person.answer(1)
    assert int(site.export(slug)["responses"][0]["response_ms"]) >= 2000


def test_clearing_cookies_or_changing_browser_keeps_the_place(new_person, site, load):
    slug, _ = load()
    link, first, second = f"{site.url}/s/{slug}/?PROLIFIC_PID=5f1e", new_person(), new_person()
    first.consent(link)
    first.page.context.clear_cookies()
    first.press("Continue")
    first.arrive_at("display-1")
    second.page.goto(link)
    second.arrive_at("display-1")
    second.page.goto(f"{site.url}/s/{slug}/")
    assert second.page.url == first.page.url
    assert len(site.export(slug)["participants"]) == 1


def test_refusing_cookies_is_explained_before_a_place_is_taken(person, site, load):
    slug, _ = load()
    person.page.goto(f"{site.url}/s/{slug}/")
    person.page.context.clear_cookies()
    person.press("I agree, start")
    expect(person.page.get_by_role("heading")).to_have_text("Cookies are needed")
    audit(person)
    assert site.export(slug)["participants"] == []


def test_there_is_no_completion_code_until_the_last_save_has_succeeded(person, site, load):
    slug, previews = load(SHORT + '[recruiting]\ncompletion_code = "C0DE42"')
    person.reach_trials(previews, "top1")
    for number in range(1, 5):
        person.answer(number)
    person.arrive_at("survey")
    person.page.route(
        person.page.url,
        lambda route: (
            route.fulfill(status=503) if route.request.method == "POST" else route.continue_()
        ),
    )
    person.finish_survey("1", "my words")
    expect(person.page.get_by_text("Retrying")).to_be_visible()
    assert "C0DE42" not in person.page.content()
    person.page.unroute(person.page.url)
    expect(person.page.get_by_text("C0DE42")).to_be_visible()
    assert site.export(slug)["participants"][0]["strategy"] == "my words"


def test_nothing_that_the_browser_gets_tells_the_answer_or_the_stratum(person, site, load):
    slug, previews = load()
    person.reach_trials(previews, "baseline")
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
    person.page.reload()
    for number in (1, 2, 3):
        person.answer(number)
    person.await_trial(4)
    person.page.unroute_all(behavior="wait")
    everything = " ".join(seen)
    assert everything.count("pictures/") >= 8
    assert not re.search(r"\b(easy|hard|small|large|true_label|corruption|stratum)\b", everything)
    for row in site.export(slug)["responses"]:
        assert not re.search(f'{row["stimulus"]}|{row["source"]}|"{row["true_name"]}"', everything)


def test_the_clock_starts_when_the_picture_is_painted_and_a_failure_can_be_retried(
    person, site, load
):
    slug, previews = load()
    person.reach_trials(previews, "top1")
    person.page.route("**/pictures/**", lambda route: route.abort(), times=1)
    person.answer(1)
    expect(person.button("Try again")).to_be_visible()
    expect(person.predictions()).to_be_hidden()
    person.page.wait_for_timeout(1500)
    before = person.page.evaluate("performance.now()")
    person.press("Try again")
    person.answer(2)
    since_retry = person.page.evaluate("performance.now()") - before
    person.await_events_sent()
    files = site.export(slug)
    assert int(files["responses"][1]["response_ms"]) <= since_retry
    assert [e["trial"] for e in files["events"] if e["kind"] == "picture_failed"] == ["2"]


@pytest.mark.parametrize("amount", ["1,50", "$1.50", " 1.5 "])
def test_an_amount_out_of_range_keeps_the_strategy_which_stays_text(person, site, load, amount):
    slug, previews = load()
    strategy = '=1+1, "3-5"\n</textarea><script>alert(1)</script> 🙂'
    person.reach_trials(previews, "raps")
    for number in range(1, 5):
        person.answer(number)
    person.finish_survey("9", strategy)
    expect(person.page.get_by_text("Enter an amount from $0 to $8.00")).to_be_visible()
    expect(person.page.get_by_label("How did you go about")).to_have_value(strategy)
    person.page.get_by_label("most you would pay").fill(amount)
    person.press("Finish")
    person.arrive_at("complete")
    (row,) = site.export(slug)["participants"]
    assert (row["willingness_to_pay"], row["strategy"]) == ("1.50", f"'{strategy}")


def test_someone_who_closes_the_page_is_replaced_at_once(new_person, site, load):
    slug, _ = load()
    people = [new_person() for _ in range(5)]
    for person in people[:4]:
        person.consent(f"{site.url}/s/{slug}/")
    people[1].page.goto("about:blank")
    people[1].page.wait_for_timeout(1000)
    people[4].consent(f"{site.url}/s/{slug}/")
    conditions = [row["condition"] for row in site.export(slug)["participants"]]
    assert (len(set(conditions)), conditions[4]) == (4, conditions[1])
