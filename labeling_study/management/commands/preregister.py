from argparse import ArgumentParser
from pathlib import Path
from typing import Any

from labeling_study.management.base import ProductCommand, share
from labeling_study.studies.design.settings_file import write_new
from labeling_study.studies.models import Study
from labeling_study.studies.tasks import task_of


class Command(ProductCommand):
    help = "Write a study's answers to AsPredicted's questions."
    only_reads = True
    needs_extra = "analysis"

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("slug", metavar="SLUG", help="the study")
        parser.add_argument("--out", type=Path, required=True, metavar="FILE.md", help="a new file")
        parser.add_argument(
            "--difference",
            type=share(0.001, 0.99),
            help="the difference in accuracy that you expect (default: the smallest detectable)",
        )

    def handle(self, *, slug: str, out: Path, difference: float | None, **options: Any) -> None:
        study = Study.named(slug)
        write_new(out, text := task_of(study).preregistration(study, difference))
        to_do = " Fill in what is marked TO DO." * ("TO DO" in text)
        self.say(f"Wrote {out}.{to_do} Register it together with protocol.json.")
