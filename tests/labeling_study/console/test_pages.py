import io
import zipfile

import pytest
from django.core.files.uploadedfile import SimpleUploadedFile

from tests.labeling_study.visitor import Visitor

UPLOAD = "/console/new/labeling/bundle/"


@pytest.mark.parametrize(
    ("files", "cause"),
    [
        (None, "not a zip"),
        ({"notes.txt": "x"}, "has no manifest.json"),
        (
            {"manifest.json": '{"format_version": 2}', "SHA256SUMS": f"{'0' * 64}  ../db.sqlite3"},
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
    assert not [*settings.HOME.rglob(".scratch-*")]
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


def test_what_a_participant_typed_stays_text_in_the_console(study, researcher):
    typed = '=1+1 "3-5"\n<script>alert(1)</script> 🙂'
    visitor = Visitor(study).consent().go_to("survey")
    event = {"token": "12345678", "kind": "query", "page": "survey", "detail": {"text": typed}}
    visitor.api("events", {"events": [event]})
    visitor.send(strategy=typed, pay_1=1)
    page = researcher.get(f"/console/s/{study.slug}/monitor/real/1/?page=99").text
    assert page.count("=1+1 &quot;3-5&quot;\n&lt;script&gt;alert(1)&lt;/script&gt; 🙂") == 2
