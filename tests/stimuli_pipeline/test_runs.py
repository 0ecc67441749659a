"""The run folder's cache, and all that must not change a run's result."""

import os
import re
import shutil
import subprocess
import sys
from dataclasses import replace
from unittest.mock import Mock

import pytest
import torch
from filelock import FileLock
from PIL import Image

from stimuli_pipeline import workers
from stimuli_pipeline.build import build_stimuli
from stimuli_pipeline.bundle import Bundle
from stimuli_pipeline.corruptions import CORRUPTIONS, PAPER_CORRUPTIONS, SHIFTS
from stimuli_pipeline.datasets import decoding
from stimuli_pipeline.datasets.classes import Classes
from stimuli_pipeline.datasets.photos import Photo, check_photos
from stimuli_pipeline.errors import PipelineError
from stimuli_pipeline.job import Job, Source
from stimuli_pipeline.processes import ProcessGroup
from stimuli_pipeline.scoring.halving import Halving
from stimuli_pipeline.scoring.model_scorer import ModelScorer
from stimuli_pipeline.scoring.models.devices import describe, find_device
from stimuli_pipeline.scoring.models.loading import load_classifier
from stimuli_pipeline.scoring.rendering import Renderer
from stimuli_pipeline.scoring.scorer import Picture, Speed
from stimuli_pipeline.settings import StimuliSettings
from tests.host import CHECKOUT
from tests.stimuli_pipeline.colours import MODEL, NAMES, scored, write_model, write_photos
from tests.stimuli_pipeline.lab import SWAPPED_PROFILE

DESIGN = {"corruptions": ["snow", "defocus_blur"], "clean": 1, "corrupted": 0, "candidates": 3}
PHOTOS, PICTURES = 300, 150 + 3 * 150
# benchmarks/cuda.py runs these tests on a GPU.
DEVICE = os.environ.get("PIPELINE_TEST_DEVICE", "cpu")
SPEED = Speed(batch_size=48, precision="full", corrupt_on="workers")


def job_in(folder):
    return Job(
        folder / "photos",
        folder / "run",
        StimuliSettings(**DESIGN),
        [Source("model", str(folder / "model.py"))],
        classes=folder / "classes.txt",
        device=DEVICE,
        speed=SPEED,
    )


@pytest.fixture(scope="module")
def first(tmp_path_factory, no_workers):
    """The bundle of one plain run, which the others must equal."""
    write_model(folder := tmp_path_factory.mktemp("first"))
    write_photos(folder / "photos", PHOTOS, seed=0)
    bundle = build_stimuli(job_in(folder))
    assert len(scored(folder)) == PICTURES
    return bundle


@pytest.fixture
def job(first, tmp_path):
    write_model(tmp_path)
    (tmp_path / "photos").symlink_to(first.folder.parents[1] / "photos")
    return job_in(tmp_path)


@pytest.fixture
def own_photos(job):
    shared = job.images.readlink()
    job.images.unlink()
    shutil.copytree(shared, job.images)


@pytest.fixture
def built(job, first):
    """A job whose run folder is as the first run left it."""
    shutil.copytree(first.folder.parent, job.out)
    return job


def model_of(job):
    return job.sources[0].value


def with_settings(job, **changes):
    return replace(job, settings=StimuliSettings(**DESIGN | changes))


def candidates(bundle):
    return [(c.id, c.item, c.checksum, c.advice_of().sets) for c in bundle.manifest.candidates]


def command(job, *launcher):
    (config := job.out.with_name("study.toml")).write_text(
        "[stimuli]\n" + "".join(f"{name} = {value}\n" for name, value in DESIGN.items())
    )
    options = {"images": job.images, "out": job.out, "model": model_of(job), "classes": job.classes}
    options |= {"device": DEVICE, "precision": "full", "batch-size": SPEED.batch_size}
    options |= {"corrupt-on": SPEED.corrupt_on}
    arguments = [f"--{name}={value}" for name, value in options.items()]
    return [sys.executable, *launcher, "build_stimuli", *arguments, f"--config={config}"]


def test_batch_size_and_workers_change_nothing(job, first):
    job = replace(job, speed=replace(SPEED, batch_size=21, workers=2))
    assert candidates(build_stimuli(job)) == candidates(first)


def test_threads_make_the_same_pictures_where_workers_can_t_be_forked(job, first, monkeypatch):
    monkeypatch.setattr(workers, "CAN_FORK", False)
    assert candidates(build_stimuli(job)) == candidates(first)


def test_a_run_says_its_device_and_speed_and_halves_batches_to_fit(job, first, monkeypatch, capsys):
    monkeypatch.setenv("FITS", "20")
    said = []
    assert candidates(build_stimuli(job, say=said.append)) == candidates(first)
    assert len(scored(job.out.parent)) == PICTURES
    assert [line for line in map(str, said) if line not in first.manifest.notes] == [
        f"The model runs on {describe(find_device(DEVICE))}, in full precision.",
        "48 pictures do not fit in memory. Going on with 24.",
        "24 pictures do not fit in memory. Going on with 12.",
    ]
    assert re.search(r"100%.* 400 of 400, [\d.]+ pictures/s, 00:00 left", capsys.readouterr().err)


def test_halving_stops_at_one_picture_and_hides_no_other_error():
    with pytest.raises(PipelineError, match="too little memory for even one picture"):
        Halving(8, print).map(
            Mock(side_effect=torch.OutOfMemoryError("CUDA out of memory.")), range(5)
        )
    with pytest.raises(RuntimeError, match="shapes"):
        Halving(8, print).map(Mock(side_effect=RuntimeError("shapes differ")), range(5))


def test_photos_of_several_sizes_are_shifted_on_the_device_as_in_workers(job):
    classifier = load_classifier(model_of(job), device=find_device(DEVICE), classes=Classes(NAMES))
    sizes = [(48, 36), (48, 36), (48, 37), (130, 36), (48, 36)]
    for number, size in enumerate(sizes):
        Image.open(job.images / f"{number}.png").resize(size).save(job.out.parent / f"{number}.png")
    listed = [Photo(job.out.parent / f"{n}.png", n, str(n), "") for n in range(5)]
    shifts = ("none", *PAPER_CORRUPTIONS, "pgd")
    # One photo lacks a picture, as in a run that is resumed.
    pictures = [Picture(photo, name) for photo in check_photos(listed, "") for name in shifts][1:]

    def crops(on_device):
        renderer = Renderer(classifier, job.settings, frozenset(on_device))
        groups = renderer.finish(pictures, renderer.begin(pictures))
        made = {p: crop for group, crops in groups for p, crop in zip(group, crops, strict=True)}
        return torch.stack([made[picture] for picture in pictures]).cpu().int()

    in_workers = crops(())
    assert (crops(shifts) - in_workers).abs().max() <= 2
    assert (crops(["snow"]) - in_workers).abs().max() <= 2


def test_pictures_are_made_on_a_device_without_asking_it_for_any_value(job):
    # The meta device holds no values, so it refuses all that would make the host wait for a GPU.
    classifier = load_classifier(model_of(job), device=torch.device("meta"), classes=Classes(NAMES))
    photos = check_photos([Photo(job.images / f"{n}.png", n, str(n), "") for n in range(3)], "")
    shifts = ("none", *PAPER_CORRUPTIONS)
    pictures = [Picture(photo, name) for photo in photos for name in shifts]
    renderer = Renderer(classifier, job.settings, frozenset(shifts))
    ((made, crops),) = renderer.finish(pictures, renderer.begin(pictures))
    assert (made, crops.device.type, crops.shape) == (pictures, "meta", (18, 16, 16, 3))


def test_changing_alpha_the_method_or_the_strata_runs_no_model_and_keeps_earlier_results(
    built, first
):
    job = built
    assert build_stimuli(job).checksum == first.checksum
    assert not (job.out / "earlier").exists()
    second = build_stimuli(with_settings(job, alpha=0.02, method="aps", clean=2, candidates=9))
    assert scored(job.out.parent) == ""
    assert len(second.stimuli) == 8
    assert Bundle(job.out / "earlier" / "1" / "bundle").checksum == first.checksum


def test_only_what_depends_on_a_change_is_scored_again(job, tmp_path, own_photos):
    build_stimuli(job := with_settings(job, corruptions=[]))
    assert len(scored(tmp_path)) == PHOTOS
    Image.open(job.images / "7.png").rotate(180).save(job.images / "7.png")
    build_stimuli(with_settings(job, corruptions=[], seed=1))
    assert len(scored(tmp_path)) == 1
    for severity in (4, 5):
        build_stimuli(with_settings(job, corruptions=["frost"], severity=severity))
        assert len(scored(tmp_path)) == PHOTOS // 2
    (tmp_path / "model.py").write_text(MODEL.replace("4000", "3000"))
    build_stimuli(job)
    assert len(scored(tmp_path)) == PHOTOS


@pytest.mark.usefixtures("own_photos")
def test_logits_stored_before_profiles_were_applied_are_not_reused(job, tmp_path, monkeypatch):
    Image.open(job.images / "7.png").save(job.images / "7.png", icc_profile=SWAPPED_PROFILE)
    with monkeypatch.context() as before:
        before.setattr(decoding, "_to_srgb", lambda profile, mode: None)
        build_stimuli(job := with_settings(job, corruptions=[]))
    scored(tmp_path)
    build_stimuli(job)
    assert len(scored(tmp_path)) == 1


def test_a_model_s_softmax_is_undone_and_its_sigmoid_is_refused(job, tmp_path):
    expected = candidates(build_stimuli(job := with_settings(job, corruptions=[])))
    ending_in = MODEL.replace("return -(", "return (-(").replace("/ 4000", "/ 4000).{}")
    (tmp_path / "model.py").write_text(ending_in.replace(".{}", ".softmax(1)"))
    assert candidates(build_stimuli(job)) == expected
    (tmp_path / "model.py").write_text(ending_in.replace(".{}", ".sigmoid()"))
    with pytest.raises(PipelineError, match=r"not logits.*sigmoid"):
        build_stimuli(job)


def test_a_picture_that_its_shift_made_blank_is_no_candidate(job, monkeypatch):
    monkeypatch.setitem(SHIFTS, "snow", Mock(apply=lambda pixels, *_: pixels * 0))
    job = with_settings(job, corruptions=["snow"], candidates=150)
    made = {c.factors["corruption"] for c in build_stimuli(job).manifest.candidates}
    assert made == {"none"}


def test_a_stored_file_that_is_damaged_is_scored_again(built, first):
    next(built.out.glob("logits/snow-*/*.npy")).write_bytes(b"")
    assert candidates(build_stimuli(built)) == candidates(first)


@pytest.mark.slow
def test_a_killed_run_resumes_with_the_same_result(job, first, tmp_path):
    environment = os.environ | {"DIE_AFTER": "400"}
    run = command(job, "-m", "labeling_study")
    assert subprocess.run(run, cwd=CHECKOUT, env=environment, start_new_session=True).returncode < 0
    scored(tmp_path)
    assert not (job.out / "bundle").exists()
    assert candidates(build_stimuli(job)) == candidates(first)
    assert 0 < len(scored(tmp_path)) <= PICTURES - 200


@pytest.mark.slow
def test_two_processes_under_torchrun_share_the_work_and_give_the_same_result(job, first, tmp_path):
    torchrun = ("-m", "torch.distributed.run", "--standalone", "--local-addr=127.0.0.1")
    run = command(job, *torchrun, "--nproc-per-node=2", "-m", "labeling_study")
    said = subprocess.check_output(run, cwd=CHECKOUT, text=True)
    assert said.count("Wrote 4 stimuli") == 1
    assert candidates(Bundle(job.out / "bundle")) == candidates(first)
    ranks = scored(tmp_path)
    assert len(ranks) == PICTURES
    assert ranks.count("1") == pytest.approx(PICTURES / 2, rel=0.2)


def test_two_runs_can_t_share_a_folder_at_once(job):
    with FileLock(job.out / ".lock"), pytest.raises(PipelineError, match="Another build_stimuli"):
        build_stimuli(job)


def test_each_held_out_photo_is_decoded_once_for_all_shifts(job, tmp_path, monkeypatch):
    def read_photo(*arguments, real=decoding.read_photo, **options):
        with (tmp_path / "decoded").open("a") as file:
            file.write(".")
        return real(*arguments, **options)

    monkeypatch.setattr(decoding, "read_photo", read_photo)
    manifest = build_stimuli(job).manifest
    written = len(manifest.candidates) + sum(map(len, manifest.label_pictures))
    # The 50 held-out photos of the early accuracy check are decoded for that too.
    assert (tmp_path / "decoded").stat().st_size == PHOTOS + 50 + written


@pytest.mark.parametrize("speed", [{"precision": "mixed"}, {"corrupt_on": "device"}])
def test_after_an_inexact_pass_candidates_hold_exact_scores_and_their_strata(job, speed):
    job = replace(with_settings(job, candidates=100), speed=replace(SPEED, **speed))
    bundle = build_stimuli(job)
    thresholds = bundle.manifest.provenance["calibration"]["thresholds"]
    classifier = load_classifier(model_of(job), device=torch.device("cpu"), classes=Classes(NAMES))
    for c in bundle.manifest.candidates:
        crop = classifier.crop(Image.open(bundle.folder / c.picture))
        scores = torch.from_numpy(classifier.logits(torch.from_numpy(crop)[None])[0]).softmax(0)
        assert -scores[c.true_label].log() == pytest.approx(c.advice_of().loss, abs=1e-5)
        assert (c.advice_of().loss <= thresholds["loss"]) == (c.factors["difficulty"] == "easy")
        assert (
            c.set_size <= thresholds["sizes"][c.factors["corruption"]][c.factors["difficulty"]]
        ) == (c.factors["size"] == "small")
    if "precision" in speed:
        assert len(bundle.manifest.candidates) < sum(p.items for p in bundle.manifest.pools)
    scored(job.out.parent)
    assert build_stimuli(job).checksum == bundle.checksum
    assert scored(job.out.parent) == ""


def test_one_run_holds_every_method_at_every_alpha(job):
    bundle = build_stimuli(with_settings(job, other_alphas=[0.3], other_methods=["LAC", "aps"]))
    kinds = [(method, alpha) for method in ("raps", "lac", "aps") for alpha in (0.05, 0.3)]
    sizes = [c.advice_of().sets for c in bundle.manifest.candidates]
    assert [(held.method, held.alpha) for held in bundle.manifest.adviser().set_kinds] == kinds
    totals = [sum(column) for column in zip(*sizes, strict=True)]
    assert all(wide > narrow for wide, narrow in zip(totals[::2], totals[1::2], strict=True))
    assert "Set methods" in (job.out / "report.html").read_text()


def test_the_survey_lists_all_15_corruptions_and_picks_the_worst(job):
    pytest.importorskip("imagecorruptions", reason="OpenCV needs libGL", exc_type=ImportError)
    bundle = build_stimuli(with_settings(job, pick_worst=2, survey_photos=40))
    table = (job.out / "report.html").read_text().split("Table S1.")[1].split("</table>")[0]
    rows = re.findall(r'<td class="key">(\w+)</td><td>40</td><td>([\d.]+)', table)
    top1 = {name: float(accuracy) for name, accuracy in rows}
    assert set(top1) == {"none", *CORRUPTIONS}
    picked = sorted(top1[name] for name in bundle.manifest.settings.corruptions)
    assert picked == sorted(top1[name] for name in CORRUPTIONS)[:2]


def test_an_attack_is_a_shift_like_any_other(job):
    bundle = build_stimuli(with_settings(job, corruptions=["fgsm"], candidates=150))
    clean, attacked = (
        {
            c.item: c.advice_of().loss
            for c in bundle.manifest.candidates
            if c.factors["corruption"] == name
        }
        for name in ("none", "fgsm")
    )
    assert sum(attacked[photo] > clean[photo] for photo in clean) > 0.95 * len(clean) > 100


def test_a_process_that_can_t_see_the_others_logits_asks_for_a_shared_folder(job, monkeypatch):
    photos = check_photos([Photo(job.images / f"{n}.png", n, str(n), "") for n in range(2)], "")
    classifier = load_classifier(model_of(job), device=find_device(DEVICE), classes=Classes(NAMES))
    monkeypatch.setattr(ProcessGroup, "gathered", lambda self, value: [value] * 2)
    scorer = ModelScorer(classifier, job.settings, job.out, Speed(1), ProcessGroup(0, 2))
    with pytest.raises(PipelineError, match="Give --out a shared"):
        scorer.score(photos, ["none"], "Scoring")
