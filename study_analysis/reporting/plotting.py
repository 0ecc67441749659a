"""The style and the building blocks that all figures share."""

import io
from collections.abc import Mapping, Sequence
from typing import Any

import matplotlib
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import PercentFormatter

from study_analysis.estimation.intervals import Interval

# Okabe and Ito's palette, which people with colour blindness can tell apart.
_COLOURS = ("#555555", "#e69f00", "#0072b2", "#009e73", "#cc79a7", "#d55e00", "#56b4e9")
STYLE: dict[Any, Any] = {
    "axes.axisbelow": True,
    "axes.grid": True,
    "axes.spines.right": False,
    "axes.spines.top": False,
    "axes.titlesize": 10,
    "font.size": 9,
    "grid.color": "#e6e9ee",
    "legend.frameon": False,
    "pdf.fonttype": 42,
    "text.parse_math": False,  # Otherwise dollar signs in a name start a formula.
}


def colour(place: int) -> str:
    return _COLOURS[place % len(_COLOURS)]


def panels(
    rows: int, columns: int, size: tuple[float, float] = (3.2, 2.6), **shared: Any
) -> tuple[Figure, list[Axes]]:
    """Make a figure with a grid of panels. `size` is that of one panel, in inches."""
    matplotlib.rcParams.update(STYLE)
    figure = Figure((max(5, size[0] * columns), size[1] * rows + 0.3), layout="constrained")
    return figure, list(figure.subplots(rows, columns, squeeze=False, **shared).flat)


def plot_interval(axes: Axes, x: float, interval: Interval, colour: str, label: str = "") -> None:
    axes.plot([x, x], [interval.low, interval.high], color=colour, linewidth=2)
    axes.plot(x, interval.estimate, "o", color=colour, markersize=5, label=label)


def plot_by_level(
    axes: Axes,
    levels: Sequence[str],
    series: Mapping[str, Sequence[Interval | None]],
    is_share: bool = True,
) -> None:
    """Plot the intervals of some series side by side, at each level."""
    for place, (name, intervals) in enumerate(series.items()):
        offset = 0.7 * ((place + 0.5) / len(series) - 0.5)
        if found := [(x + offset, *interval) for x, interval in enumerate(intervals) if interval]:
            x, estimate, low, high = zip(*found, strict=True)
            axes.vlines(x, low, high, colour(place), linewidth=1.5)
            marker = "osD"[place // len(_COLOURS) % 3]
            axes.plot(x, estimate, marker, color=colour(place), markersize=4, label=name)
    label_ticks(axes, [level[:30] for level in levels], room=int(12 * axes.figure.bbox.width / 100))
    if is_share:
        axes.set_ylim(-0.02, 1.02)
        axes.yaxis.set_major_formatter(PercentFormatter(1, decimals=0))


def label_ticks(axes: Axes, names: Sequence[str], room: int = 34) -> None:
    """Name the places along an axis, at a slant if they need more than `room` characters."""
    is_crowded = len(names) * max(len(line) for name in names for line in name.split("\n")) > room
    slant: dict[str, Any] = {"rotation": 35, "ha": "right"} if is_crowded else {}
    axes.set_xticks(range(len(names)), names, **slant)
    axes.set_xlim(-0.6, len(names) - 0.4)
    axes.grid(False, axis="x")


def legend_below(figure: Figure, columns: int = 4) -> None:
    entries: dict[str, Any] = {}
    for axes in figure.axes:
        handles, labels = axes.get_legend_handles_labels()
        entries.update(zip(labels, handles, strict=True))
    if entries:
        figure.legend(entries.values(), list(entries), loc="outside lower center", ncols=columns)


def figure_files(name: str, figure: Figure, notice: str) -> dict[str, bytes]:
    """Return a figure's PDF and PNG, with the `notice` that simulated data carry above it."""
    if notice:
        figure.suptitle(notice.upper(), color="#b3261e", fontweight="bold", fontsize=10)
    pdf, png = io.BytesIO(), io.BytesIO()
    figure.savefig(png, format="png", dpi=150, metadata={"Description": notice})
    figure.set_layout_engine("none")
    figure.savefig(pdf, format="pdf", metadata={"CreationDate": None, "Subject": notice})
    return {f"{name}.pdf": pdf.getvalue(), f"{name}.png": png.getvalue()}
