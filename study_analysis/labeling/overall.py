"""Each condition's averages over people and the stimuli shown, and their differences."""

from collections.abc import Mapping
from itertools import combinations

import numpy as np
import pandas as pd

from study_analysis.estimation.intervals import Interval
from study_analysis.estimation.means import Mean, mean
from study_analysis.labeling.design import ACCURACY, OUTCOMES, SAME_TRIALS, TIME, Outcome
from study_analysis.labeling.export import Export

AI, FIRST, COVERAGE = "ai_accuracy", "first_accuracy", "display_coverage"
DESCRIBED = {
    AI: Outcome("AI alone", "ai_correct"),
    FIRST: Outcome("first answer", "first_correct"),
    COVERAGE: Outcome("display held the true label", "display_had_truth"),
    "first_brier": Outcome("Brier score of the first answer", "first_brier", "mean"),
}


class Overall:
    """`estimates` is keyed by outcome and condition, and `contrasts` also by the reference.

    Time is averaged as a logarithm, so its estimate is a geometric mean and its contrast a ratio.
    `against` has accuracy minus each of `SAME_TRIALS`. `rows` has each outcome's answers, with a
    `value`. The questionnaires' `scores` are such rows, for outcomes that only a plan compares.
    """

    def __init__(self, export: Export, scores: Mapping[str, pd.DataFrame] = {}) -> None:
        self.export, answers = export, export.answers
        measured = {ACCURACY: OUTCOMES[ACCURACY]} | DESCRIBED | OUTCOMES
        self.outcomes = {
            n: Outcome(f"the score of {n}", "value", "mean") for n in scores
        } | measured
        self.rows = dict(scores) | {
            name: answers.assign(value=answers[column]).dropna(subset="value")
            for name, (_, column, *_) in measured.items()
            if column in answers and answers[column].notna().any()
        }
        self.estimates: dict[str, dict[str, Interval]] = {}
        self.contrasts: dict[str, dict[tuple[str, str], Interval]] = {}
        for outcome in measured:
            means = {c: self.mean(some) for c, some in self.by_condition(outcome).items()}
            self.estimates[outcome] = {c: self.level(outcome, m) for c, m in means.items()}
            order = [name for name in export.reference_first if name in means]
            self.contrasts[outcome] = {
                (name, reference): self.difference(outcome, means[name] - means[reference])
                for reference, name in combinations(order, 2)
                if outcome in OUTCOMES
            }
        self.against = {
            reference: {
                name: self.mean(some.assign(value=some["correct"] - some[column])).points()
                for name, some in export.by_condition(column)
            }
            for reference, column in SAME_TRIALS.items()
        }

    def by_condition(self, outcome: str) -> dict[str, pd.DataFrame]:
        if outcome not in self.rows:
            return {}
        return {str(c): some for c, some in self.rows[outcome].groupby("condition", observed=True)}

    def mean(self, rows: pd.DataFrame) -> Mean:
        """Return the mean `value`, within the design's quotas if few answers lack one."""
        whole = self.export.answers["condition"].isin(rows["condition"].unique()).sum()
        average = self.export.sample.overall if len(rows) > 0.95 * whole else mean
        return average(rows, rows["value"])

    def level(self, outcome: str, found: Mean) -> Interval:
        if self.outcomes[outcome].scale == "share":
            return found.share()
        return Interval(*np.maximum(list(self.difference(outcome, found)), 0))

    def difference(self, outcome: str, found: Mean) -> Interval:
        if (scale := self.outcomes[outcome].scale) == "log":
            return Interval(*np.exp(list(found.interval())))
        return found.points() if scale == "share" else found.interval()

    def tables(self) -> dict[str, pd.DataFrame]:
        estimates = [
            (outcome, name, *interval)
            for outcome, intervals in self.estimates.items()
            for name, interval in intervals.items()
        ]
        contrasts = [
            ("response_time_ratio" if outcome == TIME else outcome, *pair, *interval)
            for outcome, intervals in self.contrasts.items()
            for pair, interval in intervals.items()
        ]
        contrasts += [
            (ACCURACY, name, reference, *interval)
            for reference, intervals in self.against.items()
            for name, interval in intervals.items()
        ]
        key, numbers = ["outcome", "condition"], ["estimate", "low", "high"]
        return {
            "overall.csv": pd.DataFrame(estimates, columns=key + numbers),
            "overall_contrasts.csv": pd.DataFrame(contrasts, columns=[*key, "reference", *numbers]),
        }
