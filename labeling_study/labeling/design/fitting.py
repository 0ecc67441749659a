"""Fit a design to its bundle: fill in what the design leaves open, and check the rest."""

import math
from collections import Counter
from collections.abc import Sequence
from contextlib import suppress
from typing import Any

from pydantic import ValidationError

from labeling_study.errors import DesignError, StudyError
from labeling_study.labeling.design.answering import ANSWERS
from labeling_study.labeling.design.displays import Condition, Given
from labeling_study.labeling.design.nouns import title_for
from labeling_study.labeling.design.phases import check_phases
from labeling_study.labeling.design.settings import PAPER_CONDITIONS, TASK, StudyFile, TrialSettings
from labeling_study.studies.design.settings_file import explain, toml_value
from labeling_study.studies.tasks import TASKS
from spreadsheets import plain_heading
from stimuli_pipeline.bundle import CELLS, Bundle, Candidate, CellCounts
from stimuli_pipeline.settings import StimuliSettings
from user_errors import UserError, named, phrase

USUAL_TRIALS = 16
# The level of the factor `shift` that each of the paper's two counts is about.
SHIFTS = {"clean": "in", "corrupted": "out"}
_THE_MOST = "Write {kind} = {most} under [trials] for the most that it can serve."
_SHORTER = "must be shorter than {trials.time_limit_seconds}"
_LOWER_OR_BUILD = phrase("Lower it, or build the bundle with more.", page="Lower it.")
_OR_BUILD = phrase("Or run build_stimuli with this {--config}.")


def fit_to_bundle(design: StudyFile | None, bundle: Bundle) -> StudyFile:
    """Return the whole design, or raise `StudyError` if the bundle can't serve it.

    Settings that the design leaves out are the paper's, as far as the bundle can serve them.
    """
    design = design or StudyFile()
    _check_built_with(design.stimuli, bundle)
    values = design.model_dump()
    values["stimuli"] = StimuliSettings.from_record(bundle.manifest.settings)
    if "conditions" not in design.model_fields_set:
        usual = *PAPER_CONDITIONS, Given(name="advice", display="given")
        values["conditions"] = [c for c in usual if _can_serve(bundle, c)]
    blocks = 1 if design.study.design == "between" else len(values["conditions"])
    given = design.trials.model_dump(exclude_unset=True, exclude_none=True)
    values["trials"] = _trials_for(bundle, blocks) | given
    if design.phases:
        values["trials"].pop("count", None)
    if design.study.title == StudyFile().study.title:
        values["study"]["title"] = title_for(bundle.manifest.noun)
    if "least_median_seconds" not in design.quality.model_fields_set:
        kind = ANSWERS.get(values["trials"].get("answer"), design.answer_kind)
        values["quality"]["least_median_seconds"] = kind.least_median_seconds
    try:
        fitted = StudyFile.model_validate(values)
    except ValidationError as error:
        raise StudyError(" ".join(map(explain, error.errors()))) from None
    check_fit(fitted, bundle, bundle.stimuli)
    return fitted


def check_fit(design: StudyFile, bundle: Bundle, stimuli: Sequence[Candidate]) -> None:
    """Raise `StudyError` if a bundle, with these stimuli in use, can't serve the design."""
    trials, practice = design.trials, len(bundle.manifest.practice)
    if design.phases:
        check_phases(design.phases, stimuli)
    elif design.stimuli.sampling == "strata":
        _check_strata(trials, bundle)
    elif not trials.count:
        raise DesignError("Set {trials.count}: how many trials each participant gets.")
    elif trials.count > len(stimuli):
        problem = "{trials.count} is {asked}, but there are {held} stimuli, and none is repeated."
        raise DesignError(problem, _LOWER_OR_BUILD, asked=trials.count, held=len(stimuli))
    if trials.practice > practice:
        problem = "{trials.practice} is {asked}, but {held} items are set aside for practice."
        raise DesignError(problem, "Lower it.", _OR_BUILD, asked=trials.practice, held=practice)
    if (trials.minimum_seconds or 0) >= (trials.time_limit_seconds or math.inf):
        raise DesignError("{trials.minimum_seconds} " + _SHORTER + ".")
    for row, condition in enumerate(design.conditions):
        try:
            condition.check(bundle)
            _check_with_study(condition, trials, bundle)
        except ValueError as error:
            # A plug-in's display may raise a plain ValueError.
            cause = error if isinstance(error, UserError) else UserError(str(error))
            problem = phrase('In the condition "{of}", {it}.', of=condition.name, it=cause.problem)
            raise StudyError(problem, *cause.remedies, place=f"conditions.{row}") from None
    design.answer_kind.check(design, bundle)


def _check_with_study(condition: Condition, trials: TrialSettings, bundle: Bundle) -> None:
    manifest = bundle.manifest
    taken = [*TASKS[TASK].taken_columns(), *manifest.factors, *manifest.recorded]
    for name in (n for n in condition.factors if plain_heading(n) in map(plain_heading, taken)):
        problem = '{factors} names "{name}", which is a column of the export already. Rename it'
        raise DesignError(problem, name=name)
    if (condition.delay_seconds or 0) >= (trials.time_limit_seconds or math.inf):
        raise DesignError("{delay_seconds} " + _SHORTER)
    shown = (pair for c in manifest.candidates for pair in condition.explained_by(c).items())
    for name in (name for name, block in shown if block.lies_on) if trials.exposure_ms else ():
        problem = '"{name}" is drawn on the item, but {trials.exposure_ms} hides the item first'
        raise DesignError(problem, name=name)


def _can_serve(bundle: Bundle, condition: Condition) -> bool:
    with suppress(ValueError):
        condition.check(bundle)
        return True
    return False


def _trials_for(bundle: Bundle, blocks: int) -> dict[str, Any]:
    """Return the default `[trials]`, where the bundle has too little for the paper's."""
    trials: dict[str, Any] = {"practice": min(1, len(bundle.manifest.practice))}
    if bundle.manifest.settings.options and ANSWERS["buttons"].has_room(bundle):
        trials["answer"] = "buttons"
    if bundle.manifest.settings.sampling != "strata":
        count = min(USUAL_TRIALS, len(bundle.stimuli))
        return trials | {"count": max(blocks, count - count % blocks)}
    return trials | {kind: _cut_down(TrialSettings(), kind, bundle) for kind in SHIFTS}


def _cut_down(trials: TrialSettings, kind: str, bundle: Bundle) -> CellCounts:
    """Return as many of the trials' clean or corrupted stimuli as the bundle has in each cell."""
    levels = (s.factors for s in bundle.stimuli if s.factors["shift"] == SHIFTS[kind])
    stock = Counter((level["difficulty"], level["size"]) for level in levels)
    return CellCounts(**{"_".join(c): min(getattr(trials, kind).of(c), stock[c]) for c in CELLS})


def _check_strata(trials: TrialSettings, bundle: Bundle) -> None:
    if trials.count not in (None, total := trials.clean.total() + trials.corrupted.total()):
        remedy = phrase("{trials.clean} and {trials.corrupted} give {total} trials.", total=total)
        raise DesignError("The stimuli have strata, so leave {trials.count} out.", remedy)
    for kind in SHIFTS:
        wanted, possible = getattr(trials, kind), _cut_down(trials, kind, bundle)
        for cell in (cell for cell in CELLS if possible.of(cell) < wanted.of(cell)):
            asked = f"asks for {wanted.of(cell)} {', '.join(cell)} stimuli"
            problem = f"{{name}} {asked}, and there are {possible.of(cell)}."
            most = phrase(_THE_MOST, page="", kind=kind, most=toml_value(possible))
            raise DesignError(problem, _LOWER_OR_BUILD, most, name=named(f"trials.{kind}"))


def _check_built_with(asked: StimuliSettings, bundle: Bundle) -> None:
    # build_stimuli chooses these itself.
    chosen = {"corruptions"} if asked.pick_worst else set()
    chosen |= {"alpha"} if asked.match_top_k else set()
    for name in sorted(asked.model_fields_set - chosen):
        if (value := getattr(asked, name)) != (held := getattr(bundle.manifest.settings, name)):
            raise StudyError(
                f"The config has stimuli.{name} = {toml_value(value)}, but the bundle was built "
                f"with {toml_value(held)}. Match it.",
                _OR_BUILD,
            )
