"""What users stored with release 0.2.0 opens whole. These tests stay for good."""

import json

import pytest

from labeling_study.studies.models import Study
from stimuli_pipeline.bundle import Bundle
from tests.commands import refusal, run
from tests.host import read_csv
from tests.upgrades.participant import Participant
from tests.upgrades.stored import address_of, assert_same_export, browser, contents, download_export

RELEASE = "0.2.0"
STUDIES = ["first", "dialogue", "pictures", "counting"]


@pytest.mark.parametrize("slug", STUDIES)
def test_the_database_exports_what_it_did(upgraded, console, slug, tmp_path):
    assert_same_export(upgraded.folder / "exports" / slug, download_export(console, slug, tmp_path))
    for tab in ("", "settings/", "monitor/", "monitor/real/1/", "payments/", "data/", "analysis/"):
        assert console.get(f"/console/s/{slug}/{tab}").status_code == 200


@pytest.mark.parametrize("slug", ["first", "dialogue", "pictures"])
def test_the_person_half_way_goes_on_from_their_step_and_keeps_their_answers(
    upgraded, console, slug, tmp_path
):
    with browser(upgraded) as client:
        person = Participant(client, address_of(upgraded.folder, slug, "halfway"))
        due = person.api("trial").json()["trial"]
        person.take_part()
    place = (1, 2, "feedback") if slug == "pictures" else (2, 2, "answer")
    assert (due["position"], due["step"], due["step_kind"]) == place
    assert all(words in person.html for words in ("P0003", "C0DE42"))
    before, after = (
        [row for row in read_csv(folder / "responses.csv") if row["participant"] == "P0003"]
        for folder in (upgraded.folder / "exports" / slug, download_export(console, slug, tmp_path))
    )
    assert (len(after), after[0]["chosen_label"]) == (4, before[0]["chosen_label"])


def test_the_backup_restores_whole(restored, old, tmp_path):
    for slug in STUDIES:
        run("export", slug, "--out", tmp_path / slug)
        assert_same_export(old / "exports" / slug, tmp_path / slug)
    batches = Study.named("first").batches.order_by("number")
    assert [(b.kind, bool(b.sent_at), bool(b.paid_at)) for b in batches] == [
        ("approval", True, True),
        ("bonus", True, True),
        ("approval", True, True),
        ("bonus", True, False),
    ]


@pytest.mark.parametrize("slug", ["first", "counting"])
def test_people_who_were_dealt_from_the_seed_alone_go_in_no_package(restored, slug, tmp_path):
    assert "in which order they came" in refusal("package", slug, "--out", tmp_path / "public.zip")
    assert not (tmp_path / "public.zip").exists()


@pytest.mark.parametrize(("items", "slug"), [("texts", "dialogue"), ("pictures", "pictures")])
def test_the_bundle_loads_and_is_left_as_it_was(old, transactional_db, items, slug):
    before = contents(bundle := old / items / "bundle")
    assert json.loads(before[bundle / "manifest.json"])["format_version"] == 2
    run("load_study", bundle, "--slug", "again", "--config", old / f"{slug}.toml")
    assert "finished" in run("simulate", "again", "--participants", 1)
    stored = Study.named("again").materials.bundle
    assert contents(bundle) == before
    assert sorted(contents(stored.folder).values()) == sorted(before.values())


def test_the_calibration_is_reused(old):
    inputs = {"texts": "texts.csv", "probabilities": "texts.csv", "config": "first.toml"}
    inputs |= {"calibration": "texts/calibration.json", "out": "run"}
    run("build_stimuli", *(f"--{name}={old / file}" for name, file in inputs.items()))
    was, now = (json.loads((old / at / "calibration.json").read_text()) for at in ("texts", "run"))
    assert now.items() >= was.items()
    assert len(Bundle(old / "run" / "bundle").stimuli) == 12


@pytest.mark.slow
def test_the_export_is_analysed(old):
    assert "report.html" in run("analyze", old / "exports" / "dialogue", "--out", old / "out")
