"""The designs to start from, and how one is adapted to a researcher's own items."""

from collections.abc import Mapping
from functools import cache
from typing import Any, NamedTuple

from django.conf import settings

from labeling_study.labeling.design.settings import StudyFile, read_study_file
from stimuli_pipeline.bundle import Bundle

# It makes no sets, and so suits any items, however few.
SIMPLEST = "texts"


class StartingPoint(NamedTuple):
    title: str
    design: StudyFile


def starting_points(own: StudyFile | None) -> dict[str, StartingPoint]:
    """Return the designs on offer, the default first."""
    return ({"own": StartingPoint("Your own study.toml", own)} if own else {}) | _examples()


@cache
def _examples() -> dict[str, StartingPoint]:
    """Return the examples, each with its first line as its title, and the paper's design."""
    points = {}
    for path in sorted(settings.EXAMPLES.glob("*.toml"), key=lambda p: (p.stem != SIMPLEST, p)):
        title = path.read_text("utf-8").partition("\n")[0].removeprefix("# ")
        points[path.stem] = StartingPoint(title, read_study_file(path))
    # Saved scores can't be corrupted, so all of the paper's 16 trials are clean.
    paper = StudyFile.model_validate({"trials": {"clean": 4, "corrupted": 0}})
    title = "The paper’s strata, without its corruptions. It needs about 1,000 items."
    return points | {"paper": StartingPoint(title, paper)}


def given_values(design: StudyFile) -> dict[str, Any]:
    """Return what a design's file says, without the defaults, which follow from the items."""
    values = design.model_dump(mode="json", exclude_unset=True, exclude_none=True)
    return {"stimuli": {}, "study": {}, "trials": {}} | values


def adapted(design: StudyFile, changes: Mapping[tuple[str, str], Any], factor: str) -> StudyFile:
    """Return a design with these settings, of which empty ones are defaults, and this factor."""
    values = given_values(design)
    stimuli, conditions = values["stimuli"], values.get("conditions", [])
    for (section, name), value in changes.items():
        values[section].pop(name, None)
        values[section] |= {name: value} if value not in ("", None) else {}
    if factor and factor not in design.stimuli.factors:
        old, *others = design.stimuli.factors or [""]
        stimuli["factors"] = [factor, *others]
        kinds = design.stimuli.other_coverage_for
        stimuli["other_coverage_for"] = [factor if kind == old else kind for kind in kinds]
        for part in (stimuli, *conditions):
            part |= {"coverage_for": factor} if part.get("coverage_for") == old else {}
    if (matched := design.stimuli.match_top_k) and "match_top_k" in stimuli:
        for condition in conditions:
            if condition.get("k") == matched:
                condition["k"] = stimuli["match_top_k"]
                if condition["name"] == f"top{matched}":
                    condition["name"] = f"top{condition['k']}"
    if stimuli.get("sampling") == "strata":
        values["trials"].pop("count", None)
    return StudyFile.model_validate(values)


def cut_to_bundle(design: StudyFile, bundle: Bundle) -> tuple[StudyFile, list[str]]:
    """Return a design without what the bundle is too small or too large for, and say what went."""
    values, notes, stimuli = given_values(design), [], len(bundle.stimuli)
    blocks = design.conditions_each
    counted = values.get("phases") or [values["trials"]]
    if (asked := sum(part.get("count", 0) for part in counted)) > stimuli >= blocks * len(counted):
        # Each part keeps one trial for each block, and gets its share of the rest.
        spare, wanted = (total // blocks - len(counted) for total in (stimuli, asked))
        for part in counted:
            part["count"] = blocks * (1 + (part["count"] // blocks - 1) * spare // wanted)
        count = sum(part["count"] for part in counted)
        # The design's minutes were for its own number of trials.
        values["study"].pop("minutes", None)
        notes.append(
            f"Each participant gets {count} trials in place of the design’s "
            f"{asked}, as nobody sees a stimulus twice."
        )
    if not design.answer_kind.has_room(bundle):
        values["trials"]["answer"] = "search"
        values["study"].pop("minutes", None)
        notes.append(
            f"Participants search for a label, as {len(bundle.tree):,} classes are too many for "
            f"the design’s {design.trials.answer}."
        )
    for condition in values.get("conditions", []):
        if condition.get("k", 0) > (classes := len(bundle.tree)):
            condition["k"] = classes - 1
            notes.append(
                f"The condition {condition['name']} shows the top {classes - 1}, as there are only "
                f"{classes} classes. You can rename it in the settings."
            )
    return StudyFile.model_validate(values), notes
