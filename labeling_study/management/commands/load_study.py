from argparse import ArgumentParser
from pathlib import Path
from typing import Any

from labeling_study.labeling.loading import load_study
from labeling_study.labeling.study_file import read_study_file
from labeling_study.management.base import ProductCommand
from labeling_study.server import base_url
from labeling_study.studies.lifecycle import obstacles_to_opening, set_state
from labeling_study.studies.models import Study
from labeling_study.studies.passes import link_lines
from labeling_study.studies.tasks import task_of


class Command(ProductCommand):
    help = "Make a study from a bundle, and print its link."

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("bundle", type=Path, metavar="BUNDLE", help="RUN/bundle, or its zip")
        parser.add_argument("--slug", required=True, help="the study's name in its link")
        parser.add_argument("--config", type=Path, metavar="FILE", help="a study.toml")
        parser.add_argument("--draft", action="store_true", help="leave it to be opened later")

    def handle(self, *, bundle: Path, slug: str, config: Path | None, **options: Any) -> None:
        study = load_study(bundle, slug, read_study_file(config))
        task, obstacles = task_of(study), obstacles_to_opening(study)
        if not (obstacles or options["draft"]):
            study = set_state(study, Study.State.OPEN)
        self.say(
            f'Made the study "{study.slug}". {task.summary(study)}',
            "It differs from the paper in these ways:",
            *(f"- {difference}" for difference in task.differences(study)),
            "",
            "It is open to participants."
            if study.state == Study.State.OPEN
            else "It is a draft: you can preview and simulate it, and open it in the console.",
            *(f"- {obstacle}" for obstacle in obstacles),
            "",
            "Run serve, then open:",
            *link_lines(study, base_url()),
        )
