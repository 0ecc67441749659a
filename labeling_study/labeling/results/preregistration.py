"""Gather what a labeling study's preregistration says of its conditions, plan and power."""

from typing import Any

from labeling_study.labeling.trials.pages import told
from labeling_study.studies.design.settings_file import toml_value
from labeling_study.studies.models import Study
from study_analysis.labeling.design import ACCURACY, OUTCOMES, SAME_TRIALS, Design
from study_analysis.labeling.power.ahead import describe_power


def analysis_plan(study: Study, difference: float | None) -> dict[str, Any]:
    settings = study.materials.design
    design = Design.model_validate(settings.model_dump(mode="json"))
    plan, said = design.analysis, told(study)
    meanings = {name: outcome.meaning for name, outcome in OUTCOMES.items()}
    outcomes = {
        name: meanings.get(name, "the mean of this questionnaire's scale items")
        for name in [contrast.outcome for contrast in plan.contrasts] or [ACCURACY]
    }
    conditions = []
    for condition in settings.conditions:
        fields = type(condition).model_fields
        changed = [(n, v) for n, v in condition if n != "name" and v != fields[n].default]
        listed = ", ".join(f"{name} = {toml_value(value)}" for name, value in changed)
        conditions.append((condition.name, listed, " ".join(said[condition.name])))
    return {
        "design": design,
        "reference": design.reference,
        "outcomes": outcomes,
        "conditions": conditions,
        "factors": [*dict.fromkeys(name for c in design.conditions for name in c.factors)],
        "power": _power(study, design, difference),
    }


def _power(study: Study, design: Design, difference: float | None) -> str:
    """State the power for accuracy between two conditions, and name the contrasts it is not for."""
    contrasts, same_trials = design.analysis.contrasts, {name.lower() for name in SAME_TRIALS}
    others = [
        c.name
        for c in contrasts
        if c.outcome != ACCURACY or c.phase or c.reference.lower() in same_trials
    ]
    stimuli = len(study.materials.stimuli)
    said = describe_power(design, stimuli, study.general.target_size, difference)
    if not (said and others):
        return said
    task = " TO DO: give the reason for this sample size." if len(others) == len(contrasts) else ""
    return f"{said} This is not the power for {' or '.join(others)}.{task}"
