from pathlib import Path
from typing import Any

from labeling_study.counting.creation import create_study
from labeling_study.counting.settings import CountingFile
from labeling_study.management.launching import LaunchCommand
from labeling_study.studies.design.settings_file import read_settings


class Command(LaunchCommand):
    help = "Make a shape-counting study, and print its link."

    def handle(self, *, slug: str, config: Path | None, draft: bool, **options: Any) -> None:
        design = read_settings(CountingFile, config) if config else CountingFile()
        self.launch(create_study(slug, design), draft)
