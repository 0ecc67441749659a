"""A labeling study's export, checked."""

from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path

import pandas as pd
from pydantic import BaseModel, Field

from study_analysis import columns
from study_analysis.description import Description
from study_analysis.errors import AnalysisError
from study_analysis.intervals import Bootstrap
from study_analysis.people import ANALYSED, BY_HAND, COHORT, People, read_people

FACTORS = {"shift": ("in", "out"), "difficulty": ("easy", "hard"), "size": ("small", "large")}
STRATUM = list(FACTORS)
CELL = ["condition", *STRATUM]
MOST_CONDITIONS = 16
FIELDS = {
    "participant": columns.PSEUDONYM,
    "condition": columns.NAME,
    "trial": columns.whole(1, 100_000),
    **{name: columns.one_of(*levels) for name, levels in FACTORS.items()},
    "correct": columns.FLAG,
    "cohort": COHORT,
    "stimulus": columns.NAME.optional,
    "true_label": columns.whole(0, 10**7).optional,
    "chosen_label": columns.whole(0, 10**7).optional,
    "path_length": columns.whole(0, 200).optional,
    "display_had_truth": columns.FLAG.sparse,
    "chosen_from_display": columns.FLAG.sparse,
    "first_correct": columns.FLAG.sparse,
    "found_by": columns.NAME.optional,
    "response_ms": columns.whole(0, 10**12).optional,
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
    """What the analysis needs of the settings. The defaults are the paper's."""

    study: _Study = _Study()
    trials: _Trials = _Trials()
    conditions: list[_Condition] = Field(
        [
            _Condition(name="baseline", display="none"),
            *(_Condition(name=name) for name in ("top1", "top10", "raps")),
        ]
    )

    @property
    def most_bonus(self) -> float:
        count = sum(self.trials.clean.values()) + sum(self.trials.corrupted.values())
        return count * self.trials.bonus_per_correct


@dataclass(frozen=True)
class Export:
    """`responses` has the whole cohort's, indexed by participant, in order of trial.

    `answers` has those of the people who have one of the `fates`.
    """

    folder: Path
    description: Description
    design: Design
    people: People
    responses: pd.DataFrame
    fates: tuple[str, ...] = (ANALYSED,)

    @property
    def name(self) -> str:
        return self.description.slug or self.folder.resolve().name

    @property
    def cohort(self) -> str:
        return self.people.cohort

    @cached_property
    def answers(self) -> pd.DataFrame:
        return self.responses[self.responses.index.isin(self.people.whose(*self.fates).index)]

    @cached_property
    def with_excluded(self) -> "Export | None":
        """With those who were excluded by hand put back, if there are any."""
        if self.people.whose(BY_HAND).empty:
            return None
        return replace(self, fates=(ANALYSED, BY_HAND))

    @cached_property
    def conditions(self) -> list[str]:
        present = set(self.answers["condition"])
        return [name for name in self.responses["condition"].cat.categories if name in present]

    @property
    def baseline(self) -> str | None:
        plain = (c.name for c in self.design.conditions if c.display == "none")
        return next((name for name in plain if name in self.conditions), None)

    @cached_property
    def is_within(self) -> bool:
        return bool(self.answers["condition"].groupby(level=0).nunique().max() > 1)

    @cached_property
    def arms(self) -> "pd.Series[str]":
        """The group of each analysed participant: their condition, unless all had several."""
        first = self.answers["condition"].groupby(level=0).first().astype(str)
        return pd.Series("all", first.index) if self.is_within else first

    def bootstrap(self, seed: int) -> Bootstrap:
        return Bootstrap(self.arms, seed)


def read_export(folder: Path, description: Description, cohort: str | None) -> Export:
    design = description.settings_as(Design)
    responses = columns.read_table(folder / "responses.csv", FIELDS)
    _check(responses)
    known = [condition.name for condition in design.conditions]
    if description.settings.get("conditions"):
        problem = f"study.json has no condition {{condition}}. It has {len(known)} others."
        columns.refuse(responses, ~responses["condition"].isin(known), problem)
    if len(present := set(responses["condition"])) > MOST_CONDITIONS:
        raise AnalysisError(f"responses.csv is over the limit of {MOST_CONDITIONS} conditions.")
    conditions = list(dict.fromkeys([*known, *sorted(present)]))

    paid = columns.amount(0, design.trials.most_willing_to_pay).sparse
    suffixes = ["", *(f"_{name}" for name in conditions)]
    people = read_people(
        folder, responses, cohort, {f"willingness_to_pay{end}": paid for end in suffixes}
    )
    responses = responses[responses["participant"].isin(people.table.index)]
    arms = responses["participant"].map(people.table["condition"].str.split("+"))
    columns.refuse(
        responses,
        pd.Series(
            [c not in arm for c, arm in zip(responses["condition"], arms, strict=True)], arms.index
        ),
        "participant {participant} was not assigned {condition}, by participants.csv.",
    )
    for name, levels in {"condition": conditions, **FACTORS}.items():
        responses[name] = responses[name].astype(pd.CategoricalDtype(list(levels), ordered=True))
    ordered = responses.sort_values(["participant", "trial"]).set_index("participant")
    export = Export(folder, description, design, people, ordered)
    if len(silent := people.whose(ANALYSED).index.difference(ordered.index)):
        raise AnalysisError(
            f"{folder / 'responses.csv'} has no answers from {silent[0]}, who finished. To exclude "
            "someone, give them an exclusion_reason in participants.csv."
        )
    return export


def _check(responses: pd.DataFrame) -> None:
    columns.refuse_repeats(responses, ["participant", "trial"])
    is_correct = responses["correct"] == 1
    if "path_length" in responses:
        columns.refuse(
            responses,
            is_correct != (responses["path_length"] == 0),
            "correct is {correct} and path_length is {path_length}. The path is 0 when the "
            "answer is correct, and only then.",
        )
    if {"true_label", "chosen_label"} <= set(responses):
        columns.refuse(
            responses,
            is_correct != (responses["true_label"] == responses["chosen_label"]),
            "correct is {correct}, but {chosen_label} was chosen and {true_label} is true.",
        )
