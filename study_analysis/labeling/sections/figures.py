"""The figure that leads each question: the conditions' averages, with each person as a point."""

import numpy as np
from matplotlib.figure import Figure
from matplotlib.ticker import PercentFormatter

from study_analysis.labeling.design import ACCURACY
from study_analysis.labeling.overall import AI, FIRST, Overall
from study_analysis.reporting import plotting

# What stands beside a condition's average, with its name and its marker.
BESIDE = {
    ACCURACY: {AI: ("AI alone", "|"), FIRST: ("First answer", "x")},
    "brier": {"first_brier": ("First answer", "x")},
}


def people_figure(overall: Overall, outcome: str) -> tuple[str, Figure]:
    """Return the caption and the figure of an outcome."""
    export, groups = overall.export, overall.by_condition(outcome)
    title, _, scale, _ = overall.outcomes[outcome]
    names = [name + "\n(people alone)" * (name == export.baseline) for name in groups]
    figure, (axes,) = plotting.rows_figure([names], series=6)
    jitter = np.random.default_rng(0)
    for y, (name, rows) in enumerate(groups.items()):
        people = rows["value"].groupby(level=0, sort=False).mean()
        x, colour = people.to_numpy(), plotting.colour(export.conditions.index(name))
        look = {"color": colour, "alpha": np.clip(20 / len(x), 0.2, 0.6), "markeredgewidth": 0}
        places = y + jitter.uniform(-0.3, 0.3, len(x))
        axes.plot(np.exp(x) if scale == "log" else x, places, ".", markersize=5, **look)
        estimate, low, high = overall.level(outcome, overall.mean(rows))
        axes.plot([low, high], [y, y], color="black", linewidth=1.5)
        axes.plot(estimate, y, "o", color=colour, markeredgecolor="black", markersize=5)
        for other, (label, marker) in BESIDE.get(outcome, {}).items():
            if (found := overall.estimates[other].get(name)) and name not in export.unaided:
                size = 16 if marker == "|" else 5
                axes.plot(found.estimate, y, marker, color="black", markersize=size, label=label)
    plotting.label_rows(axes, names)
    title = title[0].upper() + title[1:]
    axes.set_xlabel(title + ", in seconds" * (scale == "log"))
    if scale == "share":
        axes.xaxis.set_major_formatter(PercentFormatter(1, decimals=0))
    plotting.legend_below(figure)
    return f"{title} in each condition, with 95% intervals. Each small point is a person.", figure
