from argparse import ArgumentParser
from functools import partial
from typing import Any

from labeling_study.management.base import ProductCommand, positive
from labeling_study.studies.models import Study
from labeling_study.studies.simulation.participants import simulate
from labeling_study.studies.tasks import task_of


class Command(ProductCommand):
    help = "Send simulated participants through the real pages and API."

    def add_arguments(self, parser: ArgumentParser) -> None:
        add, number = parser.add_argument, partial(parser.add_argument, type=positive, metavar="N")
        add("slug", metavar="SLUG", help="the study's name in its link")
        number("--participants", required=True, help="how many to add")
        add("--url", help="a running server of this data folder (default: none is needed)")
        number("--at-once", default=1, help="how many take part together (default: 1)")

    def handle(self, *, slug: str, participants: int, url: str | None, **options: Any) -> None:
        study = Study.named(slug)
        if cost := task_of(study).simulation_cost(study):
            self.say(cost)
        finishers = simulate(study, participants, url, options["at_once"])
        for done, participant in enumerate(finishers, start=1):
            self.say(f"{done}/{participants} {participant.code} finished {participant.arm}")
            if self.job:
                self.job.tell_progress("Simulating participants", done, participants)
        for warning in task_of(study).warnings(study):
            self.say(warning)
        self.say("Simulated participants are exported only with --include-simulated.")
