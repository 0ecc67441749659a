from argparse import ArgumentParser
from pathlib import Path
from typing import Any

from labeling_study.management.base import ProductCommand, add_export_options


class Command(ProductCommand):
    help = "Turn an export into estimates, figures and a report."
    needs_database = False
    needs_extra = "analysis"

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("folder", type=Path, metavar="DIR", help="an export")
        parser.add_argument("--out", type=Path, required=True, metavar="DIR")
        add_export_options(parser)

    def handle(self, *, folder: Path, out: Path, **options: Any) -> None:
        from study_analysis.analyze import analyze

        files = analyze(folder, out, options["cohort"], options["seed"], options["by"])
        tables = ", ".join(file.name for file in files if file.suffix == ".csv")
        figures = sum(file.suffix == ".pdf" for file in files)
        self.say(
            f"Wrote {out / 'report.html'}, with {figures} figures as PDF and PNG, and {tables}."
        )
