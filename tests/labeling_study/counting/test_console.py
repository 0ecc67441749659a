import io
import shutil
import sys
import time
import zipfile

import pytest
from django.core.files.uploadedfile import SimpleUploadedFile

from labeling_study.studies.locks import changing
from labeling_study.studies.models import Study
from labeling_study.studies.privacy.erasure import exclude, withdraw
from tests.labeling_study.console.tab import Tab
from tests.labeling_study.counting.counter import Counter


def test_simulating_says_so_if_it_calls_a_paid_model(researcher, make_counting):
    study = make_counting()
    assert "may charge" not in researcher.get(f"/console/s/{study}/").text
    with changing(study) as changed:
        changed.settings["ai"]["model"] = "big-vision"
    assert "call the vision model big-vision" in researcher.get(f"/console/s/{study}/").text


def test_a_counting_study_is_made_and_followed_in_the_console(researcher, make_counting):
    config = SimpleUploadedFile("study.toml", b"[trials]\ncount = 3")
    researcher.post("/console/new/counting/", {"slug": "made", "config": config})
    assert Study.named("made").settings["trials"]["count"] == 3
    assert researcher.post("/console/s/made/manage/", {"copy": "again"}).url == "/console/s/again/"
    tab = Tab(researcher, "again").edit("add conditions")
    assert tab.save(conditions__3__harm="10%", conditions__3__complementarity="0,2")
    added = Study.named("again").settings["conditions"][3]
    assert added == {"name": "condition4", "harm": 0.1, "complementarity": 0.2}

    assert Tab(researcher, "made").save(preset="replication")
    assert Study.named("made").settings["conditions"][2]["complementarity"] == 0.7

    Counter(study := make_counting()).play()
    expected = {
        "": "counts shapes in 2 pictures",
        "settings/": "One participant at a time",
        "monitor/": "same_guess",
        "monitor/real/1/": "Look: whole, 1000 ms",
        "payments/": "Payments",
        "error-rates/": "Counterfactual harm: <strong>1.000</strong> (1 of 1)",
    }
    rates = researcher.get(f"/console/s/{study}/error-rates/").text
    assert "in 1 dialogue, because the person had just proposed it. It lacked it in 1." in rates
    assert "in 0 dialogues, because the person’s last proposal lacked it." in rates
    for page, words in expected.items():
        assert words in researcher.get(f"/console/s/{study}/{page}").text


@pytest.mark.slow
def test_the_console_analyses_a_study_and_links_to_the_report(researcher, make_counting):
    page = f"/console/s/{(study := make_counting())}/analysis/"
    assert "No real participant has finished" in researcher.post(page, follow=True).text
    for person in (Counter(study), Counter(study)):
        person.play()
        person.play(1)
    exclude(person.record, "Private reason")
    assert "It is running" in researcher.post(page, follow=True).text
    assert "running already" in researcher.post(page, follow=True).text
    while "It is running" in (text := researcher.get(page).text):
        time.sleep(0.5)
    assert "Read the report" in text
    assert "failed" not in text
    report = researcher.get(f"{page}report.html")
    assert b"Results of shapes0" in report.getvalue()
    assert report["Content-Security-Policy"].startswith("sandbox")
    results = zipfile.ZipFile(io.BytesIO(researcher.get(f"{page}results.zip").getvalue()))
    assert {"report.html", "estimates.csv", "error_rates.pdf"} <= set(results.namelist())
    assert b"Private reason" in results.read("report.html")
    withdraw(person.record)
    assert researcher.get(f"{page}report.html").status_code == 404


def test_an_analysis_that_fails_says_why(researcher, make_counting, monkeypatch):
    monkeypatch.setattr(sys, "executable", shutil.which("false"))
    person = Counter(study := make_counting("count = 1\npractice = 0"))
    person.play()
    researcher.post(page := f"/console/s/{study}/analysis/")
    while "It is running" in (text := researcher.get(page).text):
        time.sleep(0.1)
    assert ("The last analysis failed" in text, "Read the report" in text) == (True, False)
