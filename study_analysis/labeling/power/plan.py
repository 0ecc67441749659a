"""Work out from a pilot's export how many people to recruit, and what they cost."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd
from matplotlib.figure import Figure

from study_analysis.errors import AnalysisError
from study_analysis.labeling.export import Export, read_export
from study_analysis.labeling.power.budget import Budget
from study_analysis.labeling.power.curves import SIZES, Curve, curves
from study_analysis.reading.description import read_description
from study_analysis.reading.people import FINISHED, MISSING
from study_analysis.reporting import plotting
from study_analysis.reporting.report import csv_bytes
from study_analysis.reporting.results_folder import ResultsFolder, Source


@dataclass(frozen=True)
class Goal:
    """What to size for: one condition's accuracy, a contrast of two, or else the widest cell.

    `attrition` defaults to the pilot's. `fee` is the recruiter's, as a share of the pay.
    """

    conditions: Sequence[str] = ()
    width: float = 0.1
    attrition: float | None = None
    fee: float = 0
    by: Sequence[str] = ()


@dataclass(frozen=True)
class Plan:
    goal: Goal
    export: Export
    curve: Curve
    budget: Budget

    @property
    def target(self) -> str:
        return self.curve.name if self.goal.conditions else f"the widest cell ({self.curve.name})"

    def lines(self) -> list[str]:
        export, goal = self.export, self.goal
        source = "as given" if goal.attrition is not None else "as in the pilot"
        if goal.attrition is None and not export.people.has_file:
            source = "as there is no participants.csv; set it with --attrition"
        notes = {
            f"{export.people.notice}: this plan says nothing about people.": export.people.notice,
            "With no study.json, the paper's pay is assumed.": not export.description.settings,
        }
        return [
            *(note for note, holds in notes.items() if holds),
            f"Sized for: a 95% interval no wider than {goal.width:g} on {self.target}.",
            f"Pilot: {len(export.arms)} participants.",
            *self.budget.lines(source),
            "This width is for these stimuli. An interval that allows for others is wider.",
        ]


def plan_study(folder: Path, goal: Goal, cohort: str | None = None, seed: int = 0) -> Plan:
    description = read_description(folder)
    if description.task != "labeling":
        raise AnalysisError(f"{folder} is not from a labeling study, which is what power sizes.")
    export = read_export(folder, description, cohort, goal.by)
    curve, people, design = curves(export, goal.conditions, seed)[0], export.people, export.design
    analysed, finished = len(export.arms), len(people.select(*FINISHED))
    assigned = len(people.table) - len(people.select(MISSING))
    attrition = 1 - analysed / assigned if goal.attrition is None else goal.attrition
    planned = len(design.conditions) if description.settings else len(export.conditions)
    each, arms = curve.people_for(goal.width), 1 if export.is_within else planned
    pay = float(design.study.base_pay + export.max_bonus * export.answers["correct"].mean())
    finishers, currency = finished / analysed, design.study.currency
    return Plan(
        goal, export, curve, Budget(each, arms, attrition, finishers, pay, goal.fee, currency)
    )


def write_plan(plan: Plan, out: Path) -> None:
    largest = 2 * max(plan.budget.each, 50)
    people = np.unique(np.linspace(max(2, largest // 20), largest, 100).astype(int))
    table = pd.DataFrame({"per_condition": people, "width": plan.curve.unit_width / people**0.5})
    files = plotting.figure_files("power", _figure(plan, table), plan.export.people.notice)
    source = Source.of(plan.export.description, plan.export.cohort, plan.export.folder, out)
    ResultsFolder(out, "power", "power.pdf", source).write(files | {"power.csv": csv_bytes(table)})


def _figure(plan: Plan, table: pd.DataFrame) -> Figure:
    figure, (axes,) = plotting.panels(1, 1, (7, 4))
    axes.plot(table["per_condition"], table["width"], color=plotting.colour(2), label="Planned")
    limits = axes.get_xlim()
    axes.plot(SIZES, plan.curve.resampled, "o", color=plotting.colour(1), label="Resampled pilot")
    goal = f"{plan.goal.width:g} at {plan.budget.each:,}"
    axes.plot(
        [0, plan.budget.each, plan.budget.each], [plan.goal.width] * 2 + [0], "k:", label=goal
    )
    axes.set(xlim=(0, limits[1]), ylim=(0, None), title=plan.target.capitalize())
    axes.set(xlabel="Participants analysed in each condition", ylabel="Width of the 95% interval")
    axes.legend()
    return figure
