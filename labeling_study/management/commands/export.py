from argparse import ArgumentParser
from pathlib import Path
from typing import Any

from labeling_study.management.base import ProductCommand
from labeling_study.studies.export.folder import export_study
from labeling_study.studies.models import Cohort, Study


class Command(ProductCommand):
    help = "Write a study's data as CSV files, with a codebook."
    only_reads = True

    def add_arguments(self, parser: ArgumentParser) -> None:
        add = parser.add_argument
        add("slug", metavar="SLUG", help="the study's name in its link")
        add(
            "--out",
            type=Path,
            required=True,
            metavar="DIR",
            help="a new or empty folder",
        )
        add("--include-simulated", action="store_true", help="add simulated participants")
        add("--include-previews", action="store_true", help="add researchers' previews")
        add("--recruiter-ids", action="store_true", help="add recruiter_ids.csv")

    def handle(self, *, slug: str, out: Path, **options: Any) -> None:
        study = Study.named(slug)
        flags = {Cohort.SIMULATED: "include_simulated", Cohort.PREVIEW: "include_previews"}
        cohorts = [Cohort.REAL, *(cohort for cohort, flag in flags.items() if options[flag])]
        for name, rows in export_study(study, out, cohorts, options["recruiter_ids"]).items():
            self.say(f"{out / name}: {rows:,} rows")
        if study.unchecked_since:
            self.say("This study was restored, and may hold erased people. See the console.")
        for cohort, flag in flags.items():
            if cohort not in cohorts and (n := study.participants.filter(cohort=cohort).count()):
                self.say(f"Left out {n} {cohort}; --{flag.replace('_', '-')} adds them.")
