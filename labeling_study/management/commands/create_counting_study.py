from argparse import ArgumentParser
from pathlib import Path
from typing import Any

from labeling_study.counting.creation import create_study
from labeling_study.counting.settings import CountingFile
from labeling_study.management.base import ProductCommand
from labeling_study.management.launching import add_launch_options, launch
from labeling_study.studies.design.settings_file import read_settings


class Command(ProductCommand):
    help = "Make a shape-counting study, and print its link."

    def add_arguments(self, parser: ArgumentParser) -> None:
        add_launch_options(parser)

    def handle(self, *, slug: str, config: Path | None, draft: bool, **options: Any) -> None:
        design = read_settings(CountingFile, config) if config else CountingFile()
        self.say(*launch(create_study(slug, design), draft))
