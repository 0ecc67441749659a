from argparse import ArgumentParser
from pathlib import Path
from typing import Any

from labeling_study.labeling.study_file import PRESETS, StudyFile
from labeling_study.management.base import ProductCommand
from labeling_study.studies.settings_file import write_settings


class Command(ProductCommand):
    help = "Write a commented study.toml with the paper's design."
    needs_database = False

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("file", type=Path, metavar="FILE")
        parser.add_argument(
            "--preset",
            choices=PRESETS,
            default="default",
            help="replication keeps the paper's plain search and adds no questions",
        )

    def handle(self, *, file: Path, preset: str, **options: Any) -> None:
        write_settings(StudyFile.model_validate({"preset": preset}), file)
        self.say(f"Wrote {file}. Edit it, and pass it to build_stimuli and load_study as --config.")
