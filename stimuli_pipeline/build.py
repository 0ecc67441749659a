"""The whole pipeline: a folder of photos in, a run folder out."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from importlib.metadata import version
from pathlib import Path
from tempfile import TemporaryDirectory

from stimuli_pipeline.bundle import (
    FORMAT_VERSION,
    Bundle,
    BundleWriter,
    Manifest,
    StimuliSettings,
    select_stimuli,
)
from stimuli_pipeline.calibration import Calibration, read_calibration
from stimuli_pipeline.candidates import Draw, draw_pools, write_candidates
from stimuli_pipeline.classifiers import PAPER_MODEL, load_classifier
from stimuli_pipeline.datasets import Photo, open_dataset
from stimuli_pipeline.errors import PipelineError, bullets
from stimuli_pipeline.held_out import HeldOut, dataset_checksum, measure_held_out
from stimuli_pipeline.label_pictures import choose_label_pictures, write_label_pictures
from stimuli_pipeline.photos import check_photos
from stimuli_pipeline.report import write_report
from stimuli_pipeline.scoring import CheckedPhoto, Scorer
from stimuli_pipeline.stimuli_table import write_stimuli_table
from stimuli_pipeline.strata import PAPER_BAND
from wordnet_tree import LabelTree

# The bundle comes last, so that a run folder that has one is complete.
RESULTS = ("calibration.json", "stimuli.csv", "report.html", "bundle")
LIBRARIES = ("labeling-study", "torch", "torchvision", "timm", "numpy", "pillow")


@dataclass(frozen=True)
class Job:
    images: Path
    out: Path
    settings: StimuliSettings = field(default_factory=StimuliSettings)
    model: str = PAPER_MODEL
    weights: Path | None = None
    label_pictures: Path | None = None
    calibration: str | None = None
    device: str | None = None
    batch_size: int = 32
    workers: int | None = None


def build_stimuli(job: Job) -> Bundle:
    """Write all of `RESULTS` or none. Logits stay in the run folder either way."""
    _check_run_folder(job)
    listed = open_dataset(job.images)
    listed_examples = open_dataset(job.label_pictures) if job.label_pictures else []
    photos, notes = _distinct(_checked(listed, "Checking photos"))
    examples = _checked(listed_examples, "Checking label pictures") if listed_examples else []
    classifier = load_classifier(job.model, job.weights, job.device)
    saved = None
    if job.calibration:
        saved = read_calibration(job.calibration, classifier.identity, job.settings)
        notes.append(_reuse_note(saved, photos))

    scorer = Scorer(classifier, job.settings, job.batch_size, job.workers)
    held_out = measure_held_out(photos, scorer, saved, job.out)
    draws = draw_pools(held_out, scorer)
    _check_quotas(draws, job.settings)
    notes += _draw_notes(draws)

    with TemporaryDirectory(dir=job.out, prefix=".partial-") as name:
        staging = Path(name)
        writer = BundleWriter(staging / "bundle")
        manifest = _fill_bundle(writer, draws, held_out, scorer, examples, notes)
        bundle = writer.finish(manifest, LabelTree.imagenet())
        calibration = held_out.calibration.model_dump_json(indent=1) + "\n"
        (staging / "calibration.json").write_text(calibration, encoding="utf-8")
        write_stimuli_table(bundle, staging / "stimuli.csv")
        write_report(bundle, held_out, draws, staging / "report.html")
        for result in RESULTS:
            (staging / result).rename(job.out / result)
    return Bundle(job.out / "bundle")


def _check_run_folder(job: Job) -> None:
    if job.out.exists() and not job.out.is_dir():
        raise PipelineError(f"{job.out} is a file. Give --out a folder.")
    if job.out.resolve().is_relative_to(job.images.resolve()):
        raise PipelineError(f"{job.out} is inside the photos' folder. Give --out another place.")
    if present := [name for name in RESULTS if (job.out / name).exists()]:
        raise PipelineError(
            f"{job.out} already holds {', '.join(present)}, and results are never overwritten. "
            "Give --out a new folder, or move those away to reuse this folder's logits."
        )


def _checked(photos: list[Photo], description: str) -> list[CheckedPhoto]:
    checksums = check_photos([photo.path for photo in photos], description)
    return [
        CheckedPhoto(photo.path, photo.label, photo.name, checksum)
        for photo, checksum in zip(photos, checksums, strict=True)
    ]


def _distinct(photos: list[CheckedPhoto]) -> tuple[list[CheckedPhoto], list[str]]:
    """Keep one of each set of identical files, or none if their labels disagree."""
    first: dict[str, CheckedPhoto] = {}
    disputed = {p.checksum for p in photos if first.setdefault(p.checksum, p).label != p.label}
    kept = [photo for photo in first.values() if photo.checksum not in disputed]
    note = (
        f"{len(photos) - len(kept):,} files were left out as exact copies. A photo counts once, "
        "and not at all if its copies have different labels."
    )
    return kept, [note] if len(kept) < len(photos) else []


def _reuse_note(saved: Calibration, photos: list[CheckedPhoto]) -> str:
    if saved.photos == dataset_checksum(photos):
        return (
            "A saved calibration of these same photos was reused. All were held out, those that it "
            "was calibrated on too, so coverage here is not an independent check."
        )
    return "A saved calibration of other photos was reused, so coverage is not guaranteed on these."


def _check_quotas(draws: list[Draw], settings: StimuliSettings) -> None:
    quotas = settings.quotas()
    if short := [draw for draw in draws if draw.population < quotas[draw.stratum]]:
        raise PipelineError(
            "There are too few photos for the design. Use more photos, or lower stimuli.clean and "
            "stimuli.corrupted in study.toml.\n"
            + bullets(
                [
                    f"{d.stratum}: needs {quotas[d.stratum]}, has {d.population} photos"
                    for d in short
                ]
            )
        )


def _draw_notes(draws: list[Draw]) -> Iterator[str]:
    yield "The stimuli are not reviewed: look for wrong labels and telltale text in them."
    if widened := sum(draw.band != PAPER_BAND for draw in draws):
        yield (
            f"Photos were few, so the band of set sizes was widened beyond the 45th to 55th "
            f"percentile in {widened} of {len(draws)} strata."
        )


def _fill_bundle(
    writer: BundleWriter,
    draws: list[Draw],
    held_out: HeldOut,
    scorer: Scorer,
    examples: list[CheckedPhoto],
    notes: list[str],
) -> Manifest:
    candidates = write_candidates(draws, held_out, scorer, writer)
    stimuli, practice = select_stimuli(candidates, scorer.settings)
    chosen = choose_label_pictures(
        [*examples, *held_out.exemplars],
        {candidate.photo_checksum for candidate in candidates},
        len(LabelTree.imagenet()),
    )
    if not all(chosen):
        notes = [
            *notes,
            f"No label pictures are shown, only definitions: {sum(map(bool, chosen)):,} of "
            f"{len(chosen):,} labels have a picture, so having one would hint at the answer. "
            "Give --label-pictures a photo of every label.",
        ]
    return Manifest(
        format_version=FORMAT_VERSION,
        settings=scorer.settings,
        identity=scorer.classifier.identity,
        provenance={
            "held_out_photos": len(held_out.photos),
            "held_out_checksum": dataset_checksum(held_out.photos),
            "calibration": held_out.calibration.model_dump(mode="json", exclude={"identity"}),
            "device": scorer.classifier.device.type,
            "versions": {name: version(name) for name in LIBRARIES},
        },
        notes=notes,
        stimuli=[stimulus.id for stimulus in stimuli],
        practice=practice.id,
        label_pictures=write_label_pictures(chosen, writer) if all(chosen) else [],
        candidates=candidates,
    )
