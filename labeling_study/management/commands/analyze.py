import gc
from argparse import ArgumentParser, ArgumentTypeError
from functools import partial
from pathlib import Path
from typing import Any

from labeling_study.labeling.design.analysis import given_plan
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
        add = parser.add_argument
        add("folder", type=Path, metavar="EXPORT", help="an export's folder, or a table of trials")
        add("--out", type=Path, required=True, metavar="DIR", help="the folder for the results")
        several = partial(add, nargs="+", action="extend", default=[])
        headings = "the table's own headings, as in participant=UID correct=Right"
        several("--columns", type=named_column, metavar="NAME=HEADING", help=headings)
        several("--where", metavar="COLUMN=VALUE", help="keep only such rows; != < > also work")
        several("--crossed", metavar="COLUMN", help="the factors that make up the conditions")
        reference = "what the others are compared with (default: the plan's, or the unaided one)"
        add("--reference", metavar="CONDITION", help=reference)
        add("--config", type=Path, metavar="FILE", help="a study.toml with an [analysis] section")
        add("--quick", action="store_true", help="leave out the Bayesian models")
        add_export_options(parser)

    def handle(self, *, folder: Path, out: Path, **options: Any) -> None:
        # JAX and Matplotlib make millions of lasting objects, which are costly to scan.
        gc.set_threshold(100_000)
        from study_analysis.analyze import analyze

        chosen = {name: options[name] for name in ("by", "where", "crossed", "quick")}
        chosen["columns"] = dict(options["columns"])
        chosen["analysis"] = given_plan(options["config"], options["reference"])
        results = analyze(folder, out, options["cohort"], options["seed"], **chosen)
        tables = ", ".join(f"{name}.csv" for name in results.tables)
        self.say(f"Wrote {out / 'report.html'}, with its figures, LaTeX tables, and {tables}.")
