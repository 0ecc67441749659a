"""Average an outcome over people and the stimuli shown, and show that as a figure and tables."""

import re
from collections.abc import Mapping
from functools import cached_property
from itertools import combinations
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes

from study_analysis.estimation.means import SCALES, Mean, mean
from study_analysis.labeling.design import ACCURACY, FOLLOWED, OUTCOMES, Outcome
from study_analysis.labeling.export import Export
from study_analysis.reporting import plotting
from study_analysis.reporting.report import Report
from study_analysis.reporting.wording import listed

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
UNITS = "Differences between shares are in percentage points, and times are compared by ratios."
_UNIT = {"share": " They are in percentage points.", "log": " They are ratios."}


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

    def show_figure(
        self, report: Report, name: str, note: str = "", *below: "Averages", **marks: "Averages"
    ) -> None:
        """Draw the means, with each person as a point, and any others in panels `below`.

        `marks` may have a `tick` and a `cross`.
        """
        outcomes = self, *below
        conditions = [*dict.fromkeys(condition for each in outcomes for condition in each)]
        names = [c + "\n(people alone)" * (c == self.export.baseline) for c in conditions]
        figure, panels = plotting.rows_figure(names, 6, len(outcomes))
        title = listed([self.outcome.heading, *(each.outcome.title for each in below)])
        caption = f"{title}{note}, with 95% intervals. Each small point is a person."
        for axes, each in zip(panels, outcomes, strict=True):
            each._draw(axes, conditions, marks)
            # Someone who left the page open for a day would squeeze all the others into a corner.
            limit = 5 * each.rows["value"].quantile(0.9)
            if each.outcome.scale == "amount" and axes.dataLim.xmax > limit > 0:
                axes.set_xlim(0, limit)
                caption += f" The highest values of {each.outcome.title} lie beyond the axis."
        plotting.legend_below(figure)
        report.figure(name, caption, figure)

    def _draw(self, axes: Axes, conditions: list[str], marks: Mapping[str, "Averages"]) -> None:
        is_log, jitter = self.outcome.scale == "log", np.random.default_rng(0)
        label = self.outcome.heading + (", in seconds" if is_log else "")
        plotting.label_x_axis(axes, label, SCALES[self.outcome.scale].spec)
        for condition, (estimate, low, high) in self.items():
            y, colour = conditions.index(condition), self.export.colour_of(condition)
            people = self.groups[condition]["value"].groupby(level=0, sort=False).mean()
            x = np.exp(people) if is_log else people
            look: Any = {"alpha": np.clip(20 / len(x), 0.2, 0.6), "linewidth": 0}
            axes.scatter(x, y + jitter.uniform(-0.3, 0.3, len(x)), 7, colour, **look)
            axes.plot([low, high], [y, y], color="black", linewidth=1.5)
            axes.plot(estimate, y, "o", color=colour, markeredgecolor="black", markersize=5)
            for kind, other in marks.items():
                if condition in other and condition not in self.export.unaided:
                    marker, size = ("k|", 16) if kind == "tick" else ("kx", 5)
                    x = other[condition].estimate
                    axes.plot(x, y, marker, markersize=size, label=other.outcome.title)

    def show_tables(self, report: Report, beside: Mapping[str, Any] = {}, note: str = "") -> None:
        """Add a table of the means, with columns `beside` them, and one of their differences."""
        table = pd.DataFrame({self.outcome.title: self, **beside}).rename_axis("condition")
        report.table(f"{self.outcome.heading}, with 95% intervals. {note}".rstrip(), table)
        if pairs := {f"{a} {d.operator} {b}": d for (a, b), d in self.differences.items()}:
            table = pd.DataFrame({self.outcome.title: pairs}).rename_axis("conditions")
            caption = f"Exploratory differences in {self.outcome.title}, with 95% intervals."
            with report.folded("The differences between conditions"):
                report.table(caption + _UNIT.get(self.outcome.scale, ""), table)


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
