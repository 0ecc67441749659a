"""Average an outcome over people and the stimuli shown, by condition or by anything else."""

import re
from collections.abc import Mapping
from functools import cached_property
from itertools import combinations
from typing import Any

import pandas as pd

from study_analysis.estimation.means import Mean, mean
from study_analysis.labeling.design import ACCURACY, FOLLOWED, OUTCOMES, Outcome
from study_analysis.labeling.export import Export

AI, FIRST, COVERAGE = "ai_accuracy", "first_accuracy", "display_coverage"
# The outcomes of overall.csv. Conditions are compared only on those that are in OUTCOMES.
MEASURED = {
    ACCURACY: OUTCOMES[ACCURACY],
    AI: Outcome("AI alone", "ai_correct"),
    FIRST: Outcome("first answer", "first_correct"),
    COVERAGE: Outcome("display held the true label", "display_had_truth"),
    "first_brier": Outcome("Brier score of the first answer", "first_brier", "score"),
    **OUTCOMES,
}


def with_values(answers: pd.DataFrame, outcome: Outcome) -> pd.DataFrame:
    """Return the answers that have a value of an outcome, with that as their column `value`."""
    needed = set(re.findall(r"[a-z_]\w*", f"{outcome.formula} {outcome.where}"))
    if not needed <= set(answers):
        return answers[:0].assign(value=0.0)
    own = answers[[*needed]]
    values: Any = own.eval(outcome.formula)
    values = values.where(own.eval(outcome.where)) if outcome.where else values
    return answers.assign(value=values).dropna(subset="value")


def averages_by(answers: pd.DataFrame, outcome: Outcome, by: str | list[str]) -> dict[Any, Mean]:
    """Return an outcome's mean for each level of a column, or each combination of several."""
    groups = with_values(answers, outcome).groupby(by, observed=True)
    own = groups[[*{"value", "stimulus"} & {"value", *answers}]]
    return {level: mean(some, some["value"], outcome.scale) for level, some in own}


class Averages(dict[str, Mean]):
    """An outcome's mean in each condition that has it, by default over the export's `answers`.

    `rows` has the answers with their `value`, and `groups` has those of each condition.
    """

    def __init__(self, export: Export, outcome: Outcome, answers: Any = None) -> None:
        self.export, self.outcome = export, outcome
        self.rows = with_values(export.answers if answers is None else answers, outcome)
        self.groups = {str(c): some for c, some in self.rows.groupby("condition", observed=True)}
        super().__init__({name: self.mean(rows) for name, rows in self.groups.items()})

    def mean(self, rows: pd.DataFrame) -> Mean:
        """Return the mean `value` of some rows, within the design's quotas if few are missing."""
        whole = self.export.answers["condition"].isin(rows["condition"].unique()).sum()
        quotas = [name for name in self.export.quotas if name in rows and len(rows) > 0.95 * whole]
        return mean(rows, rows["value"], self.outcome.scale, quotas)

    @cached_property
    def differences(self) -> dict[tuple[str, str], Mean]:
        """The difference for each condition and reference. The export's reference comes first."""
        order = sorted(self, key=lambda name: name != self.export.reference)
        return {(name, other): self[name] - self[other] for other, name in combinations(order, 2)}


Overall = Mapping[str, Averages]


def overall_averages(export: Export) -> Overall:
    """Return each of the `MEASURED` outcomes' averages, which are empty if it was not measured."""
    found = {name: Averages(export, outcome) for name, outcome in MEASURED.items()}
    # To follow a label that is to be verified is to accept it: those are hits and false alarms.
    repeated = FOLLOWED if "accepted" in export.answers else ()
    return {name: averages for name, averages in found.items() if name not in repeated}


def estimates_table(estimates: Mapping[Any, Any], *key: str) -> pd.DataFrame:
    """Return means or intervals as the rows of a CSV file. `key` names the parts of their keys."""
    rows = [(*names, *estimate) for names, estimate in estimates.items()]
    return pd.DataFrame(rows, columns=[*key, "estimate", "low", "high"])
