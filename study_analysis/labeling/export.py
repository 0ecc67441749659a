"""Read and check a labeling study's export."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path

import numpy as np
import pandas as pd

from study_analysis.errors import AnalysisError
from study_analysis.estimation.intervals import Bootstrap
from study_analysis.estimation.means import Sample
from study_analysis.labeling.design import Design
from study_analysis.labeling.factors import PAPER, Factors, choose_factors, column_of, in_order
from study_analysis.reading import columns
from study_analysis.reading.description import Description
from study_analysis.reading.people import ANALYSED, BY_HAND, COHORT, People, read_people
from study_analysis.reading.trials import Trials

CELL = ["condition", "stratum"]
MAX_CONDITIONS = 16
_LABEL = columns.integer(0, 10**7)


def _labels(cell: str) -> tuple[object, ...]:
    return tuple(_LABEL.parse(label) for label in re.findall(r"[^\s,\[\]]+", cell))


FIELDS = {
    "participant": columns.PSEUDONYM,
    "condition": columns.TEXT,
    "correct": columns.BOOLEAN,
    "trial": columns.integer(0, 100_000).optional,
    "cohort": COHORT,
    "stimulus": columns.NAME.optional,
    "true_label": _LABEL.optional,
    "true_name": columns.TEXT.optional,
    "chosen_label": _LABEL.nullable,
    "chosen_name": columns.TEXT.nullable,
    "alpha": columns.decimal(0, 1).nullable,
    "top1_label": _LABEL.nullable,
    "top1_score": columns.decimal(0, 1).nullable,
    "path_length": columns.integer(0, 200).nullable,
    "set_size": _LABEL.nullable,
    "display_size": _LABEL.nullable,
    "shown_labels": columns.Field("a list such as [3, 14]", _labels).nullable,
    "display_had_truth": columns.BOOLEAN.nullable,
    "chosen_from_display": columns.BOOLEAN.nullable,
    "found_by": columns.NAME.optional,
    "confidence": columns.decimal(0, 100).nullable,
    "response_ms": columns.decimal(0, 10**12).nullable,
    "response_seconds": columns.decimal(0, 10**9).nullable,
    "timed_out": columns.BOOLEAN.nullable,
    "look": columns.NAME.nullable,
    "first_label": _LABEL.nullable,
    "first_correct": columns.BOOLEAN.nullable,
    "first_confidence": columns.decimal(0, 100).nullable,
}


def is_within(answers: pd.DataFrame) -> bool:
    return bool(answers.groupby("participant")["condition"].nunique().max() > 1)


def has_trial_order(answers: pd.DataFrame) -> bool:
    return "trial" in answers and answers["trial"].nunique() > 1


@dataclass(frozen=True)
class Export:
    """One cohort's data. `responses` is indexed by participant, and in order of trial.

    `answers` has the responses that are analysed: those of people with one of the `dispositions`,
    without the `lost_looks`. A response's `stratum` numbers its combination of the `crossed`
    factors' levels.
    """

    folder: Path
    description: Description
    design: Design
    people: People
    responses: pd.DataFrame
    factors: Factors
    crossed: Sequence[str]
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
    def answers(self) -> pd.DataFrame:
        return self._given[~self._given["lost_look"]]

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
        advised = dict(self.by_condition("display_had_truth"))
        displays = {name: self.design.condition(name).display for name in self.conditions}
        return [
            name
            for name, display in displays.items()
            if display == "none" or (advised and not display and name not in advised)
        ]

    @property
    def baseline(self) -> str | None:
        return next(iter(self.unaided), None)

    @cached_property
    def is_within(self) -> bool:
        return is_within(self.answers)

    @cached_property
    def arms(self) -> "pd.Series[str]":
        """Each analysed participant's condition, or "all" in a within design."""
        first = self.answers["condition"].groupby(level=0).first().astype(str)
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
        return [name for name in self.crossed if self.answers[column_of(name)].nunique() > 1]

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

    @property
    def max_bonus(self) -> float:
        count = self.design.trial_count if self.is_stratified else self.trial_count
        return count * self.design.trials.bonus_per_correct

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
) -> Export:
    """Read an export, or with `trials` the rows of one table. The `folder` is then that table."""
    design = description.settings_as(Design)
    trials = trials or Trials(folder / "responses.csv")
    responses, factors = _read_responses(trials, description, design, by)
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
    order = [name for name in ("participant", "trial") if name in responses]
    ordered = responses.sort_values(order, kind="stable").set_index("participant")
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
    crossed = factors.crossed(seen)
    key = list(map(column_of, crossed))
    ordered["stratum"] = ordered.groupby(key, observed=True).ngroup() if key else 0
    return Export(folder, description, design, people, ordered, factors, crossed)


def _conditions_in(arm: str, spelling: dict[str, str]) -> list[str]:
    """Return the conditions of an arm, which joins them with + unless it is one's own name."""
    names = [arm] if arm.lower() in spelling else arm.split("+")
    return [spelling.get(name.lower(), name) for name in names]


def _read_responses(
    trials: Trials, description: Description, design: Design, by: Sequence[str]
) -> tuple[pd.DataFrame, Factors]:
    sheet = trials.open(FIELDS)
    factors = choose_factors(sheet, description, design.stimuli.sampling == "strata", by)
    responses = trials.read(sheet, factors.fields | FIELDS, is_ours=bool(description.slug))
    if "response_seconds" in responses:
        responses["response_ms"] = 1000 * responses.pop("response_seconds")
    elif (
        "response_ms" in responses
        and not description.slug
        and responses["response_ms"].median() < 50
    ):
        raise AnalysisError(
            f"In {sheet.name}, most answers take under 50 ms. If the times are seconds, name their "
            "column with --columns response_seconds=HEADING"
        )
    for name in factors.levels.keys() & set(responses):
        values = responses[name] if name in FIELDS else responses.pop(name)
        responses[column_of(name)] = factors.categories(name, values)
    if empty := [name for name in factors.wanted if column_of(name) not in responses]:
        raise AnalysisError(
            f'{sheet.name} has no values of "{empty[0]}". Check the names after --by.'
        )
    responses["lost_look"] = "look" in responses and responses["look"].isin(["hidden", "lost"])
    _check_responses(responses)
    if (is_right := _ai_correct(responses, design)) is not None:
        responses["ai_correct"] = is_right
    if "response_ms" in responses:
        responses["log_seconds"] = np.log(responses["response_ms"].clip(lower=1) / 1000)
    return responses, factors


def _ai_correct(responses: pd.DataFrame, design: Design) -> "pd.Series[float] | None":
    """Return whether the AI's top label is the true one, if that is known for every response."""
    if {"top1_label", "true_label"} <= set(responses):
        top = responses["top1_label"]
        is_right = (top == responses["true_label"]).astype(float).where(top.notna())
    elif "display_had_truth" in responses:
        # An export of version 0.1 tells only where the top label was shown alone.
        alone = [condition.name for condition in design.conditions if condition.k == 1]
        is_right = responses["display_had_truth"].where(responses["condition"].isin(alone))
    else:
        return None
    if "stimulus" in responses:
        is_right = is_right.fillna(is_right.groupby(responses["stimulus"]).transform("first"))
    return is_right if is_right.notna().all() else None


def _check_responses(responses: pd.DataFrame) -> None:
    if "trial" in responses:
        columns.refuse_repeats(responses, ["participant", "trial"])
    is_correct = responses["correct"] == 1
    if "path_length" in responses:
        columns.refuse_rows(
            responses,
            (is_correct != (responses["path_length"] == 0)) & responses["path_length"].notna(),
            "correct is {correct} and path_length is {path_length}. The path is 0 when the "
            "answer is correct, and only then.",
        )
    if {"true_label", "chosen_label"} <= set(responses):
        is_wrong = is_correct != (responses["true_label"] == responses["chosen_label"])
        problem = "correct is {correct}, but {chosen_label} was chosen and {true_label} is true."
        columns.refuse_rows(responses, is_wrong, problem)
