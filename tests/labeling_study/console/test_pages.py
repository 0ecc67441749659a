import io
import re
import zipfile
from datetime import timedelta

import pytest
from django.core.files.uploadedfile import SimpleUploadedFile
from django.utils import timezone

from labeling_study.console.monitor import Monitor
from labeling_study.studies.models import Study
from tests.labeling_study.visitor import Visitor, from_prolific

UPLOAD = "/console/new/labeling/bundle/"


def settings_of(study):
    return Study.objects.get(pk=study.pk).settings


def save_settings(researcher, study, **changes):
    url = f"/console/s/{study.slug}/settings/"
    page = researcher.get(url)
    shown = {f.name: f.value() for f in page.context["form"] if f.value() is not False}
    shown = {name: "" if value is None else value for name, value in shown.items()}
    sent = {name.replace("__", "."): value for name, value in changes.items()}
    return researcher.post(url, shown | {"was_frozen": page.context["study"].is_frozen} | sent)


def test_saving_the_settings_unchanged_changes_nothing(make_study, researcher):
    study = make_study(
        '[study]\nconsent = "A\\n\\n<b>"\nquestions = [{text = "é?", options = ["\\"", "b"], '
        'answer = "b"}]\n[trials]\nbonus_per_correct = 0.1'
    )
    assert save_settings(researcher, study).status_code == 302
    assert settings_of(study) == study.settings


def test_settings_are_checked_as_study_toml_is(study, researcher):
    for changes, cause in (
        ({"study__base_pay": "four"}, "study.base_pay"),
        ({"trials__clean": "11"}, "the bundle has 10"),
        ({"conditions": '[{ name = "a", display = "top_k" }]'}, "k: Field required"),
        ({"conditions": "[{"}, "as in study.toml"),
        ({"study__consent": "/etc/secret.txt"}, "paste its text"),
    ):
        assert cause in save_settings(researcher, study, **changes).text
    assert settings_of(study) == study.settings
    save_settings(researcher, study, preset="replication", study__base_pay="3.5")
    assert settings_of(study)["trials"]["search"] == "plain"


def test_a_frozen_study_takes_only_recruiting_settings(study, researcher):
    Visitor(study).consent()
    save_settings(researcher, study, study__base_pay="9", recruiting__completion_code="NEW")
    assert settings_of(study) == study.settings | {
        "recruiting": study.settings["recruiting"] | {"completion_code": "NEW"}
    }


@pytest.mark.parametrize(
    ("files", "cause"),
    [
        (None, "not a zip"),
        ({"notes.txt": "x"}, "has no manifest.json"),
        (
            {"manifest.json": '{"format_version": 1}', "SHA256SUMS": f"{'0' * 64}  ../db.sqlite3"},
            "line 1 of SHA256SUMS",
        ),
    ],
)
def test_an_upload_that_is_no_bundle_is_refused_and_leaves_nothing(
    researcher, settings, files, cause
):
    body = io.BytesIO(b"hello")
    if files:
        with zipfile.ZipFile(body, "w") as archive:
            for name, text in files.items():
                archive.writestr(name, text)
    problem = researcher.put(UPLOAD, body.getvalue()).json()["problem"]
    assert (cause in problem, str(settings.HOME) in problem) == (True, False)
    assert not [*settings.HOME.rglob(".partial-*"), *settings.HOME.glob(".scratch-*")]
    assert researcher.put(UPLOAD, b"x", CONTENT_LENGTH=str(5 * 2**30)).status_code == 413


def test_a_study_toml_can_come_with_the_bundle(stored_bundle, researcher):
    def make(text):
        config = SimpleUploadedFile("mine.toml", text)
        form = {"bundle": stored_bundle.checksum, "slug": "Mine", "config": config}
        return researcher.post("/console/new/labeling/", form)

    assert "study.titel is not a setting" in make(b"[study]\ntitel = 'x'").text
    assert make(b"[study]\ntitle = 'Mine'").url == "/console/s/mine/"
    again = researcher.get("/console/s/mine/data/study.toml").content
    assert "already in use" in make(again).text


def test_the_monitor_counts_each_standing_and_where_people_stopped(study, researcher):
    done, _, gone, excluded, erased = (
        from_prolific(study, name).go_to(page)
        for name, page in zip("abcde", ["complete", *["trials-1"] * 4], strict=True)
    )
    gone.answer(1)
    study.participants.filter(number=3).update(last_seen_at=timezone.now() - timedelta(hours=1))
    people = f"/console/s/{study.slug}/monitor/"
    researcher.post(f"{people}real/4/", {"action": "exclude", "reason": "=Bot"})
    researcher.post(f"{people}real/5/", {"action": "withdraw", "confirm": "P0004"})
    assert not erased.record.withdrawn_at
    researcher.post(f"{people}real/5/", {"action": "withdraw", "confirm": "P0005"})
    monitor = Monitor(study, "real")
    assert monitor.counts["All"] == [1, 1, 1, 1, 1, 5]
    assert {place: sum(n) for place, n in monitor.dropouts.items()} == {
        "trials-1, with 1 answered": 1
    }
    assert monitor.seconds_per_trial["16"][monitor.arms.index(done.record.arm)] == 5
    assert re.search(r"Money owed</dt><dd>\$8\.00", researcher.get(people).text)
    assert researcher.post(people, {"who": " D "}).url == f"{people}real/{excluded.record.number}/"

    download = researcher.get(f"/console/s/{study.slug}/data/export.zip")
    with zipfile.ZipFile(io.BytesIO(download.getvalue())) as archive:
        assert b",'=Bot," in archive.read("participants.csv")
        assert "recruiter_ids.csv" not in archive.namelist()


def test_what_a_participant_typed_stays_text_in_the_console(study, researcher):
    typed = '=1+1 "3-5"\n<script>alert(1)</script> 🙂'
    visitor = Visitor(study).consent().go_to("survey")
    event = {"token": "12345678", "kind": "query", "page": "survey", "detail": {"text": typed}}
    visitor.api("events", {"events": [event]})
    visitor.send(strategy=typed, pay_1=1)
    page = researcher.get(f"/console/s/{study.slug}/monitor/real/1/?page=99").text
    assert page.count("=1+1 &quot;3-5&quot;\n&lt;script&gt;alert(1)&lt;/script&gt; 🙂") == 2
