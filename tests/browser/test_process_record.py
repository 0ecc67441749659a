import json

from playwright.sync_api import expect


def test_what_a_participant_did_is_in_the_events(new_person, study):
    person = new_person(permissions=["clipboard-read", "clipboard-write"])
    page = person.page
    person.reach_trials(study.previews, "top10")
    person.predictions().nth(1).hover()
    page.wait_for_timeout(600)
    page.locator("#stimulus").click(button="right")
    page.locator("#stimulus").drag_to(page.locator("#card"))
    page.evaluate("navigator.clipboard.writeText('pizza')")
    person.field.press("ControlOrMeta+v")
    page.get_by_role("option").first.click()
    person.search("beetle")
    person.node("insect").click()
    person.press("Zoom in")
    person.node("weevil").hover()
    page.mouse.wheel(0, 60)
    page.set_viewport_size({"width": 1400, "height": 800})
    # A headless browser never loses the focus by itself.
    page.evaluate("dispatchEvent(new Event('blur'))")
    page.wait_for_timeout(700)
    page.evaluate("dispatchEvent(new Event('focus'))")
    person.node("weevil").click()
    person.submit()
    person.await_trial(2)
    person.await_events_sent()

    files = study.export()
    events = [e | json.loads(e["detail"]) for e in files["events"] if e["trial"] == "1"]

    def of(kind, name):
        return [event[name] for event in events if event["kind"] == kind]

    assert of("query", "text") == ["pizza", "beetle"]
    assert of("paste", "characters") == [5]
    assert of("picture_copy", "how") == ["contextmenu", "dragstart"]
    assert (of("choose", "label"), of("choose", "previous")) == ([963, 307], [None, 963])
    assert (of("tree_expand", "category"), of("tree_zoom", "scale")) == (["insect"], [1.2])
    assert of("tree_pan", "y")
    assert of("window", "width") == [1400]
    assert of("hover", "place")[0] == "predictions"
    assert int(of("hover", "duration_ms")[0]) >= 600
    (response,) = files["responses"]
    assert 700 <= int(response["away_ms"]) <= int(response["response_ms"]) - 600
    assert all(0 <= int(event["time_ms"]) <= int(response["response_ms"]) for event in events)


def test_events_that_can_t_be_sent_delay_no_answer_and_survive_a_reload(person, study):
    person.reach_trials(study.previews, "baseline")
    person.page.context.route("**/api/events/", lambda route: route.abort())
    person.answer(1)
    person.await_trial(2)
    person.pick_from_dropdown("pizza", "pizza")
    person.page.reload()
    expect(person.page.locator("#count")).to_have_text("Picture 2 of 4")
    person.page.context.unroute("**/api/events/")
    person.await_events_sent()
    queries = [e for e in study.export()["events"] if (e["kind"], e["trial"]) == ("query", "2")]
    assert [json.loads(event["detail"])["text"] for event in queries] == ["pizza"]
