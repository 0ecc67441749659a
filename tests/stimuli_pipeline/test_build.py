"""Whole runs of a real classifier, on the demo's 20 photos."""

import json
import shutil
from dataclasses import replace
from pathlib import Path

import pytest
from PIL import ExifTags, Image

from stimuli_pipeline.build import build_stimuli
from stimuli_pipeline.bundle import ModelIdentity
from stimuli_pipeline.datasets import Photo, open_dataset
from stimuli_pipeline.errors import PipelineError
from stimuli_pipeline.job import Job, Source
from stimuli_pipeline.sampling.authors import read_authors_stimuli, read_representatives
from stimuli_pipeline.sampling.calibration import SHIPPED_FOLDER, read_calibration
from stimuli_pipeline.scoring.models import loading
from stimuli_pipeline.settings import StimuliSettings

FEW = {"easy_small": 1, "easy_large": 0, "hard_small": 1, "hard_large": 0}
SETTINGS = StimuliSettings(corruptions=["snow"], clean=FEW, corrupted=FEW, candidates=3)


@pytest.fixture(scope="module")
def logits(tmp_path_factory):
    return tmp_path_factory.mktemp("logits")


@pytest.fixture
def job(demo_photos, tmp_path, resnet, no_workers, monkeypatch):
    monkeypatch.setattr(loading, "load_classifier", lambda *_: resnet)
    photos = shutil.copytree(demo_photos, tmp_path / "photos")
    model = [Source("model", "resnet18.a1_in1k")]
    return Job(photos, tmp_path / "run", SETTINGS, model, calibration="shipped")


@pytest.fixture
def warm_job(job, logits):
    """A job that shares its stored logits with the others."""
    job.out.mkdir()
    (job.out / "logits").symlink_to(logits)
    return job


def refusal(job):
    with pytest.raises(PipelineError) as error:
        build_stimuli(job)
    return str(error.value)


def test_a_quota_that_can_t_be_met_leaves_only_logits(job):
    paper_quotas = StimuliSettings(corruptions=[])
    assert "clean, easy, large: needs 10, has 0 photos" in refusal(
        replace(job, settings=paper_quotas)
    )
    assert [path.name for path in job.out.iterdir()] == ["logits"]


def test_the_report_says_what_is_not_guaranteed_and_why_labels_have_no_pictures(warm_job):
    job = warm_job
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


def test_labels_that_are_off_by_one_stop_the_run_early(job):
    rows = [f"{p.name},{int(p.stem.split('_')[2]) + 1}\n" for p in job.images.glob("*.jpg")]
    (job.images / "labels.csv").write_text("file,label\n" + "".join(rows))
    assert "near chance" in refusal(job)
    assert [path.name[:4] for path in (job.out / "logits").iterdir()] == ["none"]


def test_too_few_photos_to_calibrate_on_are_told_the_number(job):
    assert "needs at least 52 photos" in refusal(replace(job, calibration=None))


def test_copies_of_a_photo_count_once(warm_job):
    job = warm_job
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


def test_a_calibration_without_a_version_is_read_and_a_newer_one_is_refused(tmp_path):
    saved = json.loads((SHIPPED_FOLDER / "resnet18.a1_in1k.json").read_text())
    identity, path = ModelIdentity(**saved["identity"]), tmp_path / "calibration.json"
    del saved["format_version"]
    path.write_text(json.dumps(saved))
    assert read_calibration(str(path), identity, SETTINGS).format_version == 1
    path.write_text(json.dumps(saved | {"format_version": 2, "sets": "in a new form"}))
    with pytest.raises(PipelineError, match=r"newer release.*Upgrade"):
        read_calibration(str(path), identity, SETTINGS)


def test_a_calibration_at_another_alpha_is_refused(job):
    settings = SETTINGS.model_copy(update={"alpha": 0.1})
    assert "made with alpha 0.05, but this run has 0.1" in refusal(replace(job, settings=settings))


def test_the_authors_photos_and_strata_are_reused_and_the_report_sets_ours_beside_them(warm_job):
    job = warm_job
    photos = sorted(open_dataset(job.images), key=lambda photo: photo.label)
    rows = [(3, "none", "Easy"), (5, "none", "Hard"), (8, "snow", "Easy"), (11, "snow", "Hard")]
    (theirs := job.out.with_name("theirs.csv")).write_text(
        "file_index,class_id,entropy,corruption,severity,difficulty,size,top1_acc,top10_acc,"
        "raps_coverage,set_size\n"
        + "".join(f"{i},{photos[i].label},7.25,{c},5,{d},Small,0,1,1,42\n" for i, c, d in rows)
    )
    (pictures := job.out.with_name("pictures.csv")).write_text(
        f"class_id,file_index\n{photos[0].label},0\n"
    )
    job = replace(job, authors_stimuli=theirs, authors_representatives=pictures)
    (exif := Image.Exif())[ExifTags.Base.Orientation] = 6
    Image.open(photos[3].path).resize((300, 200)).save(photos[3].path, exif=exif)
    bundle = build_stimuli(job)
    assert (bundle.stimuli[0].blocks[0].width, bundle.stimuli[0].blocks[0].height) == (300, 200)
    assert [(s.item, s.factors["corruption"], s.factors["difficulty"]) for s in bundle.stimuli] == [
        (photos[i].name, corruption, difficulty.lower()) for i, corruption, difficulty in rows
    ]
    assert photos[0].name not in {candidate.item for candidate in bundle.manifest.candidates}
    assert f">{bundle.stimuli[0].set_size} / 42<" in (job.out / "report.html").read_text()

    (job.images / photos[1].name).unlink()
    lines = (job.images / "labels.csv").read_text().splitlines(keepends=True)
    (job.images / "labels.csv").write_text("".join(x for x in lines if photos[1].name not in x))
    assert "line 2: photo 3 is not of class" in refusal(job)


def test_the_published_files_fit_the_paper_s_design(shared_data):
    photos = [Photo(Path(f"{n:05d}.JPEG"), n // 50, f"{n:05d}.JPEG", "") for n in range(50_000)]
    folder = shared_data / "zhang-2024"
    stimuli = read_authors_stimuli(folder / "stimuli.csv", photos[::-1], StimuliSettings())
    assert len(stimuli) == 80
    assert (stimuli[0].photo, stimuli[0].stratum) == ("39915.JPEG", ("none", "hard", "large"))
    assert len(read_representatives(folder / "representatives.csv", photos)) == 1000
