from argparse import ArgumentParser
from pathlib import Path
from typing import Any

from labeling_study.management.base import ProductCommand, add_export_options, share


class Command(ProductCommand):
    help = "Find the sample size for a study from its pilot's export."
    needs_database = False
    needs_extra = "analysis"

    def add_arguments(self, parser: ArgumentParser) -> None:
        add = parser.add_argument
        add("folder", type=Path, metavar="DIR", help="a pilot's export")
        target = parser.add_mutually_exclusive_group().add_argument
        target(
            "--condition",
            dest="conditions",
            type=str.lower,
            nargs=1,
            metavar="NAME",
            help="size for this condition's accuracy (default: for the widest cell)",
        )
        target(
            "--contrast",
            dest="conditions",
            type=str.lower,
            nargs=2,
            metavar="NAME",
            help="size for the difference in accuracy between these two",
        )
        width = "the wanted width of the 95%% interval (default: 0.1)"
        add("--width", type=share(0.005, 1), default=0.1, help=width)
        add("--attrition", type=share(0, 0.95), help="share not analysed (default: the pilot's)")
        add("--fee", type=share(0, 1), default=0, help="the recruiter's fee, as a share of the pay")
        add("--out", type=Path, default=Path("power"), metavar="DIR", help="default: ./power")
        add_export_options(parser)

    def handle(self, *, folder: Path, out: Path, **options: Any) -> None:
        from study_analysis.labeling.power.plan import Goal, plan_study, write_plan

        goal = Goal(
            options["conditions"] or (), options["width"], options["attrition"], options["fee"]
        )
        plan = plan_study(folder, goal, options["cohort"], options["seed"])
        self.say(*plan.lines())
        write_plan(plan, out)
        self.say(f"Width against sample size: {out / 'power.pdf'}, .png and .csv")
