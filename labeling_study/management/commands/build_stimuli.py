from argparse import ArgumentParser
from dataclasses import fields
from pathlib import Path
from typing import Any

from labeling_study.labeling.study_file import read_study_file
from labeling_study.management.base import ProductCommand, positive


class Command(ProductCommand):
    help = "Turn labelled photos into a bundle of stimuli, with a report."
    needs_database = False
    needs_extra = "pipeline"

    def add_arguments(self, parser: ArgumentParser) -> None:
        add = parser.add_argument
        add(
            "--images",
            type=Path,
            required=True,
            metavar="DIR",
            help="photos with a labels.csv, or one folder per synset",
        )
        add("--out", type=Path, required=True, metavar="RUN", help="the run folder to write")
        add("--model", metavar="NAME", help="wide_resnet101_2 (the default), or a timm name")
        add(
            "--weights",
            type=Path,
            metavar="FILE",
            help="the model's weights, in place of a download",
        )
        add("--label-pictures", type=Path, metavar="DIR", help="a photo of each label")
        add("--config", type=Path, metavar="FILE", help="a study.toml; see the init command")
        add(
            "--calibration",
            metavar="FILE",
            help='reuse an earlier run\'s calibration.json, or "shipped" for resnet18.a1_in1k',
        )
        add("--device", help="cpu, cuda or cuda:N (default: cuda if there is one)")
        add("--batch-size", type=positive, metavar="N", help="pictures per batch (default: 32)")
        add("--workers", type=positive, metavar="N", help="processes that decode and corrupt")

    def handle(self, *, out: Path, config: Path | None, **options: Any) -> None:
        settings = read_study_file(config).stimuli
        from stimuli_pipeline.build import Job, build_stimuli

        names = {field.name for field in fields(Job)} - {"settings"}
        given = {name: options[name] for name in names if options.get(name) is not None}
        bundle = build_stimuli(Job(out=out, settings=settings, **given))
        self.say(
            f"Wrote {len(bundle.stimuli)} stimuli and a practice one to {out / 'bundle'}.",
            *(f"- {note}" for note in bundle.manifest.notes),
            f"Look at {out / 'report.html'}, then run load_study.",
        )
