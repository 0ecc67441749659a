import re
import sqlite3
from contextlib import closing

import pytest
from playwright.sync_api import expect

from tests.browser.test_accessibility import audit

LONG_SILENT = "UPDATE studies_participant SET last_seen_at = '2020-01-01 00:00:00' WHERE key = ?"
IS_BLANK = "document.getElementById('item').hidden"


@pytest.mark.slow
def test_a_whole_trial_by_keyboard_in_the_smallest_window(person, counting):
    study, page = counting(count=1), person.page
    history = page.get_by_role("list", name="So far")
    page.set_viewport_size({"width": 980, "height": 570})
    person.consent(study.link)
    audit(person)
    person.press("Start")
    for button, number in (("Show the picture", 8), ("Show it again", 1)):
        expect(person.button(button)).to_be_focused()
        expect(page.locator("#frame")).to_be_in_viewport(ratio=1)
        page.keyboard.press("Enter")
        person.guess("7-10")
        expect(page.locator("#range")).to_have_text(
            "Type one whole number from 1 to 50. Or type a range of three, such as 7 to 9."
        )
        assert page.evaluate(IS_BLANK)
        if number == 8:
            audit(person)
        person.guess("7 to 9" if number == 8 else number)
        if number == 8:
            expect(person.button("Show it again")).to_be_visible()
            audit(person)
    person.guess(50)
    expect(page.locator("#verdict")).to_contain_text(re.compile(r"There (were|was) \d+"))
    expect(history).to_contain_text(re.compile(r"7 to 9.*suggests\d.*1 to 3.*48 to 50"))
    expect(page.get_by_alt_text("The picture whose shapes you counted")).to_be_visible()
    expect(person.button("Continue")).to_be_in_viewport(ratio=1)
    audit(person)
    page.keyboard.press("Enter")
    person.arrive_at("complete")
    rounds = study.export()["rounds"]
    assert [row["look"] for row in rounds] == ["whole", "whole", ""]
    assert all(float(row["exposure_ms"]) > 0 < int(row["frames"]) for row in rounds[:2])
    person.wait_until(lambda: person.stored() == [])


@pytest.mark.parametrize(
    ("mishap", "look"), [("reload", "hidden"), ("other tab", "hidden"), ("network", "lost")]
)
def test_a_reload_or_a_hidden_tab_gives_no_second_look_and_is_flagged(
    person, counting, mishap, look
):
    study = counting(look_ms=60_000)
    person.skip_to("trials", study.link)
    if mishap == "network":
        person.lose_replies("**/looks/")
    person.press("Show the picture")
    if mishap != "network":
        person.wait_until(lambda: not person.page.evaluate(IS_BLANK))
    if mishap == "reload":
        person.page.reload()
    elif mishap == "other tab":
        person.page.evaluate("document.dispatchEvent(new Event('visibilitychange'))")
    expect(person.page.get_by_text("That look was interrupted")).to_be_visible()
    expect(person.caught_up).to_be_hidden()
    assert person.page.evaluate(IS_BLANK)
    person.guess(5)
    expect(person.button("Show it again")).to_be_visible()
    files = study.export()
    assert files["rounds"][0]["look"] == look
    assert files["participants"][0]["flags"].split()[-1] == "lost_look"


def test_a_whole_look_and_an_unsent_guess_survive_a_reload_and_a_lost_reply(person, counting):
    study = counting()
    person.skip_to("trials", study.link)
    person.press("Show the picture")
    expect(person.guess_field).to_be_visible()
    person.page.reload()
    person.fail_posts("**/guesses/")
    with person.page.expect_request("**/guesses/") as first_try:
        person.guess(5)
    expect(person.retrying).to_be_visible()
    person.page.reload()
    expect(person.retrying).to_be_visible()
    lost = person.lose_replies("**/guesses/")
    person.wait_until(lambda: lost)
    person.page.unroute("**/guesses/")
    expect(person.button("Show it again")).to_be_visible()
    expect(person.caught_up).to_be_hidden()
    (row,) = study.export()["rounds"]
    assert (row["look"], row["human_set"]) == ("whole", "[4, 5, 6]")
    assert int(row["response_ms"]) == first_try.value.post_data_json["response_ms"]


def test_a_look_that_waited_for_the_network_waits_for_the_participant(person, counting):
    study = counting()
    person.skip_to("trials", study.link)
    person.fail_posts("**/looks/")
    person.press("Show the picture")
    expect(person.retrying).to_be_visible()
    person.page.unroute("**/looks/")
    expect(person.page.get_by_text("The picture has arrived")).to_be_visible()
    expect(person.guess_field).to_be_hidden()
    person.look_and_guess("7–9")
    expect(person.button("Show it again")).to_be_visible()
    (row,) = study.export()["rounds"]
    assert (row["look"], row["human_set"]) == ("whole", "[7, 8, 9]")


def stored(study, statement, *values):
    with closing(sqlite3.connect(study.site.folder / "data" / "db.sqlite3")) as database, database:
        return database.execute(statement, values).fetchall()


@pytest.mark.slow
def test_only_one_person_is_called_and_whoever_loses_the_turn_is_told_why(new_person, counting):
    study = counting(more="one_at_a_time = true")
    holder, waiter = new_person(), new_person()
    for person in (holder, waiter):
        person.skip_to("trials", study.link)
        person.await_trial()
    key = holder.page.url.split("/")[-2]
    holder.new_tab().page.close(run_before_unload=True)
    holder.page.get_by_role("link", name="Withdraw").click()
    for _ in range(2):
        with waiter.page.expect_response("**/waits/") as asked:
            pass
        assert asked.value.json()["trial"]["ahead"] == 1
    # They may read for longer than a closed page keeps the turn.
    assert stored(study, "SELECT has_left FROM studies_participant WHERE key = ?", key) == [(0,)]
    holder.page.go_back()
    expect(holder.button("Show the picture")).to_be_visible()

    holder.fail_posts("**/events/")
    stored(study, LONG_SILENT, key)
    expect(waiter.page.locator("#call")).to_have_text("It is your turn.")
    expect(holder.page.locator("#call")).to_contain_text("Your turn passed to the next person")
    expect(holder.button("Show the picture")).to_be_hidden()
    holder.page.unroute("**/events/")
    holder.press("Wait for another turn")
    expect(holder.page.locator("#status")).to_contain_text("1 person is ahead of you")
    expect(holder.page.locator("#call")).to_contain_text("Your turn passed to the next person")
