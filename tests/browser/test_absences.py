"""Time away from the study counts in `away_ms`, once."""

import time

import pytest

AWAY_MS = 2500
# A browser that is killed runs none of the page's handlers.
SILENCE = """() => ["pagehide", "visibilitychange", "blur"].forEach((type) =>
    addEventListener(type, (event) => event.stopImmediatePropagation(), true))"""
NO_FOCUS = """document.hasFocus = () => false;
    addEventListener("focus", (event) => event.stopImmediatePropagation(), true)"""


def now_ms():
    return 1000 * time.time()


def signal(person, name):
    """A headless browser never loses the focus by itself."""
    person.page.evaluate("(name) => dispatchEvent(new Event(name))", name)


def answer_and_read_away_ms(person, study):
    person.answer(1)
    person.await_trial(2)
    person.await_events_sent()
    (away_ms,) = study.column("responses", "away_ms")
    return int(away_ms)


@pytest.mark.parametrize("storage", ["kept", "cleared"])
@pytest.mark.parametrize("ending", ["closed", "killed"])
def test_time_with_the_browser_closed_counts(person, site, study, ending, storage):
    start = now_ms()
    person.reach_trials(study.previews, "baseline")
    person.await_events_sent()
    address = person.page.url
    if ending == "killed":
        person.page.evaluate(SILENCE)
    person.page.goto(f"{site.url}/health/")
    if ending == "closed":
        person.wait_until(lambda: "data-has-left" in person.page.request.get(address).text())
    if storage == "cleared":
        person.page.evaluate("localStorage.clear()")
    person.page.wait_for_timeout(AWAY_MS)
    person.page.goto(address)
    at_most = now_ms() - start
    assert AWAY_MS <= answer_and_read_away_ms(person, study) <= at_most
    assert study.column("events", "kind").count("away") == 1


@pytest.mark.parametrize("storage", ["free", "blocked"])
def test_time_in_another_tab_is_no_absence_and_time_in_neither_counts_once(
    person, new_person, study, storage
):
    if storage == "blocked":
        person = new_person()
        person.block_storage()
    person.reach_trials(study.previews, "baseline")
    other = person.new_tab()
    other.await_trial(1)
    signal(person, "blur")
    person.page.wait_for_timeout(1500)
    start = now_ms()
    signal(other, "blur")
    person.page.wait_for_timeout(600)
    signal(person, "focus")
    at_most = now_ms() - start
    person.page.wait_for_timeout(1000)
    signal(other, "focus")
    person.answer(1)
    person.wait_until(lambda: "away" in study.column("events", "kind"))
    assert 600 <= int(study.column("responses", "away_ms")[0]) <= at_most


@pytest.mark.parametrize("act", ["tap", pytest.param("key", marks=pytest.mark.slow)])
def test_a_tap_or_a_key_is_presence_in_a_browser_that_never_reports_the_focus(
    new_person, study, act
):
    person = new_person(has_touch=True)
    person.page.add_init_script(NO_FOCUS)
    person.reach_trials(study.previews, "baseline")
    person.field.tap() if act == "tap" else person.page.keyboard.press("Shift")
    for number in (1, 2):
        person.page.wait_for_timeout(300)
        person.answer(number)
    person.page.reload()
    person.page.wait_for_timeout(300)
    person.answer(3)
    person.await_trial(4)
    person.await_events_sent()
    first, *later = study.export()["responses"]
    assert int(first["away_ms"]) <= int(first["response_ms"]) - 300
    assert [row["away_ms"] for row in later] == ["0", "0"]
