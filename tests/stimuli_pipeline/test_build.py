"""Whole runs of a real classifier, on the demo's 20 photos."""

import json
import shutil
from dataclasses import replace

import pytest

from stimuli_pipeline.build import Job, build_stimuli
from stimuli_pipeline.bundle import StimuliSettings
from stimuli_pipeline.calibration import SHIPPED_FOLDER
from stimuli_pipeline.errors import PipelineError
from stimuli_pipeline.photos import read_photo
from stimuli_pipeline.scoring import Scorer

FEW = {"easy_small": 1, "easy_large": 0, "hard_small": 1, "hard_large": 0}
SETTINGS = StimuliSettings(corruptions=["snow"], clean=FEW, corrupted=FEW, candidates=3)


@pytest.fixture
def job(demo_photos, tmp_path):
    photos = shutil.copytree(demo_photos, tmp_path / "photos")
    return Job(photos, tmp_path / "run", SETTINGS, "resnet18.a1_in1k", calibration="shipped")


def refusal(job):
    with pytest.raises(PipelineError) as error:
        build_stimuli(job)
    return str(error.value)


def test_batch_size_and_workers_change_nothing(job, tmp_path):
    first = build_stimuli(job)
    second = build_stimuli(replace(job, out=tmp_path / "again", batch_size=3, workers=2))
    assert first.checksum == second.checksum


def test_the_report_says_what_is_not_guaranteed_and_why_labels_have_no_pictures(job):
    (job.images / "imagenet_00_243.jpg").rename(job.images / "=<b>.jpg")
    labels = job.images / "labels.csv"
    labels.write_text(labels.read_text().replace("imagenet_00_243.jpg", "=<b>.jpg"))
    every_easy = SETTINGS.model_validate({"corruptions": [], "clean": FEW | {"easy_small": 16}})
    bundle = build_stimuli(replace(job, settings=every_easy))
    report = (job.out / "report.html").read_text()
    assert "coverage is not guaranteed" in report
    assert "No label pictures are shown" in report
    assert bundle.manifest.label_pictures == []
    assert "=&lt;b&gt;.jpg" in report
    assert ",'=<b>.jpg," in (job.out / "stimuli.csv").read_text()


def test_a_quota_that_can_t_be_met_leaves_only_logits_which_the_next_run_reuses(job, monkeypatch):
    paper_quotas = StimuliSettings(corruptions=["snow"])
    assert "clean, easy, large: needs 10, has 0 photos" in refusal(
        replace(job, settings=paper_quotas)
    )
    assert [path.name for path in job.out.iterdir()] == ["logits"]

    scored, batches = [], Scorer.batches
    monkeypatch.setattr(Scorer, "batches", lambda *args: scored.append(args[2]) or batches(*args))
    assert len(build_stimuli(job).stimuli) == 4
    assert "snow" not in scored

    before = (job.out / "stimuli.csv").read_bytes()
    assert "never overwritten" in refusal(job)
    assert (job.out / "stimuli.csv").read_bytes() == before


def test_labels_that_are_off_by_one_stop_the_run_early(job):
    rows = [f"{p.name},{int(p.stem.split('_')[2]) + 1}\n" for p in job.images.glob("*.jpg")]
    (job.images / "labels.csv").write_text("file,label\n" + "".join(rows))
    assert "near chance" in refusal(job)
    assert not job.out.exists()


def test_too_few_photos_to_calibrate_on_are_told_the_number(job):
    assert "needs at least 52 photos" in refusal(replace(job, calibration=None))


def test_copies_of_a_photo_count_once(job):
    shutil.copy(job.images / "imagenet_00_243.jpg", job.images / "copy.jpg")
    with (job.images / "labels.csv").open("a") as labels:
        labels.write("copy.jpg,243\n")
    manifest = build_stimuli(job).manifest
    assert manifest.provenance["held_out_photos"] == 20
    assert any("exact copies" in note for note in manifest.notes)


@pytest.mark.parametrize("part", ["model", "weights", "preprocessing", "classes"])
def test_a_calibration_of_another_model_is_refused(job, tmp_path, part):
    saved = json.loads((SHIPPED_FOLDER / "resnet18.a1_in1k.json").read_text())
    saved["identity"][part] = "0" * 64
    (tmp_path / "other.json").write_text(json.dumps(saved))
    assert f"made with {part} 000" in refusal(
        replace(job, calibration=str(tmp_path / "other.json"))
    )


def test_a_calibration_at_another_alpha_is_refused(job):
    settings = SETTINGS.model_copy(update={"alpha": 0.1})
    assert "made with alpha 0.05, but this run has 0.1" in refusal(replace(job, settings=settings))


def test_a_fresh_calibration_holds_a_set_for_each_alpha(job):
    one = FEW | {"hard_small": 0}
    settings = StimuliSettings(alpha=0.125, other_alphas=[0.5], corruptions=[], clean=one)
    # Small copies are hard for the model, so that some sets hold several labels.
    for path in list(job.images.glob("*.jpg")):
        for side in (40, 64):
            read_photo(path, side).save(path.with_name(f"{side}{path.name}"))
    rows = [f"{p.name},{p.stem.split('_')[2]}\n" for p in job.images.glob("*.jpg")]
    (job.images / "labels.csv").write_text("file,label\n" + "".join(rows))
    candidates = build_stimuli(
        replace(job, settings=settings, calibration=None)
    ).manifest.candidates
    assert {tuple(held.alpha for held in c.sets) for c in candidates} == {(0.125, 0.5)}
    assert sum(c.sets[1].size for c in candidates) < sum(c.sets[0].size for c in candidates)
