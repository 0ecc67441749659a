"""Show an outcome's averages: as a figure with each person as a point, and as tables."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd

from study_analysis.estimation.means import SCALES
from study_analysis.labeling.averages import Averages
from study_analysis.reporting import plotting
from study_analysis.reporting.report import Report

UNITS = "Differences between shares are in percentage points, and times are compared by ratios."


def show_people(
    report: Report, name: str, averages: Averages, note: str = "", **marks: Any
) -> None:
    """Add the figure `name`. Each of the `marks` is drawn in the conditions with advice."""
    export, (title, _, scale, *_) = averages.export, averages.outcome
    title, groups = title[0].upper() + title[1:], averages.groups.values()
    people = [own["value"].groupby(level=0, sort=False).mean().to_numpy() for own in groups]
    people = [*map(np.exp, people)] if scale == "log" else people
    names = [name + "\n(people alone)" * (name == export.baseline) for name in averages]
    label = f"{title}, in seconds" if scale == "log" else title
    figure, axes = plotting.rows_figure(names, 6, label, SCALES[scale].spec)
    jitter = np.random.default_rng(0)
    for y, (condition, (estimate, low, high)) in enumerate(averages.items()):
        x, colour = people[y], plotting.colour(export.colour_of(condition))
        alpha = np.clip(20 / len(x), 0.2, 0.6)
        axes.scatter(x, y + jitter.uniform(-0.3, 0.3, len(x)), 7, colour, alpha=alpha, linewidth=0)
        axes.plot([low, high], [y, y], color="black", linewidth=1.5)
        axes.plot(estimate, y, "o", color=colour, markeredgecolor="black", markersize=5)
    for kind, other in marks.items():
        look: Any = {"marker": "|", "s": 250} if kind == "tick" else {"marker": "x", "s": 20}
        if aided := [c for c in averages if c in other and c not in export.unaided]:
            places = [other[c].estimate for c in aided], [[*averages].index(c) for c in aided]
            axes.scatter(*places, c="k", linewidth=1, label=other.outcome.title, **look)
    plotting.legend_below(figure)
    caption = f"{title}{note}, with 95% intervals. Each small point is a person."
    # Someone who left the page open for a day would squeeze all the others into a corner.
    usual, highest = np.quantile(np.hstack(people), [0.9, 1])
    if scale == "amount" and highest > 5 * usual > 0:
        axes.set_xlim(0, 5 * usual)
        caption += " The highest lie beyond the axis."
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
            has_units = compared[0].outcome.scale in ("share", "log")
            caption = f"Exploratory differences, with 95% intervals. {UNITS * has_units}"
            report.table(caption, pd.DataFrame(pairs).rename_axis("conditions"))
