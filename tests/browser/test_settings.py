"""What the Settings page does by script."""

import re
import tomllib

import pytest
from PIL import Image
from playwright.sync_api import expect


def log_in(tab, site):
    tab.goto(site.url + re.search(r"/console/\S+", site.run("account", "designer"))[0])
    for field in tab.get_by_label("New password").all():
        field.fill("a long enough phrase")
    tab.get_by_role("button", name="Save and log in").click()
    tab.wait_for_url("**/console/")


@pytest.mark.slow
def test_rows_and_previews_follow_what_is_typed_and_outlast_a_new_login(person, site, few_bundle):
    slug, _ = site.load(few_bundle.folder, "[trials]\ncount = 2")
    page = person.page
    preview = page.frame_locator("iframe")

    log_in(page, site)
    page.goto(f"{site.url}/console/s/{slug}/")
    page.get_by_role("link", name="Consent").click()
    expect(page.get_by_label("Consent text")).to_be_focused()
    page.keyboard.type("**New** ")
    expect(preview.locator("strong")).to_have_text("New")

    page.context.clear_cookies()
    person.press("Save")
    expect(page.get_by_text("you are logged out")).to_be_visible()
    log_in(page.context.new_page(), site)
    page.get_by_role("link", name="Instructions").click()
    part = page.locator(".part:visible")
    part.get_by_role("button", name="Add a question").click()
    expect(part.get_by_label("Question", exact=True)).to_be_focused()
    part.get_by_label("Question", exact=True).fill("May you search?")
    part.get_by_label("Answers to choose from").fill("Yes\nNo")

    # Saving from another page leads back to the mistake.
    page.get_by_role("link", name="Conditions").click()
    part.locator("summary", has_text="top1").first.click()
    part.get_by_role("textbox", name="Name", exact=True).fill("Top prediction")
    person.press("Save")
    expect(part.get_by_role("heading")).to_have_text("Instructions")
    expect(part.get_by_label("Right answer")).to_be_visible()
    part.get_by_label("Right answer").select_option("No")
    expect(preview.locator("legend")).to_have_text(["May you search?"])
    part.get_by_role("button", name="Remove question 1").click()
    person.press("Undo the removal")

    page.get_by_role("link", name="Questionnaires").click()
    part.locator("summary", has_text="survey").click()
    part.get_by_role("checkbox", name="Top prediction").check()
    page.get_by_role("link", name="Conditions").click()
    page.get_by_role("button", name="Remove condition 1").click()
    person.press("Save")
    expect(page.get_by_text("The settings are saved.")).to_be_visible()
    saved = tomllib.loads(page.request.get(f"{site.url}/console/s/{slug}/data/study.toml").text())
    assert (saved["study"]["questions"][0]["answer"], saved["study"]["consent"][:7]) == (
        "No",
        "**New**",
    )
    assert [saved["conditions"][0]["name"]] == saved["questionnaires"][0]["conditions"]
    assert saved["conditions"][0]["name"] == "Top prediction"


@pytest.mark.slow
def test_a_rebuild_that_fails_unwatched_keeps_the_edits_for_another_try(person, site, tmp_path):
    page, part = person.page, person.page.locator(".part:visible")
    preview = page.frame_locator("iframe")
    log_in(page, site)
    page.get_by_role("link", name="New labeling study").click()
    person.press("Start from the example")
    person.press("Build the stimuli")
    page.get_by_label("Name in the link").fill("rebuilt", timeout=60_000)
    person.press("Make a draft")
    page.get_by_role("link", name="Consent").click()
    page.get_by_label("Consent text").fill("Ours.")
    Image.new("RGB", (30, 20), "red").save(logo := tmp_path / "logo.png")
    part.get_by_label("Add a picture").first.set_input_files(logo)
    expect(preview.locator("img")).to_have_js_property("naturalWidth", 30)
    assert "base64" not in page.get_by_label("Consent text").input_value()

    page.get_by_role("link", name="Conditions").click()
    part.locator("summary", has_text="weak_explained").click()
    expect(preview.locator(".text mark").first).to_be_visible()

    def rebuild(share):
        page.get_by_role("link", name="Stimuli", exact=True).click()
        page.get_by_label("Share of items to calibrate sets on").fill(share)
        page.get_by_role("button", name="Save", exact=True).click()
        person.press("Save and rebuild the stimuli")

    rebuild("0.02")
    page.get_by_role("link", name="Overview", exact=True).click()
    page.get_by_role("link", name=re.compile("See (why|how far)")).click()
    expect(page.get_by_text("could not be built")).to_be_visible(timeout=60_000)
    page.get_by_role("link", name="Back to the settings").click()
    expect(page.get_by_text("Your last changes were not saved")).to_be_visible()
    expect(page.get_by_label("Consent text")).to_have_value(re.compile("^Ours"))
    rebuild("0.5")
    expect(page.get_by_text("The study now has 59 stimuli")).to_be_visible(timeout=60_000)
    page.get_by_role("link", name="Back to the settings").click()
    expect(preview.locator("img")).to_have_js_property("naturalWidth", 30)
