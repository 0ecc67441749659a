"""From a file of predictions to a report, in the browser alone."""

import re

import httpx
import pytest
from playwright.sync_api import expect

from tests.browser.shortcuts import answer_trials, join
from tests.browser.test_accessibility import audit
from tests.host import read_csv

# Counted by the pages themselves: each click on a link or a button, and each field that changes.
COUNT_STEPS = """
addEventListener("click", ({ target }) => target.closest("a, button, summary") && step(), true);
addEventListener("change", () => step(), true);
"""
COMPLETION_LINK = "https://app.prolific.com/submissions/complete?cc=C0DE42"
MINUTES, TRIALS = 60_000, 6


def take_part(person, link, truths):
    """Label every review rightly by its button."""
    page = person.page
    person.skip_to("trials-1", link)
    for number in range(1, TRIALS + 1):
        expect(page.locator("#count")).to_have_text(f"Text {number} of {TRIALS}")
        person.await_trial()
        shown = " ".join(page.locator("#stimulus").inner_text().split())
        person.choices().filter(has_text=truths[shown]).click()
        person.submit()
    expect(page.locator("body")).not_to_have_attribute("data-page", "trials-1")
    finish(person)


def take_part_by_requests(person, link, truths):
    """Label only the first half of the reviews rightly."""
    address = httpx.URL(join(link, page="trials-1"))

    def choose(trial):
        shown = trial["item"][0]["text"]
        is_positive = truths[" ".join(shown.split())] == "positive"
        return int(is_positive == (trial["number"] <= TRIALS / 2))

    with httpx.Client(trust_env=False, verify=False, timeout=60) as client:
        answer_trials(client, address, choose)
    person.page.goto(str(address))
    finish(person)


def finish(person):
    page = person.page
    page.wait_for_load_state()
    if page.get_by_text("The AI helped me.").count():
        for scale in page.locator(".scale").all():
            scale.get_by_role("radio").nth(2).check()
        person.press("Finish")
    expect(page.get_by_text("C0DE42")).to_be_visible()


@pytest.mark.slow
def test_from_published_reviews_to_a_paid_batch_and_the_report(new_person, site, shared_data):
    researcher, steps = new_person(1280, 900), []
    page, reviews = researcher.page, shared_data / "bansal-2021" / "reviews.csv"
    page.goto(site.url + re.search(r"/console/\S+", site.run("account", "novice"))[0])
    for field in page.get_by_label("New password").all():
        field.fill("a long enough phrase")
    researcher.press("Save and log in")
    page.expose_function("step", lambda: steps.append(1))
    page.add_init_script(COUNT_STEPS)
    page.reload()

    def go(link):
        page.get_by_role("link", name=link, exact=True).click()
        page.wait_for_load_state()

    go("New labeling study")
    page.get_by_label("Files to upload").set_input_files(reviews)
    expect(page.get_by_text("50 rows")).to_be_visible()
    audit(researcher)
    researcher.press("Build the stimuli")
    # Bansal et al.'s model is right on 42 of the 50.
    expect(page.locator("form:has(#id_slug)")).to_be_visible(timeout=3 * MINUTES)
    expect(page.get_by_text("top-1 accuracy is 84.0%, on 50 texts")).to_be_visible()
    audit(researcher)
    page.get_by_label("Name in the link").fill("beer")
    researcher.press("Make a draft")
    go("Consent")
    page.get_by_label("Consent text").fill("You will judge reviews of beer.")
    go("Pay and time")
    page.get_by_label("Pay for finishing").fill("$5")
    go("Recruiting")
    page.get_by_label("Recruit on Prolific").check()
    page.locator('[name="recruiting.completion_code"]').fill(COMPLETION_LINK)
    researcher.press("Save")
    expect(page.get_by_text("The settings are saved.")).to_be_visible()
    go("Overview")
    researcher.press("Open")
    expect(page.get_by_text("The study is open")).to_be_visible()
    assert 10 <= len(steps) <= 15

    # Fewer trials keep this test short.
    go("Settings")
    go("Trials")
    page.get_by_label("Trials per participant").fill(str(TRIALS))
    researcher.press("Save")
    expect(page.get_by_text("The settings are saved.")).to_be_visible()
    go("Overview")

    link, person = page.get_by_label("Participants’ link").input_value(), new_person()
    truths = {" ".join(row["text"].split()): row["label"] for row in read_csv(reviews)}
    for name in "abcd":
        way = take_part if name == "a" else take_part_by_requests
        way(person, link.replace("{{%PROLIFIC_PID%}}", name), truths)

    go("Payments")
    page.get_by_label("All 4 in this list").check()
    researcher.press("Accept")
    page.get_by_role("button", name="Bonuses: 4 waiting").click()
    expect(page.get_by_label("Lines to paste")).to_have_value("a,0.30\nb,0.15\nc,0.15\nd,0.15")
    page.get_by_label("Everyone in this batch has been paid").check()
    researcher.press("Mark as paid")
    expect(page.get_by_text("Paid on")).to_be_visible()

    go("Analysis")
    researcher.press("Analyse")
    expect(page.get_by_text("It is running")).to_be_visible()
    expect(page.get_by_text("It is running")).to_be_hidden(timeout=10 * MINUTES)
    with page.expect_popup() as report:
        go("Read the report")
    expect(report.value.get_by_role("heading", name="Results of beer")).to_be_visible()
    expect(report.value.locator("body")).to_contain_text("advice")
