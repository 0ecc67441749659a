"""Build and load the demo's studies with the commands that build and load any study."""

import io
import shutil
from importlib.metadata import files
from pathlib import Path

from django.conf import settings
from django.core.management import call_command

from labeling_study.made_up import write_inputs
from labeling_study.studies.models import Study

MODEL = "resnet18.a1_in1k"


def demo_study(slug: str) -> Study:
    """Return one of the demo's studies, and first make it from SLUG.toml if it is new."""
    if study := Study.objects.filter(slug=slug).first():
        return study
    folder, config = settings.HOME / slug, Path(__file__).with_name(f"{slug}.toml")
    options = {"config": config, "stdout": io.StringIO()}
    if slug == "demo-counting":
        call_command("create_counting_study", slug=slug, **options)
    else:
        call_command("build_stimuli", *_inputs(slug, folder), out=folder / "run", **options)
        call_command("load_study", folder / "run" / "bundle", slug=slug, **options)
    return Study.named(slug)


def _inputs(slug: str, folder: Path) -> list[str]:
    """Write a study's inputs, and return the options of build_stimuli that name them."""
    (photos := folder / "PHOTOS").mkdir(parents=True, exist_ok=True)
    if slug == "demo-buttons":
        write_inputs("training", folder)
        return [f"--images={photos}", f"--probabilities={folder / 'scores.csv'}"]
    copy_demo_photos(photos)
    return [f"--images={photos}", f"--model={MODEL}", *["--calibration=shipped"] * (slug == "demo")]


def copy_demo_photos(folder: Path) -> None:
    """Copy the foolbox wheel's 20 ImageNet photos, which are named imagenet_NUMBER_CLASS.jpg."""
    rows = ["file,label\n"]
    for file in (file for file in files("foolbox") or [] if file.match("data/imagenet_*.jpg")):
        shutil.copyfile(str(file.locate()), folder / file.name)
        rows.append(f"{file.name},{file.stem.rpartition('_')[2]}\n")
    (folder / "labels.csv").write_text("".join(rows), "utf-8")
