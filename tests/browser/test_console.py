"""A researcher's whole study, with no terminal after the server has started."""

import re
import shutil
import zipfile

import pytest
from playwright.sync_api import expect

from tests.browser.test_accessibility import audit


@pytest.mark.slow
def test_from_uploading_a_bundle_to_marking_bonuses_as_paid(new_person, site, bundle, tmp_path):
    researcher = new_person(1280, 900)
    page = researcher.page

    def go(tab):
        page.get_by_role("link", name=tab, exact=True).click()
        page.wait_for_load_state()
        audit(researcher)

    page.goto(site.url + re.search(r"/console/\S+", site.run("account", "reviewer"))[0])
    audit(researcher)
    for field in page.get_by_label("New password").all():
        field.fill("a long enough phrase")
    researcher.press("Save and log in")
    go("New labeling study")
    archive = shutil.make_archive(tmp_path / "bundle", "zip", bundle.folder.parent)
    page.get_by_label("Files to upload").set_input_files(archive)
    expect(page.get_by_text("A bundle, with every file checked")).to_be_visible()
    page.get_by_label("Name in the link").fill("paid")
    researcher.press("Make a draft")
    expect(researcher.button("Open")).to_be_disabled()
    audit(researcher)

    go("Settings")
    page.get_by_label("Consent text").fill("Our **own** words.")
    go("Recruiting")
    page.get_by_label("Recruit on Prolific").check()
    page.locator('[name="recruiting.completion_code"]').fill("C0DE42")
    go("Trials")
    for cell in page.locator('input[name^="trials.corrupted"]:visible').all():
        cell.fill("0")
    researcher.press("Save")
    expect(page.get_by_text("The settings are saved.")).to_be_visible()

    go("Review stimuli")
    first = page.locator(".cards li").first
    expect(first.locator("strong")).to_have_text(
        bundle.tree.leaf(bundle.stimuli[0].true_label).name
    )
    runner_up = bundle.tree.leaf(bundle.prediction(bundle.stimuli[0]).ranking[2]).name
    assert runner_up not in first.inner_html()
    first.get_by_role("combobox").select_option("wrong_label")
    researcher.press("Reject the marked, and keep the rest")
    expect(page.locator(".switch a")).to_have_text(["To review (1)", "Kept (80)", "Rejected (1)"])
    in_use = [bundle.candidates[f"none-easy-small-{n}"] for n in range(1, 11)]
    top1 = sum(candidate.advice_of().true_rank == 1 for candidate in in_use) / 10
    expect(page.locator("#table3 tbody tr").first).to_contain_text(f"10{top1:.2f}")
    go("Label pictures")
    page.get_by_role("button", name="for goldfish").click()

    go("Overview")
    researcher.press("Open")
    link = page.get_by_label("Participants’ link").input_value()
    truths = {str(s.id): bundle.tree.leaf(s.true_label).name for s in bundle.manifest.candidates}
    for recruiter_id in ("aaa", "bbb"):
        person = new_person()
        person.reach_trials(link.replace("{{%PROLIFIC_PID%}}", recruiter_id))
        for number in range(1, 5):
            person.await_trial(number)
            shown = person.page.request.get(person.page.locator("#stimulus").evaluate("i => i.src"))
            (name,) = (
                c.id
                for c in bundle.manifest.candidates
                if (bundle.folder / c.picture).read_bytes() == shown.body()
            )
            person.answer(number, truths[name])
        person.finish_survey()
        expect(person.page.get_by_text("C0DE42")).to_be_visible()

    go("Monitor")
    expect(page.locator(".facts")).to_contain_text("$10.00")
    go("P0001")
    with page.expect_navigation():
        page.keyboard.press("ArrowRight")
    expect(page.get_by_role("heading", name="Trial 1")).to_be_visible()
    page.get_by_label("Reason").fill("Knew the answers")
    researcher.press("Exclude")

    go("Payments")
    (tmp_path / "people.csv").write_text("Submission id,Participant id,Status\n1,aaa,APPROVED\n")
    page.get_by_label("Demographic file").set_input_files(tmp_path / "people.csv")
    researcher.press("Join")
    page.get_by_label("P0002").check()
    researcher.press("Accept")
    audit(researcher)
    page.get_by_role("button", name="Bonuses: 2 waiting").click()
    expect(page.get_by_label("Lines to paste")).to_have_value("aaa,1.00\nbbb,1.00")
    audit(researcher)
    page.get_by_label("Everyone in this batch has been paid").check()
    researcher.press("Mark as paid")
    expect(page.get_by_text("Paid on")).to_be_visible()

    go("Data")
    with page.expect_download() as download:
        researcher.press("Download the export")
    with zipfile.ZipFile(download.value.path()) as export:
        assert export.read("responses.csv").count(b"\n") == 9
        assert b"reject,wrong_label,reviewer" in export.read("review.csv")
        assert export.read("payments.csv").count(b"bonus,1.00,2,20") == 2
    go("Accounts")
    researcher.press("Log out")
    audit(researcher)
