"""What the commands that make a study share."""

from argparse import ArgumentParser
from pathlib import Path

from labeling_study.hosting.server import base_url
from labeling_study.management.base import ProductCommand
from labeling_study.studies.design.lifecycle import obstacles_to_opening, set_state
from labeling_study.studies.enrolment.tokens import link_lines
from labeling_study.studies.models import Study
from labeling_study.studies.tasks import task_of


class LaunchCommand(ProductCommand):
    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("--slug", required=True, help="the study's name in its link")
        parser.add_argument("--config", type=Path, metavar="FILE", help="a study.toml")
        parser.add_argument("--draft", action="store_true", help="leave it to be opened later")

    def launch(self, study: Study, as_draft: bool) -> None:
        """Open a new study if nothing prevents that, and describe it."""
        task, obstacles = task_of(study), obstacles_to_opening(study)
        state = "It is a draft: you can preview and simulate it, and open it in the console."
        if not (obstacles or as_draft):
            study, state = set_state(study, Study.State.OPEN), "It is open to participants."
        self.say(f'Made the study "{study.slug}". {task.summary(study)}')
        self.say("It differs from the paper in these ways:")
        self.say(*(f"- {difference}" for difference in task.differences(study)))
        self.say(*task.warnings(study), *task.language_notes(study), "", state)
        self.say(*(f"- {obstacle}" for obstacle in obstacles.values()), "", "Run serve, then open:")
        self.say(*link_lines(study, base_url()))
