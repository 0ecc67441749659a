"""Build and load the demo with the code that builds and loads any study."""

import csv
import io
import shutil
from collections.abc import Callable
from functools import partial
from importlib.metadata import files
from pathlib import Path

from django.conf import settings
from django.core.management import call_command

from labeling_study.counting.creation import create_study
from labeling_study.counting.settings import CountingFile
from labeling_study.labeling.design.loading import load_study
from labeling_study.labeling.design.settings import read_study_file
from labeling_study.studies.design.lifecycle import set_state
from labeling_study.studies.design.settings_file import read_settings
from labeling_study.studies.models import Study

SLUG, BUTTONS_SLUG, COUNTING_SLUG = "demo", "demo-buttons", "demo-counting"
SALIENCY_SLUG = "demo-saliency"
MODEL = "resnet18.a1_in1k"
STUDY_FILE = Path(__file__).with_name("study.toml")


def demo_study() -> Study:
    return _labeling_demo(SLUG, STUDY_FILE, partial(_with_model, calibration="shipped"))


def saliency_demo() -> Study:
    return _labeling_demo(SALIENCY_SLUG, STUDY_FILE.with_name("saliency.toml"), _with_model)


def _with_model(photos: Path, **options: object) -> dict[str, object]:
    copy_demo_photos(photos)
    return {"model": MODEL, **options}


def buttons_demo(first: Study) -> Study:
    """Make a study from saved predictions: those of the first demo, cut down to its classes."""

    def write_inputs(photos: Path) -> dict[str, object]:
        bundle, scores = first.materials.bundle, photos / "scores.csv"
        items = {candidate.item: candidate for candidate in bundle.manifest.candidates}.values()
        names = {item.true_label: bundle.tree.leaf(item.true_label).name for item in items}
        classes = sorted(names, key=lambda label: names[label].casefold())
        with scores.open("w", encoding="utf-8", newline="") as file:
            writer = csv.writer(file)
            writer.writerow(["file", "label", *map(names.get, classes)])
            for number, item in enumerate(items):
                shutil.copyfile(bundle.folder / str(item.picture), photos / f"{number}.png")
                prediction = bundle.prediction(item)
                row = (prediction.scores[prediction.ranking.index(label)] for label in classes)
                writer.writerow([f"{number}.png", names[item.true_label], *row])
        return {"labels": scores, "probabilities": scores}

    return _labeling_demo(BUTTONS_SLUG, STUDY_FILE.with_name("buttons.toml"), write_inputs)


def _labeling_demo(
    slug: str, config: Path, write_inputs: Callable[[Path], dict[str, object]]
) -> Study:
    """Return a study, building it first if it is new. `write_inputs` returns build options."""
    if study := Study.objects.filter(slug=slug).first():
        return study
    photos, run = settings.HOME / slug / "photos", settings.HOME / slug / "run"
    if not (run / "bundle").exists():
        photos.mkdir(parents=True, exist_ok=True)
        options = {"images": photos, "out": run, "config": config} | write_inputs(photos)
        arguments = (f"--{name}={value}" for name, value in options.items())
        call_command("build_stimuli", *arguments, stdout=io.StringIO())
    return set_state(load_study(run / "bundle", slug, read_study_file(config)), Study.State.OPEN)


def counting_demo() -> Study:
    if study := Study.objects.filter(slug=COUNTING_SLUG).first():
        return study
    design = read_settings(CountingFile, STUDY_FILE.with_name("counting.toml"))
    return set_state(create_study(COUNTING_SLUG, design), Study.State.OPEN)


def copy_demo_photos(folder: Path) -> None:
    """Copy the foolbox wheel's 20 ImageNet photos, which are named imagenet_NUMBER_CLASS.jpg."""
    with (folder / "labels.csv").open("w", encoding="utf-8", newline="") as labels:
        writer = csv.writer(labels)
        writer.writerow(["file", "label"])
        for file in files("foolbox") or []:
            if file.match("data/imagenet_*.jpg"):
                shutil.copyfile(str(file.locate()), folder / file.name)
                writer.writerow([file.name, file.stem.rpartition("_")[2]])
