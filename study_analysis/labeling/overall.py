"""Each condition's averages over people and the stimuli shown, and their differences."""

from dataclasses import asdict
from itertools import combinations

import numpy as np
import pandas as pd

from study_analysis.estimation.intervals import Interval
from study_analysis.estimation.means import Mean
from study_analysis.labeling.export import Export

ACCURACY, AI, FIRST, COVERAGE = "accuracy", "ai_accuracy", "first_accuracy", "display_coverage"
PATH, TIME = "path_length", "response_seconds"
SHARES = {ACCURACY: "correct", AI: "ai_correct", FIRST: "first_correct"}
SHARES |= {COVERAGE: "display_had_truth"}
COLUMNS = SHARES | {PATH: "path_length", TIME: "log_seconds"}
# What accuracy is compared with on the same trials, and that reference's name in the files.
REFERENCES = {AI: "AI alone", FIRST: "first answer"}


class Overall:
    """`estimates` is keyed by outcome and condition, and `contrasts` also by the reference.

    Time is averaged as a logarithm, so its estimate is a geometric mean and its contrast a ratio.
    """

    def __init__(self, export: Export) -> None:
        self.estimates: dict[str, dict[str, Interval]] = {}
        self.contrasts: dict[str, dict[tuple[str, str], Interval]] = {}
        self.against: dict[str, dict[str, Interval]] = {}
        order = sorted(export.conditions, key=lambda name: name != export.baseline)
        for outcome, column in COLUMNS.items():
            groups = dict(export.by_condition(column))
            means = {c: export.sample.overall(some, some[column]) for c, some in groups.items()}
            self.estimates[outcome] = {c: _estimate(outcome, mean) for c, mean in means.items()}
            if outcome in (ACCURACY, PATH, TIME):
                self.contrasts[outcome] = {
                    (name, reference): _contrast(outcome, means[name] - means[reference])
                    for reference, name in combinations([c for c in order if c in means], 2)
                }
            if outcome in REFERENCES:
                self.against[outcome] = {
                    name: export.sample.overall(some, some["correct"] - some[column]).points()
                    for name, some in groups.items()
                }
        answers, self.ai_alone = export.answers, None
        if self.estimates[AI]:
            self.ai_alone = export.sample.overall(answers, answers["ai_correct"]).share()

    def tables(self) -> dict[str, pd.DataFrame]:
        estimates = [
            {"outcome": outcome, "condition": name, **asdict(interval)}
            for outcome, intervals in self.estimates.items()
            for name, interval in intervals.items()
        ]
        rows = [
            ("response_time_ratio" if outcome == TIME else outcome, *pair, interval)
            for outcome, intervals in self.contrasts.items()
            for pair, interval in intervals.items()
        ]
        rows += [
            (ACCURACY, name, REFERENCES[outcome], interval)
            for outcome, intervals in self.against.items()
            for name, interval in intervals.items()
        ]
        headings = ["outcome", "condition", "reference", "estimate", "low", "high"]
        contrasts = pd.DataFrame([(*row[:3], *row[3]) for row in rows], columns=headings)
        return {"overall.csv": pd.DataFrame(estimates), "overall_contrasts.csv": contrasts}


def _estimate(outcome: str, mean: Mean) -> Interval:
    if outcome == PATH:
        return Interval(*np.maximum(list(mean.interval()), 0))
    return mean.share() if outcome in SHARES else _contrast(outcome, mean)


def _contrast(outcome: str, mean: Mean) -> Interval:
    if outcome == TIME:
        return Interval(*np.exp(list(mean.interval())))
    return mean.points() if outcome in SHARES else mean.interval()
