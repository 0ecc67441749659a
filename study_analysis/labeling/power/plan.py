"""A planned sample size: how many people to recruit, what they cost, and the curve behind it."""

import math
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

import pandas as pd

from study_analysis.reporting import plotting
from study_analysis.reporting.report import csv_bytes
from study_analysis.reporting.results_folder import ResultsFolder, Source


class Budget(NamedTuple):
    """A study that analyses `each` people in each of its `arms`, and pays those who finish.

    `fee` is a share of the `pay`. `finishers` is the number who finish for each one analysed.
    """

    each: int
    arms: int
    attrition: float
    pay: float
    fee: float
    currency: str
    finishers: float = 1

    def lines(self, source_of_attrition: str) -> list[str]:
        recruits = self.arms * math.ceil(round(self.each / (1 - self.attrition), 6))
        paid = min(recruits, math.ceil(round(self.each * self.arms * self.finishers, 6)))
        where = f"{self.each:,} in each of {self.arms} conditions" if self.arms > 1 else "in all"
        fee = f"with a fee of {self.fee:.1%}" if self.fee else "before any recruiter's fee (--fee)"
        return [
            f"To analyse: {self.each * self.arms:,}, {where}.",
            f"To recruit: {recruits:,}, at an attrition of {self.attrition:.0%} "
            f"({source_of_attrition}).",
            f"Cost: {self.currency}{paid * self.pay * (1 + self.fee):,.2f}, for the {paid:,} who "
            f"finish, at {self.currency}{self.pay:.2f} with the bonus, {fee}.",
        ]


@dataclass(frozen=True)
class Plan:
    """A number of people for `each` condition, at which the `curve` reaches the `goal`.

    The curve is indexed by that number. Only a plan from a pilot has a `source` and a `notice`.
    """

    each: int
    lines: list[str]
    curve: "pd.Series[float]"
    goal: float
    source: Source | None = None
    notice: str = ""

    def write(self, out: Path) -> Path:
        """Write the curve as PDF, PNG and CSV, and return the first."""
        name = "power" if self.source else "planned_power"
        figure, (axes,) = plotting.panels(1, 1, 2.6)
        axes.plot(self.curve, color=plotting.colour(2))
        corner = [0, self.each, self.each], [self.goal, self.goal, 0]
        axes.plot(*corner, "k:", label=f"{self.goal:g} at {self.each:,}")
        axes.set(xlim=(0, None), ylim=(0, None), xlabel="Participants analysed in each condition")
        axes.set_ylabel("Width of the 95% interval" if self.source else "Power")
        axes.legend()
        table = csv_bytes(self.curve.rename_axis("per_condition").reset_index())
        files = plotting.figure_files(name, figure, self.notice) | {f"{name}.csv": table}
        # A plan without a pilot holds no data, so any later plan may replace it.
        folder = ResultsFolder(out, name, f"{name}.pdf", self.source or Source("plan", ""))
        folder.write(files, has_results=bool(self.source))
        return out / f"{name}.pdf"
