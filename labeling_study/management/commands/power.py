from argparse import ArgumentParser
from pathlib import Path
from typing import Any

from django.core.management import CommandError

from labeling_study.labeling.design.settings import read_study_file
from labeling_study.management.base import ProductCommand, add_export_options, positive, share

# The options that belong to each way to plan.
WITH_PILOT = "condition", "contrast", "width", "by"
ASSUMED = "difference", "accuracy", "people_share", "stimuli_share"
WITHOUT_PILOT = *ASSUMED, "power", "config", "stimuli"


class Command(ProductCommand):
    help = "Find the sample size for a study, from its pilot's export or from its design."
    needs_database = False
    needs_extra = "analysis"

    def add_arguments(self, parser: ArgumentParser) -> None:
        add = parser.add_argument
        add("folder", type=Path, nargs="?", metavar="DIR", help="a pilot's export")
        target = parser.add_mutually_exclusive_group().add_argument
        target("--condition", metavar="NAME", help="size for its accuracy (default: widest cell)")
        target("--contrast", nargs=2, metavar="NAME", help="size for their difference in accuracy")
        add("--width", type=share(0.005, 1), help="the 95%% interval's width (default: 0.1)")
        add("--attrition", type=share(0, 0.95), help="share not analysed (default: the pilot's)")
        add("--fee", type=share(0, 1), default=0, help="the recruiter's fee, as a share of the pay")
        add(
            "--out",
            type=Path,
            default="power",
            metavar="DIR",
            help="for the curve (default: power)",
        )
        add_export_options(parser)
        add = parser.add_argument_group("before a pilot, in place of DIR").add_argument
        add("--difference", type=share(0.001, 0.99), help="the difference in accuracy to detect")
        add("--config", type=Path, metavar="FILE", help="a study.toml (default: the paper's)")
        add("--stimuli", type=positive, metavar="N", help="their number (default: the design's)")
        add("--accuracy", type=share(0.001, 0.99), help="the lower one (default: the worst case)")
        add("--power", type=share(0.5, 0.999), help="the chance to detect it (default: 0.8)")
        people = "the share of the variance that lies between people (default: 0.05)"
        add("--people-share", type=share(0, 0.6), help=people)
        stimuli = "the share from how much a display helps on each stimulus (default: 0.02)"
        add("--stimuli-share", type=share(0, 0.3), help=stimuli)

    def handle(self, *, folder: Path | None, out: Path, **options: Any) -> None:
        for name in _given(options, *(WITHOUT_PILOT if folder else WITH_PILOT)):
            option, having = name.replace("_", "-"), "without" if folder else "with"
            raise CommandError(f"--{option} is for planning {having} a pilot's export.")
        if not (folder or options["difference"]):
            raise CommandError("Name a pilot's export, or give the --difference that you assume.")
        plan = _from_pilot(folder, out, options) if folder else _from_design(options)
        self.say(*plan.lines)
        self.say(f"The curve against sample size: {plan.write(out)}, .png and .csv")


def _from_pilot(folder: Path, out: Path, options: dict[str, Any]) -> Any:
    from study_analysis.labeling.export import read_export
    from study_analysis.labeling.power.pilot import plan_from_pilot
    from study_analysis.reading.description import read_description
    from study_analysis.reading.trials import Trials

    if (description := read_description(folder)).task != "labeling":
        raise CommandError(f"{folder} is not from a labeling study, which is what power sizes.")
    trials = Trials(folder / "responses.csv", by=options["by"])
    export = read_export(folder, description, options["cohort"], trials)
    conditions = [options["condition"]] if options["condition"] else options["contrast"] or ()
    goal = _given(options, "width", "attrition", "fee", "seed")
    return plan_from_pilot(export, out, conditions, **goal)


def _from_design(options: dict[str, Any]) -> Any:
    from study_analysis.labeling.design import Design
    from study_analysis.labeling.power.ahead import AssumedStudy

    own = (settings := read_study_file(options["config"])).stimuli
    count = sum(own.quotas().values()) if own.sampling == "strata" else own.count
    if not (stimuli := options["stimuli"] or count):
        raise CommandError("The design does not say how many stimuli it has. Give --stimuli.")
    design = Design.model_validate(settings.model_dump(mode="json"))
    study = AssumedStudy(design, stimuli, **_given(options, *ASSUMED))
    return study.plan(**_given(options, "power", "attrition", "fee"))


def _given(options: dict[str, Any], *names: str) -> dict[str, Any]:
    return {name: options[name] for name in names if options[name] not in (None, ())}
