"""Phases, mixed conditions and questions after each trial, on a phone."""

from playwright.sync_api import expect

from tests.browser.test_accessibility import audit

DESIGN = """
[study]
design = "interleaved"
comprehension = false
[trials]
answer = "buttons"
practice = 0
[[conditions]]
name = "alone"
display = "none"
[[conditions]]
name = "top"
display = "top_k"
k = 3
[[phases]]
name = "training"
count = 2
scored = false
feedback = true
instructions = "Take your **time**."
[[phases]]
name = "test"
count = 2
[[questionnaires]]
name = "sure"
when = "trial"
phases = ["training"]
questions = [
  { name = "easy", text = "That was <easy>.", kind = "scale", points = 7 },
  { name = "bet", text = "Your stake?", kind = "number", max = 9 },
]
"""


def test_questions_follow_each_trial_of_a_phase_and_pass_axe(person, load, few_bundle):
    study, page = load(DESIGN, few_bundle), person.page
    person.skip_to("ready-1", study.previews, "alone+top")
    page.set_viewport_size({"width": 360, "height": 640})
    expect(page.locator("main")).to_contain_text("2 pictures, which do not count")
    audit(person)
    person.press("Begin")
    for number in (1, 2):
        person.await_trial(number)
        person.choices().first.click()
        person.submit()
        expect(page.get_by_text("That was <easy>.")).to_be_visible()
        if number == 1:
            page.reload()
            person.press("Continue")
            expect(page.locator(".errorlist")).to_have_count(2)
            expect(page.get_by_role("radio").first).to_be_focused()
            assert page.evaluate("document.documentElement.scrollWidth") == 360
            audit(person)
        page.get_by_role("radio", name="3", exact=True).check()
        page.keyboard.press("Enter")
        expect(stake := page.get_by_label("Your stake?")).to_be_focused()
        stake.fill("7")
        # This Enter only ends the composing of a character, in Safari.
        stake.dispatch_event("keydown", {"key": "Enter", "keyCode": 229})
        stake.fill(str(number))
        stake.press("Enter")
        expect(page.locator("#status[data-verdict]")).to_be_visible()
        person.press("Continue")
    person.arrive_at("ready-2")
    assert study.column("questionnaires", "answer") == ["3", "1", "3", "2"]
