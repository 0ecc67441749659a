"""The designs to start from, and how one is adapted to a researcher's own items."""

from collections.abc import Container, Mapping
from functools import cache
from typing import Any

from django.conf import settings

from labeling_study.labeling.design.settings import StudyFile, read_study_file
from spreadsheets import plain_heading
from stimuli_pipeline.bundle import Bundle
from stimuli_pipeline.settings import MAX_STIMULI

# The name of the design whose conditions are made from the researcher's files.
FROM_FILES = "from-files"
# Saved scores can't be corrupted, so all of the paper's 16 trials are clean.
CLEAN_TRIALS = {"clean": 4, "corrupted": 0}


@cache
def examples() -> dict[str, tuple[str, StudyFile]]:
    """Return the designs on offer with their titles, the default first."""
    found = {}
    for path in sorted(settings.EXAMPLES.glob("*.toml")):
        title = path.read_text("utf-8").partition("\n")[0].removeprefix("# ")
        found[path.stem] = title, read_study_file(path)
    # The design for texts makes no sets, and so suits any items, however few.
    first = "Do your models, and your explanations, help people?", found["texts"][1]
    title = "The paper’s strata, without its corruptions. It needs about 1,000 items."
    paper = title, StudyFile.model_validate({"trials": CLEAN_TRIALS})
    return {FROM_FILES: first, **found, "paper": paper}


def given_values(design: StudyFile) -> dict[str, Any]:
    """Return what a design's file says, without the defaults, which follow from the items."""
    values = design.model_dump(mode="json", exclude_unset=True, exclude_none=True)
    return {"stimuli": {}, "study": {}, "trials": {}} | values


def for_items(design: StudyFile, items: int) -> dict[str, Any]:
    """Return a design's values, with a sample of the usual size if its own can't be drawn."""
    values, held_out = given_values(design), items * (1 - design.stimuli.calibration_share)
    if values["stimuli"].get("count", 0) > held_out - design.trials.practice:
        values["stimuli"].pop("count", None)
    if design.stimuli.sampling == "all" and held_out > MAX_STIMULI:
        values["stimuli"]["sampling"] = "random"
    return values


def add_advisers(values: dict[str, Any], advisers: Mapping[str, tuple[str, list[str]]]) -> None:
    """Give each adviser a condition, and another with its explanations if it has any.

    `advisers` has each one's kind of file, and the names of its explanations.
    """
    advised = []
    # The report has the effects of model and explanation only if the conditions name their levels.
    columns = [*values["stimuli"].get("factors", ()), *values["stimuli"].get("record", ())]
    is_crossed = len(advisers) > 1 and all(explanations for _, explanations in advisers.values())
    has_factors = is_crossed and not {"model", "explanation"} & {*map(plain_heading, columns)}
    for name, (kind, explanations) in advisers.items():
        plain: dict[str, Any] = {"name": "advice"}
        if len(advisers) > 1:
            plain = {"name": name.replace("_", " "), "adviser": name}
        plain |= {"display": "given"} if kind == "advice" else {"display": "top_k", "k": 1}
        explained = plain | {"name": f"{plain['name']} explained", "explanations": explanations}
        if has_factors:
            plain["factors"] = {"model": name, "explanation": "none"}
            explained["factors"] = {"model": name, "explanation": "shown"}
        advised += [plain, explained] if explanations else [plain]
    values["conditions"] = [{"name": "alone", "display": "none"}, *advised]
    for questionnaire in values["questionnaires"]:
        questionnaire["conditions"] = [condition["name"] for condition in advised]


def replace_factor(values: dict[str, Any], factor: str) -> None:
    """Put the researcher's factor in the place of the design's first, if it has one."""
    stimuli = values["stimuli"]
    if factor not in stimuli.get("factors", ()):
        old, *others = stimuli.get("factors") or [""]
        stimuli["factors"] = [factor, *others]
        kinds = stimuli.get("other_coverage_for", ())
        stimuli["other_coverage_for"] = [factor if kind == old else kind for kind in kinds]
        for part in (stimuli, *values.get("conditions", ())):
            part |= {"coverage_for": factor} if part.get("coverage_for") == old else {}


def replace_explanation(values: dict[str, Any], kind: str, new: str) -> None:
    """Put the researcher's explanation in the place of the design's first of that kind."""
    held = values["stimuli"].setdefault("explanations", {})
    old = next((name for name in held if held[name] == kind), None)
    held.pop(old, None)
    held[new] = kind
    for condition in (c for c in values.get("conditions", ()) if "explanations" in c):
        condition["explanations"] = [new if n == old else n for n in condition["explanations"]]


def cut_to_bundle(
    design: StudyFile, bundle: Bundle, rejected: Container[str] = ()
) -> tuple[StudyFile, list[str]]:
    """Return a design without what the bundle is too small or too large for, and say what went."""
    values, notes, blocks = given_values(design), [], design.conditions_each
    usable = sum(item.item_checksum not in rejected for item in bundle.manifest.candidates)
    stimuli = min(len(bundle.stimuli), usable - len(bundle.manifest.practice))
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
