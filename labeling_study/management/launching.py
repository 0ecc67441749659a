"""What the commands that make a study share."""

from argparse import ArgumentParser
from pathlib import Path

from labeling_study.hosting.server import base_url
from labeling_study.studies.design.lifecycle import obstacles_to_opening, set_state
from labeling_study.studies.enrolment.tokens import link_lines
from labeling_study.studies.models import Study
from labeling_study.studies.tasks import task_of


def add_launch_options(parser: ArgumentParser) -> None:
    parser.add_argument("--slug", required=True, help="the study's name in its link")
    parser.add_argument("--config", type=Path, metavar="FILE", help="a study.toml")
    parser.add_argument("--draft", action="store_true", help="leave it to be opened later")


def launch(study: Study, as_draft: bool) -> list[str]:
    """Open a new study if nothing prevents that, and return the lines to print."""
    task, obstacles = task_of(study), obstacles_to_opening(study)
    if not (obstacles or as_draft):
        study = set_state(study, Study.State.OPEN)
    return [
        f'Made the study "{study.slug}". {task.summary(study)}',
        "It differs from the paper in these ways:",
        *(f"- {difference}" for difference in task.differences(study)),
        *task.warnings(study),
        *task.language_notes(study),
        "",
        "It is open to participants."
        if study.state == Study.State.OPEN
        else "It is a draft: you can preview and simulate it, and open it in the console.",
        *(f"- {obstacle}" for obstacle in obstacles.values()),
        "",
        "Run serve, then open:",
        *link_lines(study, base_url()),
    ]
