"""A double click does what one click does, whatever its second half lands on."""

import json

from playwright.sync_api import expect

from tests.browser.conftest import RATED, TWO_STEPS


def click_again(person, target):
    """Give `target` the second half of a double click, as if it had appeared under the pointer."""
    target.hover()
    person.page.mouse.down(click_count=2)
    person.page.mouse.up(click_count=2)


def test_the_second_click_chooses_rates_and_submits_nothing(person, load):
    study, page = load(RATED), person.page
    person.reach_trials(study.previews, "top10")
    person.predictions().first.click()
    click_again(person, page.locator(".leaf").first)
    expect(page.locator("#overlay")).to_be_visible()
    expect(person.field).to_have_value("")

    person.field.fill("ladybug")
    person.button("Search").dblclick()
    expect(person.node("ladybug")).to_be_focused()
    person.node("beetle").dblclick()
    person.node("weevil").click()
    click_again(person, person.predictions().first)
    expect(page.locator("#overlay")).to_be_hidden()

    person.pick_from_dropdown("pizza", "pizza")
    click_again(person, page.get_by_role("radio", name="3"))
    expect(page.get_by_role("radio", checked=True)).to_have_count(0)
    expect(person.field).to_be_focused()
    page.get_by_role("radio", name="4").click()
    person.submit()
    person.await_trial(2)
    click_again(person, person.button("Submit"))
    expect(page.locator("#status")).to_be_empty()

    person.await_events_sent()
    files = study.export()
    assert [(r["chosen_name"], r["confidence"]) for r in files["responses"]] == [("pizza", "4")]
    kinds = [e["kind"] for e in files["events"] if e["kind"].startswith(("tree_o", "tree_e", "ch"))]
    assert kinds == ["tree_open", "tree_open", "tree_expand", "choose", "choose"]


def test_keep_chooses_once_while_words_can_be_selected_and_zoom_repeats(person, load):
    study = load(TWO_STEPS)
    person.reach_trials(study.previews, "a")
    person.field.fill("pizza")
    person.field.dblclick(position={"x": 20, "y": 10})
    assert person.page.evaluate("getSelection().toString()") == "pizza"
    person.press("Search")
    person.button("Zoom in").dblclick()
    person.node("pizza").dblclick()
    person.button("Submit").dblclick()
    person.button("Keep first answer").dblclick()
    person.submit()
    person.await_trial(2)
    person.await_events_sent()
    details = [json.loads(detail) for detail in study.column("events", "detail")]
    assert [d["by"] for d in details if "previous" in d] == ["keyword", "kept"]
    assert [d["scale"] for d in details if "scale" in d] == [1.2, 1.45]


def test_the_second_click_skips_no_page_and_uses_no_look(person, counting):
    study = counting()
    person.consent(study.link)
    click_again(person, person.button("Start"))
    person.page.reload()
    person.press("Start")
    click_again(person, person.button("Show the picture"))
    expect(person.button("Show the picture")).to_be_visible()
    person.look_and_guess(8)
    click_again(person, person.button("Show it again"))
    person.look_and_guess(8)
    person.guess(8)
    click_again(person, person.button("Continue"))
    expect(person.button("Continue")).to_be_visible()
    assert study.column("rounds", "look") == ["whole", "whole", ""]
