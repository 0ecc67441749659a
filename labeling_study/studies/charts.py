"""Lay out line charts, for templates to draw as SVG."""

import math
from collections.abc import Mapping, Sequence
from datetime import UTC, datetime
from typing import NamedTuple

import numpy as np

Values = Sequence[float] | np.ndarray
Lines = Mapping[str, Values]
WIDTH, HEIGHT, MAX_TICKS = 500, 170, 5
# The styles that charts.css has for series.
STYLES = 8
_MINUTES_PER_TICK = (1, 2, 5, 10, 15, 30, 60, 120, 180, 360, 720)


class Axis(NamedTuple):
    """The values from `low` to `high`, with a label for each of the `ticks`."""

    low: float
    high: float
    ticks: Mapping[float, str]

    def share(self, value: float) -> float:
        return (float(value) - self.low) / (self.high - self.low)


def from_zero(highest: float) -> Axis:
    step = _round_step(highest)
    count = max(1, math.ceil(highest / step))
    return Axis(0, count * step, {n * step: f"{n * step:,}" for n in range(count + 1)})


RATES = Axis(0, 1, {0: "0", 0.25: "0.25", 0.5: "0.5", 0.75: "0.75", 1: "1"})


def from_one(last: int) -> Axis:
    step = _round_step(last / 2)
    return Axis(0.5, last + 0.5, {n: str(n) for n in (1, *range(step, last + 1, step))})


def over_time(start: float, end: float) -> Axis:
    """Return an axis of timestamps, with ticks at round times of the day in UTC."""
    start, end = start // 60 * 60, end // 60 * 60 + 60
    least = (end - start) / MAX_TICKS
    days = _round_step((end - start) / 86_400) * 86_400
    step = next((60 * minutes for minutes in _MINUTES_PER_TICK if 60 * minutes >= least), days)
    times = range(math.ceil(start / step) * step, int(end) + 1, step)
    ticks: dict[float, str] = {
        time: f"{datetime.fromtimestamp(time, UTC):{'%H:%M' if time % 86_400 else '%d %b'}}"
        for time in times
    }
    return Axis(start, end, ticks)


def _round_step(span: float) -> int:
    """Return the smallest of 1, 2, 5, 10, 20… that divides a span into few enough parts."""
    steps = (factor * 10**power for power in range(20) for factor in (1, 2, 5))
    return next(step for step in steps if step * MAX_TICKS >= span)


class LineChart:
    """Lines over the same `xs`, which leave out values that are NaN.

    `mark` is a level to draw across. Without `y`, that axis reaches from 0 to the highest value.
    """

    def __init__(
        self, x: Axis, xs: Values, lines: Lines, mark: float = 0, y: Axis | None = None
    ) -> None:
        y = y or from_zero(np.nanmax([*lines.values()], initial=mark))
        self.x_ticks = [(f"{WIDTH * x.share(at):.1f}", label) for at, label in x.ticks.items()]
        self.y_ticks = [(_top(y, at), label) for at, label in y.ticks.items()]
        self.mark, self.lines = mark and _top(y, mark), []
        for place, (name, values) in enumerate(lines.items()):
            known = (pair for pair in zip(xs, values, strict=True) if not math.isnan(pair[1]))
            points = [f"{WIDTH * x.share(at):.1f},{_top(y, value)}" for at, value in known]
            # The first point is there twice, so that a line of one point shows as a dot.
            self.lines.append((name, place % STYLES, " ".join(points[:1] + points)))


def _top(y: Axis, value: float) -> str:
    return f"{HEIGHT * (1 - y.share(value)):.1f}"
