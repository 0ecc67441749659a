from argparse import ArgumentParser
from pathlib import Path
from typing import Any

from labeling_study.management.base import ProductCommand, share
from labeling_study.studies.design.preregistration import preregistration
from labeling_study.studies.design.settings_file import write_new
from labeling_study.studies.models import Study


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
        write_new(out, text := preregistration(Study.named(slug), difference))
        to_do = " Fill in what is marked TO DO." * ("TO DO" in text)
        self.say(f"Wrote {out}.{to_do} It ends with the hash of the study's design.")
