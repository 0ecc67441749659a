"""Read and check a labeling study's export."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import Any

import pandas as pd

from study_analysis.errors import AnalysisError
from study_analysis.estimation.intervals import Bootstrap
from study_analysis.estimation.means import Sample
from study_analysis.labeling.design import SAME_TRIALS, Analysis, Design, default_reference
from study_analysis.labeling.factors import PAPER, Factors, column_of, in_order
from study_analysis.labeling.responses import read_responses
from study_analysis.reading import columns
from study_analysis.reading.description import Description
from study_analysis.reading.people import ANALYSED, BY_HAND, People, read_people
from study_analysis.reading.trials import Trials

CELL = ["condition", "stratum"]
MAX_CONDITIONS = 16


def is_within(answers: pd.DataFrame) -> bool:
    return bool(answers.groupby("participant")["condition"].nunique().max() > 1)


def has_repeats(answers: pd.DataFrame, key: list[str]) -> bool:
    """Tell whether a fifth of the answers share their `key` with another.

    With fewer, a model can't tell an effect of the key from the noise in an answer.
    """
    return {*key} <= {*answers} and bool(answers.duplicated(key, keep=False).mean() >= 0.2)


def has_trial_order(answers: pd.DataFrame) -> bool:
    return "trial" in answers and answers["trial"].nunique() > 1


@dataclass(frozen=True)
class Export:
    """One cohort's data. `responses` is indexed by participant, and in order of trial.

    `scored` has the responses that are analysed: those of people with one of the `dispositions`,
    without the `lost_looks`. Conditions are compared on `answers`, which are those of them in the
    phases with advice. A response's `stratum` numbers its combination of the `crossed` factors'
    levels. `condition_factors` are those whose levels make up the conditions.
    """

    folder: Path
    description: Description
    design: Design
    people: People
    responses: pd.DataFrame
    factors: Factors
    crossed: Sequence[str]
    condition_factors: Sequence[str] = ()
    dispositions: tuple[str, ...] = (ANALYSED,)

    @property
    def name(self) -> str:
        return self.description.slug or self.folder.resolve().name

    @property
    def cohort(self) -> str:
        return self.people.cohort

    @cached_property
    def _given(self) -> pd.DataFrame:
        people = self.people.select(*self.dispositions).index
        return self.responses[self.responses.index.isin(people)]

    @cached_property
    def scored(self) -> pd.DataFrame:
        return self._given[~self._given["lost_look"]]

    @cached_property
    def answers(self) -> pd.DataFrame:
        return self.scored[self.scored["is_compared"]]

    @property
    def lost_looks(self) -> pd.DataFrame:
        """The responses that are left out because their timed look was cut short or lost."""
        return self._given[self._given["lost_look"]]

    @cached_property
    def with_hand_exclusions_undone(self) -> "Export | None":
        """This export with the people excluded by hand put back, if there are any."""
        if self.people.select(BY_HAND).empty:
            return None
        return replace(self, dispositions=(ANALYSED, BY_HAND))

    @cached_property
    def conditions(self) -> list[str]:
        present = set(self.answers["condition"])
        return [name for name in self.responses["condition"].cat.categories if name in present]

    @cached_property
    def unaided(self) -> list[str]:
        """The conditions without predictions, by study.json or else by the answers."""
        advised = {name for name, _ in self.by_condition("display_had_truth")}
        advised |= {
            n for n, some in self.by_condition("advice_shown") if some["advice_shown"].any()
        }
        return [
            c.name
            for c in map(self.design.condition, self.conditions)
            if c.is_unaided or (advised and not c.display and c.name not in advised)
        ]

    @property
    def baseline(self) -> str | None:
        """The condition that stands for people alone."""
        return self.reference if self.reference in self.unaided else next(iter(self.unaided), None)

    @cached_property
    def reference(self) -> str:
        return default_reference(self.design.analysis.reference, self.unaided, self.conditions)

    @property
    def reference_first(self) -> list[str]:
        return sorted(self.conditions, key=lambda name: name != self.reference)

    @cached_property
    def is_within(self) -> bool:
        return is_within(self.answers)

    @cached_property
    def arms(self) -> "pd.Series[str]":
        """Each analysed participant's condition, or "all" in a within design."""
        first = self.answers["condition"].groupby(level=0, sort=False).first().astype(str)
        return pd.Series("all", first.index) if self.is_within else first

    @property
    def arm_names(self) -> list[str]:
        return ["all"] if self.is_within else self.conditions

    def bootstrap(self, seed: int) -> Bootstrap:
        return Bootstrap(self.arms, seed)

    def by_condition(self, *needed: str) -> Iterator[tuple[str, pd.DataFrame]]:
        """Yield each condition with its answers that have all the `needed` columns, if any do."""
        if set(needed) <= set(self.answers):
            answers = self.answers.dropna(subset=list(needed))
            for name, some in answers.groupby("condition", observed=True):
                yield str(name), some

    @cached_property
    def strata(self) -> pd.DataFrame:
        """The crossed factors' levels, indexed by stratum."""
        levels = self.responses[["stratum", *map(column_of, self.crossed)]].drop_duplicates()
        return levels.set_index("stratum").sort_index().set_axis(list(self.crossed), axis=1)

    @property
    def varied(self) -> list[str]:
        """The crossed factors that have more than one level."""
        return [name for name in self.crossed if self.scored[column_of(name)].nunique() > 1]

    @cached_property
    def is_stratified(self) -> bool:
        """Whether the stimuli were drawn from the paper's strata."""
        return self.design.stimuli.sampling == "strata" and all(
            column_of(name) in self.responses and self.responses[column_of(name)].isin(levels).all()
            for name, levels in PAPER.items()
        )

    @property
    def has_paper_cells(self) -> bool:
        return self.is_stratified and list(self.crossed) == list(PAPER)

    @property
    def trial_count(self) -> int:
        """The number of trials that a finisher answers."""
        return int(self._given.groupby(level=0).size().max())

    @property
    def has_known_pay(self) -> bool:
        """Whether the pay is known: from study.json, or because the design is the paper's."""
        return bool(self.description.settings) or self.is_stratified

    @cached_property
    def bonuses(self) -> "pd.Series[float]":
        """The most that each scored answer could earn."""
        phases = self.scored.get("phase", pd.Series("", self.scored.index))
        return phases.map(self.design.bonus_in).astype(float)

    @property
    def max_bonus(self) -> float:
        count = self.design.trial_count if self.is_stratified else self.trial_count
        return count * round(self.bonuses.mean(), 9)

    @cached_property
    def sample(self) -> Sample:
        """The answers as a sample of people and of stimuli, which were drawn by quota or freely."""
        quotas = list(map(column_of, PAPER)) if self.is_stratified else []
        if self.design.stimuli.sampling == "by_class" and "true_label" in self.answers:
            quotas = ["true_label"]
        return Sample(quotas)


def read_export(
    folder: Path,
    description: Description,
    cohort: str | None,
    by: Sequence[str] = (),
    trials: Trials | None = None,
    crossed: Sequence[str] = (),
    analysis: Mapping[str, Any] = {},
) -> Export:
    """Read an export, or with `trials` the rows of one table. The `folder` is then that table.

    `analysis` replaces settings of the study's `[analysis]`.
    """
    design = description.settings_as(Design)
    trials = trials or Trials(folder / "responses.csv")
    responses, factors, crossed = read_responses(trials, description, design, by, crossed)
    known = [condition.name for condition in design.conditions]
    responses["condition"] = in_order(responses["condition"], known)
    if description.settings.get("conditions"):
        problem = "the condition {condition} is not in study.json."
        columns.refuse_rows(responses, ~responses["condition"].isin(known), problem)
    if responses["condition"].nunique() > MAX_CONDITIONS:
        raise AnalysisError(f"{trials.source} is over the limit of {MAX_CONDITIONS} conditions.")
    conditions = {name.lower(): name for name in responses["condition"].cat.categories}

    paid = columns.decimal(0, design.trials.most_willing_to_pay).nullable
    suffixes = ["", *(f"_{name}" for name in conditions.values())]
    people = read_people(
        folder,
        responses.astype({"condition": str}),
        cohort,
        {f"willingness_to_pay{end}": paid for end in suffixes},
    )
    arms = people.table["condition"].map(lambda arm: _conditions_in(arm, conditions))
    people.table["condition"] = arms.str.join("+")
    responses = responses[responses["participant"].isin(people.table.index)]
    assigned = zip(responses["condition"], responses["participant"].map(arms), strict=True)
    is_stray = [people.has_file and name not in arm for name, arm in assigned]
    problem = "participant {participant} was not assigned {condition} in participants.csv."
    columns.refuse_rows(responses, pd.Series(is_stray, responses.index), problem)
    places = people.table.index.get_indexer(pd.Index(responses["participant"]))
    order = ["place", "trial"] if "trial" in responses else "place"
    ordered = (
        responses.assign(place=places).sort_values(order, kind="stable").set_index("participant")
    )
    unanswered = people.select(ANALYSED).index.difference(ordered.index)
    if trials.where:
        people = replace(people, table=people.table.drop(unanswered))
    elif len(unanswered):
        raise AnalysisError(
            f"{folder / 'responses.csv'} has no answers from {unanswered[0]}, who finished. To "
            "exclude someone, give them an exclusion_reason in participants.csv."
        )
    seen = ordered[ordered.index.isin(people.select(ANALYSED).index) & ~ordered["lost_look"]]
    if seen.empty:
        raise AnalysisError("No answer is left to analyse, as every timed look was hidden or lost.")
    key = list(map(column_of, cells := factors.crossed(seen)))
    ordered["stratum"] = ordered.groupby(key, observed=True).ngroup() if key else 0
    export = Export(folder, description, design, people, ordered, factors, cells, crossed)
    for contrast in design.analysis.contrasts:
        # Another reference for the exploratory comparisons leaves the registered ones as they are.
        contrast.reference = contrast.reference or design.analysis.reference or export.reference
    if not description.settings.get("conditions"):
        conditions = {name.lower(): name for name in ordered["condition"].unique()}
    plan = _plan(design.analysis, analysis, conditions)
    return replace(export, design=design.model_copy(update={"analysis": plan}))


def _plan(stored: Analysis, given: Mapping[str, Any], spelling: Mapping[str, str]) -> Analysis:
    """Return the study's plan with the `given` settings, and its names spelt as in the data."""
    plan = Analysis.model_validate(stored.model_dump() | dict(given))

    def spelt(name: str, others: Sequence[str] = ()) -> str:
        known = {other.lower(): other for other in ("", *others)} | dict(spelling)
        if name.lower() not in known:
            raise AnalysisError(
                f'There is no condition "{name}". Name one of {", ".join(spelling.values())}.'
            )
        return known[name.lower()]

    plan.reference = spelt(plan.reference)
    for title in plan.conditions:
        title.name = spelt(title.name)
    for contrast in plan.contrasts:
        contrast.condition = spelt(contrast.condition)
        contrast.reference = spelt(contrast.reference or plan.reference, [*SAME_TRIALS])
    plan.is_registered = len(plan.contrasts) == len(stored.contrasts) and all(
        str(new.model_copy(update={"reference": new.reference or old.reference})).lower()
        == str(old).lower()
        for new, old in zip(plan.contrasts, stored.contrasts, strict=True)
    )
    return plan


def with_titles(export: Export) -> tuple[Export, dict[str, str]]:
    """Return an export whose conditions have their titles and order, and each title's name."""
    design, people = export.design.model_copy(deep=True), export.people.table.copy()
    titles = {entry.name: entry.title or entry.name for entry in design.analysis.conditions}
    if not titles:
        return export, {}
    titles |= {n: n for n in export.responses["condition"].cat.categories if n not in titles}
    if len({*titles.values()}) < len(titles):
        raise AnalysisError("Two conditions have the same title. Give each its own.")
    plan = design.analysis
    plan.reference = titles[export.reference]
    for contrast in plan.contrasts:
        contrast.condition = titles[contrast.condition]
        contrast.reference = titles.get(contrast.reference, contrast.reference)
    for condition in design.conditions:
        condition.name = titles.get(condition.name, condition.name)
    spelling = {name.lower(): title for name, title in titles.items()}
    people["condition"] = people["condition"].map(lambda a: "+".join(_conditions_in(a, spelling)))
    prices = {f"willingness_to_pay_{n}": f"willingness_to_pay_{t}" for n, t in titles.items()}
    conditions = export.responses["condition"].cat.reorder_categories([*titles])
    responses = export.responses.assign(condition=conditions.cat.rename_categories(titles))
    told = {titles.get(name, name): said for name, said in export.description.told.items()}
    return replace(
        export,
        description=export.description.model_copy(update={"told": told}),
        design=design,
        people=replace(export.people, table=people.rename(columns=prices)),
        responses=responses,
    ), {title: name for name, title in titles.items()}


def _conditions_in(arm: str, spelling: dict[str, str]) -> list[str]:
    """Return the conditions of an arm, which joins them with + unless it is one's own name."""
    names = [arm] if arm.lower() in spelling else arm.split("+")
    return [spelling.get(name.lower(), name) for name in names]
