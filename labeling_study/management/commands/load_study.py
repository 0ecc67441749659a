from argparse import ArgumentParser
from pathlib import Path
from typing import Any

from labeling_study.labeling.loading import load_study
from labeling_study.labeling.study_file import read_study_file
from labeling_study.management.base import ProductCommand
from labeling_study.server import base_url
from labeling_study.studies.passes import link_lines
from labeling_study.studies.tasks import task_of


class Command(ProductCommand):
    help = "Make a study from a bundle, and print its link."

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("bundle", type=Path, metavar="BUNDLE", help="RUN/bundle, or its zip")
        parser.add_argument("--slug", required=True, help="the study's name in its link")
        parser.add_argument("--config", type=Path, metavar="FILE", help="a study.toml")

    def handle(self, *, bundle: Path, slug: str, config: Path | None, **options: Any) -> None:
        study = load_study(bundle, slug, read_study_file(config))
        task = task_of(study)
        self.say(
            f'Made the study "{study.slug}". {task.summary(study)}',
            "It differs from the paper in these ways:",
            *(f"- {difference}" for difference in task.differences(study)),
            "",
            "Run serve, then open:",
            *link_lines(study, base_url()),
        )
