"""The style and the building blocks that all figures share."""

import io
import math
import textwrap
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

import matplotlib
import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.layout_engine import ConstrainedLayoutEngine
from matplotlib.ticker import PercentFormatter

# Okabe and Ito's palette, which people with colour blindness can tell apart.
_COLOURS = ("#555555", "#e69f00", "#0072b2", "#009e73", "#cc79a7", "#d55e00", "#56b4e9")
# In inches: a column of a two-column paper, such as the ACM's, and the most that a page holds.
WIDTH, MAX_HEIGHT = 3.33, 8.0
# About this many characters fit across a figure, and in a line of a row's name.
CHARACTERS, ROW_NAME = 52, 20
# The most squares across a figure that have room for a number.
MAX_SQUARES = 12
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


def panels(rows: int, columns: int, height: float, **shared: Any) -> tuple[Figure, list[Axes]]:
    """Make a figure of one column's width, and return it with its panels, row by row.

    `height` is that of a row, in inches. `shared` may have Matplotlib's `sharex` and `sharey`.
    """
    matplotlib.rcParams.update(STYLE)
    figure = Figure((WIDTH, min(rows * height, max(MAX_HEIGHT, rows * 0.8)) + 0.3), dpi=300)
    return figure, [*figure.subplots(rows, columns, squeeze=False, **shared).flat]


def wrapped(text: str, width: int) -> str:
    """Break a name into lines. A very long name loses its middle, as ends tend to differ."""
    if len(text) > 4 * width and "\n" not in text:
        text = f"{text[: 2 * width - 1]}…{text[-width:]}"
    return "\n".join(line for part in text.split("\n") for line in textwrap.wrap(part, width))


def rows_figure(names: Sequence[str], series: int, count: int = 1) -> tuple[Figure, list[Axes]]:
    """Make a figure of `count` panels, each with a row for each name that holds so many series."""
    names = [wrapped(name, ROW_NAME) for name in names]
    lines = max(name.count("\n") for name in names) + 1.6
    figure, made = panels(count, 1, len(names) * max(0.12 * lines, 0.07 * series) + 0.45)
    for axes in made:
        axes.set_yticks(range(len(names)), names)
        axes.set_ylim(len(names) - 0.5, -0.5)
        axes.grid(False, axis="y")
    return figure, made


def label_x_axis(axes: Axes, label: str, spec: str) -> None:
    axes.set_xlabel(label)
    if "%" in spec:
        axes.xaxis.set_major_formatter(PercentFormatter(1, decimals=0))


def matrix_figures(matrices: Mapping[str, pd.DataFrame]) -> Iterator[Figure]:
    """Draw tables of shares with the same columns, each under its name, on as few pages as fit."""
    names, labels = [*matrices], next(iter(matrices.values())).columns
    below = 0.07 * min(max(map(len, labels)), ROW_NAME) if len(labels) <= MAX_SQUARES else 0.15
    height = 0.45 + 0.14 * len(labels) + below
    for start in range(0, len(names), count := int(MAX_HEIGHT // height)):
        figure, made = panels(len(on_page := names[start : start + count]), 1, height)
        for axes, name in zip(made, on_page, strict=True):
            _draw_matrix(axes, matrices[name])
            axes.set_title(name)
        yield figure


def _draw_matrix(axes: Axes, shares: pd.DataFrame) -> None:
    """Shade a square for each share. With many labels, the columns go by their rows' numbers."""
    axes.imshow(values := shares.to_numpy(float), cmap="Blues", vmin=0, vmax=1, aspect="auto")
    axes.grid(False)
    labels = {n: n if len(n) <= ROW_NAME else f"{n[:12]}…{n[-7:]}" for n in shares.columns}
    if len(labels) > MAX_SQUARES:
        labels = {label: f"{name} ({n})" for n, (label, name) in enumerate(labels.items(), 1)}
        axes.set_xticks(places := range(0, len(labels), 3), [str(place + 1) for place in places])
    else:
        axes.set_xticks(range(len(labels)), labels.values(), rotation=90)
        for y, x in np.argwhere(values >= 0.005):
            look: Any = {"color": "white" if values[y, x] > 0.55 else "black", "in_layout": False}
            axes.text(x, y, f"{100 * values[y, x]:.0f}", ha="center", va="center", size=7, **look)
    axes.set_yticks(range(len(shares)), [labels[label] for label in shares.index])


def interval_figure(table: pd.DataFrame, spec: str, label: str, ticks: Any = None) -> Figure:
    """Draw a table of intervals, with a colour for each column. `ticks` has a number for each."""
    count = len(table.columns)
    figure, (axes,) = rows_figure([*map(str, table.index)], count)
    label_x_axis(axes, label, spec)
    for place, (name, cells) in enumerate(table.items()):
        y = np.arange(len(table)) + 0.7 * ((place + 0.5) / count - 0.5)
        if found := [[*cell] for cell in cells.dropna()]:
            (estimate, low, high), own = np.transpose(found), y[cells.notna()]
            marker = "osD"[place // len(_COLOURS) % 3]
            axes.hlines(own, low, high, colour(place), linewidth=1.2)
            axes.plot(estimate, own, marker, color=colour(place), markersize=3, label=name)
        if ticks is not None:
            axes.plot(ticks[name], y, "|", color=colour(place), markersize=5)
    for row in range(1, len(table), 2):
        axes.axhspan(row - 0.5, row + 0.5, color="#f3f5f7", zorder=0, linewidth=0)
    axes.set(ylabel=table.index.name, xlim=(-0.02, 1.02) if spec.endswith("%") else (None, None))
    if spec.startswith("+"):
        axes.axvline(0, color="black", linewidth=0.8)
    if count > 1:
        legend_below(figure)
    return figure


def legend_below(figure: Figure) -> None:
    entries: dict[str, Any] = {}
    for axes in figure.axes:
        handles, labels = axes.get_legend_handles_labels()
        entries.update(zip(labels, handles, strict=True))
    if entries:
        columns = max(1, min(4, CHARACTERS // (max(map(len, entries)) + 5)))
        names = [wrapped(name, CHARACTERS - 8) for name in entries]
        figure.legend(entries.values(), names, loc="outside lower center", ncols=columns)
        figure.set_figheight(figure.get_figheight() + 0.16 * math.ceil(len(names) / columns))


def figure_files(name: str, figure: Figure, notice: str) -> dict[str, bytes]:
    """Return a figure's PDF and PNG, with the `notice` that simulated data carry above it."""
    if notice:
        figure.suptitle(notice.upper(), color="#b3261e", fontsize=10)
        figure.set_figheight(figure.get_figheight() + 0.2)
    for axes in figure.axes:
        tall = int(13 * figure.get_figheight() * axes.get_position().height)
        across = CHARACTERS // axes.get_gridspec().ncols - 4  # type: ignore[union-attr]
        for text in (axes.title, axes.xaxis.label):
            text.set_text(wrapped(text.get_text(), across))
        axes.set_ylabel(wrapped(axes.get_ylabel(), max(tall, 12)))
    pdf, png = io.BytesIO(), io.BytesIO()
    # Laid out once here, and not anew for each format.
    ConstrainedLayoutEngine().execute(figure)
    figure.savefig(png, format="png", metadata={"Description": notice})
    figure.savefig(pdf, format="pdf", metadata={"CreationDate": None, "Subject": notice})
    return {f"{name}.pdf": pdf.getvalue(), f"{name}.png": png.getvalue()}
