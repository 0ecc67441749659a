from argparse import ArgumentParser
from pathlib import Path
from typing import Any

from labeling_study.management.base import ProductCommand, add_cohort_option
from labeling_study.studies.export.package import write_package
from labeling_study.studies.models import Study


class Command(ProductCommand):
    help = "Write a study's replication package, for a public repository."
    only_reads = True

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("slug", metavar="SLUG", help="the study's name in its link")
        parser.add_argument("--out", type=Path, required=True, metavar="FILE.zip", help="a new zip")
        add_cohort_option(parser)

    def handle(self, *, slug: str, out: Path, **options: Any) -> None:
        cohort = write_package(Study.named(slug), out, options["cohort"])
        self.say(f"Wrote {out}, with the {cohort} participants.")
        self.say("Check that you may share the stimuli, and that the consent covers the data.")
        self.say("Whoever holds the recruiter's records can match people to scores and times.")
