from argparse import ArgumentParser
from pathlib import Path
from typing import Any

from django.core.management import CommandError

from labeling_study.labeling.design.settings import read_study_file
from labeling_study.management.base import ProductCommand, add_export_options, positive, share

# The options of each way to plan, by the name under which they are parsed.
WITH_PILOT = {"conditions": "--condition or --contrast", "width": "--width", "by": "--by"}
ASSUMED = ("difference", "accuracy", "power", "people_share", "stimuli_share")
WITHOUT_PILOT = {name: "--" + name.replace("_", "-") for name in (*ASSUMED, "config", "stimuli")}


class Command(ProductCommand):
    help = "Find the sample size for a study, from its pilot's export or from its design."
    needs_database = False
    needs_extra = "analysis"

    def add_arguments(self, parser: ArgumentParser) -> None:
        add = parser.add_argument
        add("folder", type=Path, nargs="?", metavar="DIR", help="a pilot's export")
        target = parser.add_mutually_exclusive_group().add_argument
        target(
            "--condition",
            dest="conditions",
            nargs=1,
            metavar="NAME",
            help="size for this condition's accuracy (default: for the widest cell)",
        )
        target(
            "--contrast",
            dest="conditions",
            nargs=2,
            metavar="NAME",
            help="size for the difference in accuracy between these two",
        )
        width = "the wanted width of the 95%% interval (default: 0.1)"
        add("--width", type=share(0.005, 1), help=width)
        add("--attrition", type=share(0, 0.95), help="share not analysed (default: the pilot's)")
        add("--fee", type=share(0, 1), default=0, help="the recruiter's fee, as a share of the pay")
        add("--out", type=Path, default=Path("power"), metavar="DIR", help="default: ./power")
        add_export_options(parser)
        add = parser.add_argument_group("before a pilot, in place of DIR").add_argument
        add("--difference", type=share(0.001, 0.99), help="the difference in accuracy to detect")
        add(
            "--config", type=Path, metavar="FILE", help="a study.toml (default: the paper's design)"
        )
        add("--stimuli", type=positive, metavar="N", help="their number (default: the design's)")
        add("--accuracy", type=share(0.001, 0.99), help="the lower one (default: the worst case)")
        add("--power", type=share(0.5, 0.999), help="default: 0.8")
        people = "the share of the variance that lies between people (default: 0.05)"
        add("--people-share", type=share(0, 0.6), help=people)
        stimuli = "the share from how much a display helps on each stimulus (default: 0.02)"
        add("--stimuli-share", type=share(0, 0.3), help=stimuli)

    def handle(self, *, folder: Path | None, out: Path, **options: Any) -> None:
        for name, option in (WITHOUT_PILOT if folder else WITH_PILOT).items():
            if options[name] not in (None, ()):
                raise CommandError(
                    f"{option} is for planning {'without' if folder else 'with'} a pilot's export."
                )
        if folder:
            self._from_pilot(folder, out, options)
        elif options["difference"]:
            self._from_design(out, options)
        else:
            raise CommandError("Name a pilot's export, or give the --difference that you assume.")

    def _from_pilot(self, folder: Path, out: Path, options: dict[str, Any]) -> None:
        from study_analysis.labeling.power.plan import Goal, plan_study, write_plan

        goal = Goal(**_given(options, *WITH_PILOT, "attrition", "fee"))
        plan = plan_study(folder, goal, options["cohort"], options["seed"])
        self.say(*plan.lines())
        write_plan(plan, out)
        self.say(f"Width against sample size: {out / 'power.pdf'}, .png and .csv")

    def _from_design(self, out: Path, options: dict[str, Any]) -> None:
        from study_analysis.labeling.design import Design
        from study_analysis.labeling.power.ahead import Assumptions, PlanAhead

        settings = read_study_file(options["config"])
        stimuli = options["stimuli"] or settings.stimuli.count
        if settings.stimuli.sampling == "strata":
            stimuli = options["stimuli"] or sum(settings.stimuli.quotas().values())
        if not stimuli:
            raise CommandError("The design does not say how many stimuli it has. Give --stimuli.")
        design = Design.model_validate(settings.model_dump(mode="json"))
        assumed = Assumptions(**_given(options, *ASSUMED, "attrition", "fee"))
        plan = PlanAhead(design, stimuli, assumed)
        self.say(*plan.lines())
        plan.write(out)
        self.say(f"Power against sample size: {out / 'planned_power.pdf'}, .png and .csv")


def _given(options: dict[str, Any], *names: str) -> dict[str, Any]:
    return {name: options[name] for name in names if options[name] is not None}
