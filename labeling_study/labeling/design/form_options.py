"""The values that Settings offers where they depend on a study's stimuli or its other settings."""

from collections.abc import Iterable

from labeling_study.labeling.design.displays import DISPLAYS
from labeling_study.labeling.design.displays.base import as_key
from labeling_study.studies.design.marks import Options
from labeling_study.studies.questionnaires.settings import MOMENTS
from stimuli_pipeline.bundle import Bundle
from stimuli_pipeline.settings import SET_METHODS
from study_analysis.labeling.design import OUTCOMES, SAME_TRIALS

MAX_TICKS = 40
_DISPLAYS = {
    "none": "No advice",
    "top_k": "The top predictions",
    "set": "A prediction set",
    "given": "The adviser’s labels",
    "dialogue": "A dialogue with the AI",
}
_SAMPLERS = {
    "random": "At random",
    "by_class": "Equally many of each class",
    "all": "All held-out items",
    "strata": "By the paper’s strata of difficulty and set size",
}
_OUTCOMES = {name: one.title[0].upper() + one.title[1:] for name, one in OUTCOMES.items()}
_REFERENCES = {"": "The reference condition"} | {name: f"The {name}" for name in SAME_TRIALS}


def form_options(bundle: Bundle, can_rebuild: bool) -> dict[str, Options]:
    """Return the options by setting. Stimuli that can be built again can have any kind of set."""
    manifest, advisers = bundle.manifest, bundle.manifest.advisers
    scored = {adviser.has_scores for adviser in advisers.values()}
    explanations = {as_key(n): n for one in advisers for n in manifest.explanation_names(one)}
    columns = manifest.factors | manifest.recorded
    levels = {f"{n}: {level}": f"{n}: {level}" for n, held in columns.items() for level in held}
    methods = {name: name.upper() for name in SET_METHODS}
    coverages = {"all": "All items together", "class": "Each class"}
    coverages |= {name: f"Each level of {name}" for name in manifest.factors}
    kinds = [kind for adviser in advisers.values() for kind in adviser.set_kinds]

    def of_sets(labels: dict[str, str], held: Iterable[str]) -> Options:
        offered = labels if can_rebuild else {name: labels.get(name, name) for name in held}
        return Options({"": "As the stimuli were built"} | offered)

    displays = {
        name: _DISPLAYS.get(name, name.capitalize())
        for name, kind in DISPLAYS.items()
        if name == "none" or getattr(kind, "needs_scores", True) in scored
    }
    named = {"": f"The main one ({next(iter(advisers))})"} | {name: name for name in advisers}
    options = {
        "conditions.display": Options(displays),
        "conditions.adviser": Options(named if len(advisers) > 1 else {}),
        "conditions.explanations": Options(explanations),
        "conditions.method": of_sets(methods, (kind.method for kind in kinds)),
        "conditions.coverage_for": of_sets(coverages, (kind.coverage_for for kind in kinds)),
        "questionnaires.when": Options(MOMENTS | {"trial": "After each trial"}, "phases"),
        "questionnaires.phases": Options(source="phases"),
        "analysis.reference": Options({"": "The one without advice, or the first"}, "conditions"),
        "analysis.conditions.name": Options(source="conditions"),
        "analysis.contrasts.condition": Options(source="conditions"),
        "analysis.contrasts.reference": Options(_REFERENCES, "conditions"),
        "analysis.contrasts.phase": Options({"": "All scored phases with advice"}, "phases"),
        "analysis.contrasts.reference_phase": Options({"": "None"}, "phases"),
        "analysis.contrasts.outcome": Options(_OUTCOMES, "questionnaires"),
        "stimuli.sampling": Options(_SAMPLERS),
        **dict.fromkeys(["stimuli.method", "stimuli.other_methods"], Options(methods)),
        **dict.fromkeys(["stimuli.coverage_for", "stimuli.other_coverage_for"], Options(coverages)),
    }
    if not can_rebuild:
        options["conditions.alpha"] = of_sets({}, (str(kind.alpha) for kind in kinds))
    return options | ({"phases.where": Options(levels)} if len(levels) <= MAX_TICKS else {})
