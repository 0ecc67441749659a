"""What the Settings page does by script."""

import re

import pytest
from playwright.sync_api import expect


@pytest.mark.slow
def test_rows_and_previews_follow_what_is_typed_and_outlast_a_new_login(person, site, few_bundle):
    slug, _ = site.load(few_bundle.folder, "[trials]\ncount = 2")
    page = person.page

    def log_in(tab):
        tab.goto(site.url + re.search(r"/console/\S+", site.run("account", "designer"))[0])
        for field in tab.get_by_label("New password").all():
            field.fill("a long enough phrase")
        tab.get_by_role("button", name="Save and log in").click()
        tab.wait_for_url("**/console/")

    log_in(page)
    page.goto(f"{site.url}/console/s/{slug}/")
    page.get_by_role("link", name="Consent").click()
    expect(page.get_by_label("Consent", exact=True)).to_be_focused()
    page.keyboard.type("**New** ")
    expect(page.frame_locator("#consent-and-pay iframe").locator("strong")).to_have_text("New")

    page.context.clear_cookies()
    person.press("Save")
    expect(page.get_by_text("you are logged out")).to_be_visible()
    log_in(page.context.new_page())
    part = page.locator("#comprehension")
    part.get_by_role("button", name="Add a question").click()
    expect(part.get_by_label("Text")).to_be_focused()
    part.get_by_label("Text").fill("May you search?")
    part.get_by_label("Options").fill("Yes\nNo")
    part.get_by_label("Right answer").select_option("No")
    expect(part.frame_locator("iframe").locator("legend")).to_have_text(["May you search?"])
    part.get_by_role("button", name="Remove question 1").click()
    person.press("Undo the removal")
    # Saving at once must wait for the row to be gone.
    page.get_by_role("button", name="Remove condition 1").click()
    page.get_by_label("Pay for finishing").press("Enter")
    expect(page.get_by_text("The settings are saved.")).to_be_visible()
    saved = page.request.get(f"{site.url}/console/s/{slug}/data/study.toml").text()
    assert ('answer = "No"' in saved, "**New**" in saved, "baseline" in saved) == (
        True,
        True,
        False,
    )
