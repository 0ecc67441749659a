"""What users stored with release 0.1.0 opens whole. These tests stay for good."""

import json
import re

import pytest

from labeling_study.studies.design.lifecycle import change_settings
from labeling_study.studies.design.protocol import protocol_hash
from labeling_study.studies.models import Study
from labeling_study.studies.payments import batches
from labeling_study.studies.tasks import task_of
from stimuli_pipeline.bundle import Bundle
from tests.commands import refusal, run
from tests.stimuli_pipeline.colours import write_photos
from tests.upgrades.participant import Participant
from tests.upgrades.stored import (
    address_of,
    assert_same_export,
    browser,
    contents,
    download_export,
    post,
)

RELEASE = "0.1.0"
TASKS = ["labeling", "counting"]


@pytest.mark.parametrize("slug", [*TASKS, "draft"])
def test_the_database_exports_what_it_did(upgraded, console, slug, tmp_path):
    assert_same_export(upgraded.folder / "exports" / slug, download_export(console, slug, tmp_path))
    for tab in ("", "settings/", "monitor/", "payments/", "data/", "analysis/"):
        assert console.get(f"/console/s/{slug}/{tab}").status_code == 200


@pytest.mark.parametrize("slug", TASKS)
def test_the_person_half_way_finishes_at_their_old_address_and_is_paid_once(
    upgraded, console, slug
):
    address = address_of(upgraded.folder, slug, "halfway")
    with browser(upgraded) as client:
        assert Participant(client, f"/s/{slug}/?PROLIFIC_PID=halfway").address == address
        client.cookies.clear()
        (person := Participant(client, address)).take_part()
    assert all(words in person.html for words in ("P0003", "C0DE42"))
    assert "Paid on" in console.get(f"/console/s/{slug}/payments/1/").text
    post(console, payments := f"/console/s/{slug}/payments/", decision="accept", people="3")
    assert re.search(r">halfway</textarea>", post(console, payments, batch="approval").text)


def test_the_upgrade_lists_everyone_in_the_records_for_a_later_restore(upgraded):
    records = [json.loads(path.read_text()) for path in upgraded.folder.glob("data/records/*.json")]
    assert sorted(len(record["participants"]) for record in records) == [1, 3, 3]


def test_the_backup_restores_whole(restored, old, tmp_path):
    assert ("on hold" in restored, "does not say who joined" in restored) == (True, True)
    for slug in (*TASKS, "draft"):
        run("export", slug, "--out", tmp_path / slug, "--include-simulated")
        assert_same_export(old / "exports" / slug, tmp_path / slug)
    assert batches.text_to_paste(batches.make_batch(Study.named("labeling"), "real", "bonus"))


@pytest.mark.parametrize("slug", [*TASKS, "draft"])
def test_newer_settings_are_no_change_to_an_older_study(restored, slug):
    study = Study.named(slug)
    before, count = protocol_hash(study), study.participants.count()
    values = task_of(study).settings_model.from_stored(study.settings).model_dump(mode="json")
    values["recruiting"]["completion_code"] = "NEW"
    change_settings(study, task_of(study).settings_model.model_validate(values))
    study = Study.named(slug)
    assert study.recruiting.completion_code == "NEW"
    assert (protocol_hash(study), study.participants.count()) == (before, count)
    assert values["trials"].get("enlarge_small_pictures", False) is False


def test_the_bundle_loads_and_is_left_as_it_was(old, transactional_db):
    before = contents(old / "bundle")
    run("load_study", old / "bundle", "--slug", "again", "--config", old / "labeling.toml")
    assert "finished" in run("simulate", "again", "--participants", 1)
    stored = Study.named("again").materials.bundle
    assert contents(old / "bundle") == before
    assert sorted(contents(stored.folder).values()) == sorted(before.values())


def test_without_a_config_a_small_bundle_gets_the_trials_that_it_can_serve(old, transactional_db):
    assert "labels 4 of 4 stimuli" in run("load_study", old / "bundle", "--slug", "plain")
    (config := old / "mine.toml").write_text("[trials]\ncorrupted = 3\n")
    remedy = refusal("load_study", old / "bundle", "--slug", "mine", "--config", config)
    config.write_text("[trials]\n" + re.search(r"Write (.*) under", remedy)[1])
    assert "labels 4 of 4" in run(
        "load_study", old / "bundle", "--slug", "mine", "--config", config
    )


def test_the_calibration_is_reused_and_gives_the_same_sets(old, tmp_path):
    inputs = {"model": "model.py", "classes": "classes.txt", "config": "labeling.toml"}
    options = [f"--{name}={old / file}" for name, file in inputs.items()]
    options += ["--images", write_photos(tmp_path / "photos", 300, seed=0), "--workers", 1]
    run("build_stimuli", *options, "--calibration", old / "calibration.json", "--out", old / "run")
    made = json.loads((old / "run" / "calibration.json").read_text())
    assert made.items() >= json.loads((old / "calibration.json").read_text()).items()
    assert len(Bundle(old / "run" / "bundle").stimuli) == 4


@pytest.mark.parametrize("slug", ["counting", pytest.param("labeling", marks=pytest.mark.slow)])
def test_the_export_is_analysed_and_one_from_a_newer_release_is_refused(old, slug):
    export = old / "exports" / slug
    assert "report.html" in run("analyze", export, "--out", old / "out")
    description = json.loads((export / "study.json").read_text()) | {"format_version": 99}
    (export / "study.json").write_text(json.dumps(description))
    assert "Upgrade" in refusal("analyze", export, "--out", old / "out")
