"""Show an outcome's averages: as a figure with each person as a point, and as tables."""

from collections.abc import Mapping, Sequence

import numpy as np
import pandas as pd

from study_analysis.estimation.means import SCALES
from study_analysis.labeling.averages import Averages
from study_analysis.reporting import plotting
from study_analysis.reporting.report import Report

UNITS = "Differences between shares are in percentage points, and times are compared by ratios."


def show_people(report: Report, name: str, averages: Averages, **marks: Averages) -> None:
    """Add the figure `name`. Each of the `marks` is drawn in the conditions with advice."""
    export, (title, _, scale, *_) = averages.export, averages.outcome
    title, rows = title[0].upper() + title[1:], {}
    for condition, own in averages.groups.items():
        people = own["value"].groupby(level=0, sort=False).mean()
        values = np.exp(people) if scale == "log" else people
        label = condition + "\n(people alone)" * (condition == export.baseline)
        rows[label] = export.colour_of(condition), values, averages[condition]
    label = f"{title}, in seconds" if scale == "log" else title
    figure = plotting.people_figure(rows, SCALES[scale].spec, label)
    for kind, other in marks.items():
        look = {"marker": "|", "s": 250} if kind == "tick" else {"marker": "x", "s": 20}
        if aided := [c for c in averages if c in other and c not in export.unaided]:
            x, y = [other[c].estimate for c in aided], [[*averages].index(c) for c in aided]
            figure.axes[0].scatter(x, y, c="k", linewidth=1, label=other.outcome.title, **look)
    plotting.legend_below(figure)
    caption = f"{title} in each condition, with 95% intervals. Each small point is a person."
    report.figure(name, caption, figure)


def show_tables(
    report: Report,
    compared: Sequence[Averages],
    beside: Mapping[str, Mapping[str, object]] = {},
    caption: str = "Averages, with 95% intervals.",
) -> None:
    """Add a table of averages with more columns `beside` them, and one of their differences."""
    columns = {averages.outcome.title: averages for averages in compared} | dict(beside)
    report.table(caption, pd.DataFrame(columns).rename_axis("condition"))
    pairs = {
        averages.outcome.title: {
            f"{name} {found.operator} {other}": found
            for (name, other), found in averages.differences.items()
        }
        for averages in compared
    }
    if any(pairs.values()):
        with report.folded("The differences between conditions"):
            caption = f"Exploratory differences, with 95% intervals. {UNITS}"
            report.table(caption, pd.DataFrame(pairs).rename_axis("conditions"))
