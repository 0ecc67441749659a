"""The style and the building blocks that all figures share."""

import io
import math
import textwrap
from collections.abc import Mapping, Sequence
from typing import Any

import matplotlib
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.layout_engine import ConstrainedLayoutEngine
from matplotlib.ticker import PercentFormatter

from study_analysis.estimation.intervals import Interval

# Okabe and Ito's palette, which people with colour blindness can tell apart.
_COLOURS = ("#555555", "#e69f00", "#0072b2", "#009e73", "#cc79a7", "#d55e00", "#56b4e9")
# In inches: a column of a two-column paper, such as the ACM's, and the most that a page holds.
WIDTH, MAX_HEIGHT = 3.33, 8.0
# About this many characters fit across a figure, and in a line of a row's name.
CHARACTERS, ROW_NAME = 52, 20
STYLE: dict[Any, Any] = {
    "axes.axisbelow": True,
    "axes.grid": True,
    "axes.spines.right": False,
    "axes.spines.top": False,
    "axes.titlesize": "medium",
    "font.size": 7.5,
    "grid.color": "#e6e9ee",
    "legend.columnspacing": 1,
    "legend.frameon": False,
    "legend.handletextpad": 0.4,
    "pdf.fonttype": 42,
    "text.parse_math": False,  # Otherwise dollar signs in a name start a formula.
}


def colour(place: int) -> str:
    return _COLOURS[place % len(_COLOURS)]


def panels(
    rows: int,
    columns: int,
    size: tuple[float, float] = (3.2, 2.2),
    sharex: bool | str = False,
    sharey: bool | str = False,
) -> tuple[Figure, list[Axes]]:
    """Make a figure of one column's width, and return it with its panels, row by row.

    `size` is the room that a panel would like, in inches. A grid that is too wide is folded.
    Axes are shared by all panels, or by those of a "row" or a "col" of the unfolded grid.
    """
    matplotlib.rcParams.update(STYLE)
    count = rows * columns
    across = 1 if columns == 1 or (size[0] > 3 and count <= 4) else 2
    down = math.ceil(count / across)
    height = max(min(size[1] / across**0.6, MAX_HEIGHT / down, 2.0 if count > 1 else 2.6), 0.8)
    figure = Figure((WIDTH, down * height + 0.3), dpi=300)
    grid = figure.add_gridspec(down, across)
    found: list[Axes] = []
    for place in range(count):
        firsts = {True: 0, "row": place - place % columns, "col": place % columns}
        x, y = (found[firsts[by]] if by and firsts[by] < place else None for by in (sharex, sharey))
        found.append(figure.add_subplot(grid[place], sharex=x, sharey=y))
    return figure, found


def wrapped(text: str, width: int) -> str:
    """Break a name into lines. One that is very long loses its middle, since names end apart."""
    if len(text) > 4 * width and "\n" not in text:
        text = f"{text[: 2 * width - 1]}…{text[-width:]}"
    return "\n".join(line for part in text.split("\n") for line in textwrap.wrap(part, width))


def plot_interval(axes: Axes, x: float, interval: Interval, colour: str, label: str = "") -> None:
    axes.plot([x, x], [interval.low, interval.high], color=colour, linewidth=2)
    axes.plot(x, interval.estimate, "o", color=colour, markersize=5, label=label)


def offset(place: int, series: int) -> float:
    """Return how far one of some series lies from the middle of a row."""
    return 0.7 * ((place + 0.5) / series - 0.5)


def plot_by_level(
    axes: Axes,
    levels: Sequence[str],
    series: Mapping[str, Sequence[Interval | None]],
    is_share: bool = True,
) -> None:
    """Plot the intervals of some series, with a row for each level."""
    for place, (name, intervals) in enumerate(series.items()):
        shift = offset(place, len(series))
        if found := [(y + shift, *interval) for y, interval in enumerate(intervals) if interval]:
            y, estimate, low, high = zip(*found, strict=True)
            axes.hlines(y, low, high, colour(place), linewidth=1.2)
            marker = "osD"[place // len(_COLOURS) % 3]
            axes.plot(estimate, y, marker, color=colour(place), markersize=3, label=name)
    label_rows(axes, levels)
    for y in range(1, len(levels), 2):
        axes.axhspan(y - 0.5, y + 0.5, color="#f3f5f7", zorder=0, linewidth=0)
    if is_share:
        axes.set_xlim(-0.02, 1.02)
        axes.xaxis.set_major_formatter(PercentFormatter(1, decimals=0))


def rows_figure(groups: Sequence[Sequence[str]], series: int = 1) -> tuple[Figure, list[Axes]]:
    """Make a figure with a panel for each group of names, which has room for a row for each."""
    lines = [max(wrapped(name, ROW_NAME).count("\n") + 1.6 for name in names) for names in groups]
    rooms = [len(g) * max(0.12 * n, 0.07 * series) for g, n in zip(groups, lines, strict=True)]
    figure, found = panels(len(groups), 1)
    found[0].get_gridspec().set_height_ratios(rooms)  # type: ignore[union-attr]
    figure.set_figheight(min(sum(rooms) + 0.35 * len(groups) + 0.4, MAX_HEIGHT))
    return figure, found


def label_rows(axes: Axes, names: Sequence[str]) -> None:
    axes.set_yticks(range(len(names)), [wrapped(name, ROW_NAME) for name in names])
    axes.set_ylim(len(names) - 0.5, -0.5)
    axes.grid(False, axis="y")


def label_ticks(axes: Axes, names: Sequence[str]) -> None:
    """Name the places along the x axis, upright if they are crowded."""
    longest = max(len(line) for name in names for line in name.split("\n"))
    is_crowded = len(names) * (longest + 1) > _characters_across(axes) - 6
    shown = [wrapped(name, 14) for name in names] if is_crowded else names
    axes.set_xticks(range(len(names)), shown, rotation=90 * is_crowded)
    axes.set_xlim(-0.6, len(names) - 0.4)
    axes.grid(False, axis="x")


def _characters_across(axes: Axes) -> int:
    return CHARACTERS // axes.get_gridspec().ncols  # type: ignore[union-attr]


def legend_below(figure: Figure, columns: int = 4) -> None:
    entries: dict[str, Any] = {}
    for axes in figure.axes:
        handles, labels = axes.get_legend_handles_labels()
        entries.update(zip(labels, handles, strict=True))
    if entries:
        columns = max(1, min(columns, CHARACTERS // (max(map(len, entries)) + 5)))
        names = [wrapped(name, CHARACTERS - 8) for name in entries]
        figure.legend(entries.values(), names, loc="outside lower center", ncols=columns)
        figure.set_figheight(figure.get_figheight() + 0.16 * ((len(names) - 1) // columns))


def figure_files(name: str, figure: Figure, notice: str) -> dict[str, bytes]:
    """Return a figure's PDF and PNG, with the `notice` that simulated data carry above it."""
    if notice:
        figure.suptitle(notice.upper(), color="#b3261e", fontsize=10)
    for axes in figure.axes:
        tall = int(13 * figure.get_figheight() * axes.get_position().height)
        across = _characters_across(axes) - 4
        for text, room in {axes.title: across, axes.xaxis.label: across}.items():
            text.set_text(wrapped(text.get_text(), room))
        axes.set_ylabel(wrapped(axes.get_ylabel(), max(tall, 12)))
    pdf, png = io.BytesIO(), io.BytesIO()
    # Laid out once here, and not anew for each format.
    ConstrainedLayoutEngine().execute(figure)
    figure.savefig(png, format="png", metadata={"Description": notice})
    figure.savefig(pdf, format="pdf", metadata={"CreationDate": None, "Subject": notice})
    return {f"{name}.pdf": pdf.getvalue(), f"{name}.png": png.getvalue()}
