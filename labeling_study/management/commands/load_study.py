from argparse import ArgumentParser
from pathlib import Path
from typing import Any

from labeling_study.labeling.design.loading import load_study
from labeling_study.labeling.design.settings import read_study_file
from labeling_study.management.launching import LaunchCommand


class Command(LaunchCommand):
    help = "Make a study from a bundle, and print its link."

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("bundle", type=Path, metavar="BUNDLE", help="RUN/bundle, or its zip")
        super().add_arguments(parser)

    def handle(self, *, bundle: Path, slug: str, config: Path | None, **options: Any) -> None:
        design = read_study_file(config) if config else None
        self.launch(load_study(bundle, slug, design), options["draft"])
