from argparse import ArgumentParser
from typing import Any

from labeling_study.management.base import ProductCommand, positive
from labeling_study.studies.models import Study
from labeling_study.studies.simulation.participants import simulate
from labeling_study.studies.tasks import task_of


class Command(ProductCommand):
    help = "Send simulated participants through the real pages and API."

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("slug", metavar="SLUG", help="the study's name in its link")
        parser.add_argument(
            "--participants", type=positive, required=True, metavar="N", help="how many to add"
        )
        parser.add_argument(
            "--url", help="a running server of this data folder (default: in process)"
        )
        parser.add_argument(
            "--at-once",
            type=positive,
            default=1,
            metavar="N",
            help="how many take part together (default: 1)",
        )

    def handle(self, *, slug: str, participants: int, url: str | None, **options: Any) -> None:
        finishers = simulate(study := Study.named(slug), participants, url, options["at_once"])
        for done, participant in enumerate(finishers, start=1):
            self.say(f"{done}/{participants} {participant.code} finished {participant.arm}")
            self.tell_page("Simulating participants", done, participants)
        for warning in task_of(study).warnings(study):
            self.say(warning)
        self.say("Simulated participants are exported only with --include-simulated.")
