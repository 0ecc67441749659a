"""Read and check a labeling study's export."""

from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path

import pandas as pd
from pydantic import BaseModel

from study_analysis.errors import AnalysisError
from study_analysis.estimation.intervals import Bootstrap
from study_analysis.reading import columns
from study_analysis.reading.description import Description
from study_analysis.reading.people import ANALYSED, BY_HAND, COHORT, People, read_people

FACTORS = {"shift": ("in", "out"), "difficulty": ("easy", "hard"), "size": ("small", "large")}
STRATUM = list(FACTORS)
CELL = ["condition", *STRATUM]
MAX_CONDITIONS = 16
FIELDS = {
    "participant": columns.PSEUDONYM,
    "condition": columns.NAME,
    "trial": columns.integer(1, 100_000),
    **{name: columns.one_of(*levels) for name, levels in FACTORS.items()},
    "correct": columns.BOOLEAN,
    "cohort": COHORT,
    "stimulus": columns.NAME.optional,
    "true_label": columns.integer(0, 10**7).optional,
    "chosen_label": columns.integer(0, 10**7).optional,
    "path_length": columns.integer(0, 200).optional,
    "display_had_truth": columns.BOOLEAN.nullable,
    "chosen_from_display": columns.BOOLEAN.nullable,
    "first_correct": columns.BOOLEAN.nullable,
    "found_by": columns.NAME.optional,
    "response_ms": columns.integer(0, 10**12).optional,
}


class _Study(BaseModel):
    currency: str = "$"
    base_pay: float = 4


class _Trials(BaseModel):
    bonus_per_correct: float = 0.25
    most_willing_to_pay: float = 8
    clean: dict[str, int] = {"all": 4}
    corrupted: dict[str, int] = {"all": 12}


class _Condition(BaseModel):
    name: str
    display: str = ""


class Design(BaseModel):
    """The settings that the analysis needs. The defaults are the paper's."""

    study: _Study = _Study()
    trials: _Trials = _Trials()
    conditions: list[_Condition] = [
        _Condition(name="baseline", display="none"),
        *(_Condition(name=name) for name in ("top1", "top10", "raps")),
    ]

    @property
    def max_bonus(self) -> float:
        count = sum(self.trials.clean.values()) + sum(self.trials.corrupted.values())
        return count * self.trials.bonus_per_correct


@dataclass(frozen=True)
class Export:
    """One cohort's data. `responses` is indexed by participant, and in order of trial.

    `answers` has the responses that are analysed: those of people with one of the `dispositions`.
    """

    folder: Path
    description: Description
    design: Design
    people: People
    responses: pd.DataFrame
    dispositions: tuple[str, ...] = (ANALYSED,)

    @property
    def name(self) -> str:
        return self.description.slug or self.folder.resolve().name

    @property
    def cohort(self) -> str:
        return self.people.cohort

    @cached_property
    def answers(self) -> pd.DataFrame:
        return self.responses[
            self.responses.index.isin(self.people.select(*self.dispositions).index)
        ]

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

    @property
    def baseline(self) -> str | None:
        names = (c.name for c in self.design.conditions if c.display == "none")
        return next((name for name in names if name in self.conditions), None)

    @cached_property
    def is_within(self) -> bool:
        return bool(self.answers["condition"].groupby(level=0).nunique().max() > 1)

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


def read_export(folder: Path, description: Description, cohort: str | None) -> Export:
    design = description.settings_as(Design)
    responses = columns.read_table(folder / "responses.csv", FIELDS)
    _check_responses(responses)
    known = [condition.name for condition in design.conditions]
    if description.settings.get("conditions"):
        problem = "the condition {condition} is not in study.json."
        columns.refuse_rows(responses, ~responses["condition"].isin(known), problem)
    if len(present := set(responses["condition"])) > MAX_CONDITIONS:
        raise AnalysisError(f"responses.csv is over the limit of {MAX_CONDITIONS} conditions.")
    conditions = list(dict.fromkeys([*known, *sorted(present)]))

    paid = columns.decimal(0, design.trials.most_willing_to_pay).nullable
    suffixes = ["", *(f"_{name}" for name in conditions)]
    people = read_people(
        folder, responses, cohort, {f"willingness_to_pay{end}": paid for end in suffixes}
    )
    responses = responses[responses["participant"].isin(people.table.index)]
    arms = responses["participant"].map(people.table["condition"].str.split("+"))
    is_stray = [name not in arm for name, arm in zip(responses["condition"], arms, strict=True)]
    problem = "participant {participant} was not assigned {condition} in participants.csv."
    columns.refuse_rows(responses, pd.Series(is_stray, arms.index), problem)
    for name, levels in {"condition": conditions, **FACTORS}.items():
        responses[name] = responses[name].astype(pd.CategoricalDtype(list(levels), ordered=True))
    ordered = responses.sort_values(["participant", "trial"]).set_index("participant")
    if len(unanswered := people.select(ANALYSED).index.difference(ordered.index)):
        raise AnalysisError(
            f"{folder / 'responses.csv'} has no answers from {unanswered[0]}, who finished. To "
            "exclude someone, give them an exclusion_reason in participants.csv."
        )
    return Export(folder, description, design, people, ordered)


def _check_responses(responses: pd.DataFrame) -> None:
    columns.refuse_repeats(responses, ["participant", "trial"])
    is_correct = responses["correct"] == 1
    if "path_length" in responses:
        columns.refuse_rows(
            responses,
            is_correct != (responses["path_length"] == 0),
            "correct is {correct} and path_length is {path_length}. The path is 0 when the "
            "answer is correct, and only then.",
        )
    if {"true_label", "chosen_label"} <= set(responses):
        is_wrong = is_correct != (responses["true_label"] == responses["chosen_label"])
        problem = "correct is {correct}, but {chosen_label} was chosen and {true_label} is true."
        columns.refuse_rows(responses, is_wrong, problem)
