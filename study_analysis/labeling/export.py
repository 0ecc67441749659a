"""Read and check a labeling study's export."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import pandas as pd

from study_analysis.errors import AnalysisError
from study_analysis.estimation.intervals import Bootstrap
from study_analysis.labeling.design import OUTCOMES, SAME_TRIALS, Design, default_reference
from study_analysis.labeling.factors import PAPER, Factors, column_of
from study_analysis.labeling.responses import read_responses
from study_analysis.reading import columns
from study_analysis.reading.description import Description, validated
from study_analysis.reading.people import ANALYSED, BY_HAND, People, read_people
from study_analysis.reading.trials import Trials
from study_analysis.reporting.plotting import colour

CELL = ["condition", "stratum"]
PRICE = "willingness_to_pay"


def is_within(answers: pd.DataFrame) -> bool:
    return bool(answers.groupby("participant")["condition"].nunique().max() > 1)


def has_repeats(answers: pd.DataFrame, key: list[str]) -> bool:
    """Tell whether a fifth of the answers share their `key` with another.

    With fewer, a model can't tell an effect of the key from the noise in an answer.
    """
    return {*key} <= {*answers} and bool(answers.duplicated(key, keep=False).mean() >= 0.2)


@dataclass
class Export:
    """One cohort's data. `responses` is indexed by participant, and in order of trial.

    `scored` has the responses that are analysed: those of people with one of the `dispositions`,
    without the `lost_looks`. Conditions are compared on `answers`, which are those of them in the
    phases with advice, or else in one `phase`. A response's `stratum` numbers its combination of
    the `crossed` factors' levels. `condition_factors` are those whose levels make up the
    conditions. Conditions go by their titles, and `names` has the name of each.
    """

    folder: Path
    description: Description
    design: Design
    people: People
    responses: pd.DataFrame
    factors: Factors
    crossed: list[str]
    condition_factors: Sequence[str]
    names: Mapping[str, str]
    dispositions: tuple[str, ...] = (ANALYSED,)
    phase: str = ""

    def __post_init__(self) -> None:
        design, responses, self.cohort = self.design, self.responses, self.people.cohort
        given = responses[responses.index.isin(self.people.select(*self.dispositions).index)]
        self.trial_count = int(given.groupby(level=0).size().max())
        self.lost_looks, self.scored = given[given["lost_look"]], given[~given["lost_look"]]
        is_used = self.scored["phase"] == self.phase if self.phase else self.scored["is_compared"]
        self.answers = answers = self.scored[is_used]
        self.conditions: list[str] = [*answers["condition"].drop_duplicates().sort_values()]
        # The conditions without predictions are known from study.json, or else from the answers.
        shown = answers.reindex(columns=["display_had_truth", "advice_shown"])
        had_advice = shown["display_had_truth"].notna() | (shown["advice_shown"] == 1)
        advised = set(answers["condition"][had_advice])
        self.unaided = [
            c.name
            for c in map(design.condition, self.conditions)
            if c.is_unaided or (advised and not c.display and c.name not in advised)
        ]
        self.reference = default_reference(design.analysis.reference, self.unaided, self.conditions)
        # The baseline is the condition that stands for people alone.
        self.baseline = min(self.unaided, key=lambda name: name != self.reference, default=None)
        # A participant's arm is their condition, or "all" in a within design.
        self.is_within = is_within(answers)
        first = answers["condition"].groupby(level=0, sort=False).first().astype(str)
        self.arms = pd.Series("all", first.index) if self.is_within else first
        self.arm_names = ["all"] if self.is_within else self.conditions
        # `strata` has the crossed factors' levels, indexed by stratum.
        levels = responses.set_index("stratum")[[*map(column_of, self.crossed)]]
        self.strata = levels.groupby(level=0).head(1).sort_index().set_axis(self.crossed, axis=1)
        self.varied = [name for name in self.crossed if self.scored[column_of(name)].nunique() > 1]
        self.is_stratified = design.stimuli.sampling == "strata" and all(
            column_of(name) in responses and responses[column_of(name)].isin(own).all()
            for name, own in PAPER.items()
        )
        self.has_paper_cells = self.is_stratified and self.crossed == list(PAPER)
        # The stimuli were drawn in fixed shares of the `quotas` columns.
        by_class = ["true_label"] if design.stimuli.sampling == "by_class" else []
        self.quotas = [*map(column_of, PAPER)] if self.is_stratified else by_class
        # `bonuses` has the most that each scored answer could earn.
        phases = self.scored.get("phase", pd.Series("", self.scored.index))
        self.bonuses = phases.map({name: design.bonus_in(name) for name in phases.unique()})
        count = design.trial_count if self.is_stratified else self.trial_count
        self.max_bonus = count * round(self.bonuses.mean(), 9)

    def with_hand_exclusions_undone(self) -> "Export | None":
        """Return this export with the people excluded by hand put back, if there are any."""
        is_needed = len(self.people.select(BY_HAND))
        return replace(self, dispositions=(ANALYSED, BY_HAND)) if is_needed else None

    def bootstrap(self, seed: int) -> Bootstrap:
        return Bootstrap(self.arms, seed)

    def colour_of(self, arm: str) -> str:
        return colour(self.conditions.index(arm) if arm in self.conditions else 0)

    def in_paper(self, place: str) -> str:
        """Name the paper's figure or table, if the study has the paper's design."""
        return f" (as in {place} of Zhang et al., 2024)" if self.is_stratified else ""


def read_export(
    folder: Path,
    description: Description,
    cohort: str | None,
    trials: Trials | None = None,
    analysis: Mapping[str, Any] = {},
) -> Export:
    """Read an export, or with `trials` the rows of one table. The `folder` is then that table.

    `analysis` replaces settings of the study's `[analysis]`.
    """
    design = validated(Design.model_validate, description.settings, "study.json, settings")
    trials = trials or Trials(folder / "responses.csv")
    responses, factors, crossed = read_responses(trials, description, design)
    spelling = {name.lower(): name for name in responses["condition"].cat.categories}
    paid = columns.decimal(0, design.trials.most_willing_to_pay).nullable
    prices = dict.fromkeys([PRICE, *(f"{PRICE}_{name}" for name in spelling.values())], paid)
    people = read_people(folder, responses.astype({"condition": str}), cohort, prices)
    arms = people.table["condition"].map(lambda arm: _conditions_in(arm, spelling))
    responses = responses[responses["participant"].isin(people.table.index)]
    assigned = zip(responses["condition"], responses["participant"].map(arms), strict=True)
    is_stray = [people.has_file and name not in arm for name, arm in assigned]
    problem = "participant {participant} was not assigned {condition} in participants.csv."
    columns.refuse_rows(responses, pd.Series(is_stray, responses.index), problem)
    responses["place"] = people.table.index.get_indexer(pd.Index(responses["participant"]))
    order = ["place", "trial"] if "trial" in responses else "place"
    responses = responses.sort_values(order, kind="stable").set_index("participant")
    unanswered = people.select(ANALYSED).index.difference(responses.index)
    if trials.where:
        people = replace(people, table=people.table.drop(unanswered))
    elif len(unanswered):
        raise AnalysisError(
            f"{trials.source} has no answers from {unanswered[0]}, who finished. To exclude "
            "someone, give them an exclusion_reason in participants.csv."
        )
    seen = responses[responses.index.isin(people.select(ANALYSED).index) & ~responses["lost_look"]]
    if not seen["is_compared"].any():
        raise AnalysisError("No answer is left to analyse, as every timed look was hidden or lost.")
    key = list(map(column_of, cells := factors.crossed(seen)))
    responses["stratum"] = responses.groupby(key, observed=True).ngroup() if key else 0
    export = Export(folder, description, design, people, responses, factors, cells, crossed, {})
    return _with_plan(export, analysis)


def _with_plan(export: Export, given: Mapping[str, Any]) -> Export:
    """Return an export with the `given` settings in its plan, and titles for its conditions."""
    design, conditions = export.design.model_copy(deep=True), export.responses["condition"]
    if not export.description.settings.get("conditions"):
        conditions = conditions.cat.remove_unused_categories()
    stored, names = design.analysis, [*conditions.cat.categories]
    design.analysis = plan = stored.model_validate(stored.model_dump() | dict(given))
    titles = {spelt(entry.name, names): entry.title for entry in plan.conditions}
    titles = {name: titles.get(name) or name for name in (*titles, *names)}
    if len({*titles.values()}) < len(titles):
        raise AnalysisError("Two conditions have the same title. Give each its own.")
    outcomes = [*OUTCOMES, *(questionnaire.name for questionnaire in design.questionnaires)]
    phases = [phase.name for phase in design.phases if phase.scored]
    phases = phases or [*export.responses.get("phase", pd.Series()).dropna().unique()]
    # A contrast keeps its reference even if nobody in that condition is analysed.
    unaided = [n for n in names if n in export.unaided or design.condition(n).is_unaided]
    usual = default_reference("", unaided, names)
    # Another reference for the exploratory comparisons leaves the registered ones as they are.
    for own in (stored, plan) if "contrasts" in given else (stored,):
        for contrast in own.contrasts:
            reference = contrast.reference or own.reference or usual
            reference = contrast.condition if contrast.reference_phase else reference
            reference = spelt(reference, [*SAME_TRIALS, *names])
            contrast.outcome = spelt(contrast.outcome, outcomes, "outcome")
            contrast.condition = titles[spelt(contrast.condition, names)]
            contrast.reference = titles.get(reference, reference)
            contrast.phase, contrast.reference_phase = (
                name and spelt(name, phases, "scored phase") for name in contrast.phases
            )
    plan.contrasts = own.contrasts
    plan.is_registered = plan.contrasts == stored.contrasts
    reference = plan.reference and spelt(plan.reference, names)
    plan.reference = titles[default_reference(reference, export.unaided, export.conditions)]
    for condition in design.conditions:
        condition.name = titles.get(condition.name, condition.name)
    spelling = {name.lower(): title for name, title in titles.items()}
    prices = {f"{PRICE}_{name}": f"{PRICE}_{title}" for name, title in titles.items()}
    people = export.people.table.rename(columns=prices)
    people["condition"] = people["condition"].map(lambda a: "+".join(_conditions_in(a, spelling)))
    conditions = conditions.cat.reorder_categories([*titles]).cat.rename_categories(titles)
    return replace(
        export,
        design=design,
        people=replace(export.people, table=people),
        responses=export.responses.assign(condition=conditions),
        names={title: name for name, title in titles.items()},
    )


def spelt(name: str, known: Sequence[str], what: str = "condition") -> str:
    """Return the known name that differs from this one at most in its case or spacing."""
    if alike := [other for other in known if columns.plain_name(other) == columns.plain_name(name)]:
        return name if name in alike else alike[0]
    remedy = f"Name one of {', '.join(known)}." if known else "The data have none."
    raise AnalysisError(f'There is no {what} "{name}". {remedy}')


def _conditions_in(arm: str, spelling: dict[str, str]) -> list[str]:
    """Return the conditions of an arm. Their names are joined with +, which a name may hold too."""
    names = [arm] if arm.lower() in spelling else arm.split("+")
    return [spelling.get(name.lower(), name) for name in names]
