from argparse import ArgumentParser, ArgumentTypeError
from functools import partial
from pathlib import Path
from typing import Any

from labeling_study.management.base import ProductCommand, add_export_options


def named_column(text: str) -> tuple[str, str]:
    name, equals, heading = text.partition("=")
    if not equals:
        raise ArgumentTypeError(f'"{text}" must be a name, = and a heading, as in participant=UID')
    return name.lower(), heading.strip()


class Command(ProductCommand):
    help = "Turn an export, or a table of trials, into estimates, figures and a report."
    needs_database = False
    needs_extra = "analysis"

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument(
            "folder", type=Path, metavar="EXPORT", help="a folder, or a table of trials"
        )
        parser.add_argument("--out", type=Path, required=True, metavar="DIR")
        several = partial(parser.add_argument, nargs="+", action="extend", default=[])
        several(
            "--columns",
            type=named_column,
            metavar="NAME=HEADING",
            help="the table's own headings, as in participant=UID correct=Right",
        )
        several("--where", metavar="COLUMN=VALUE", help="keep only such rows; != < > also work")
        add_export_options(parser)

    def handle(self, *, folder: Path, out: Path, **options: Any) -> None:
        from study_analysis.analyze import analyze

        chosen = options["by"], dict(options["columns"]), options["where"]
        files = analyze(folder, out, options["cohort"], options["seed"], *chosen)
        tables = ", ".join(file.name for file in files if file.suffix == ".csv")
        figures = sum(file.suffix == ".pdf" for file in files)
        self.say(
            f"Wrote {out / 'report.html'}, with {figures} figures as PDF and PNG, and {tables}."
        )
