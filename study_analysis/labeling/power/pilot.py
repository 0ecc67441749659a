"""Find how an interval narrows with more people, by resampling a pilot (section 3.5)."""

import math
from collections.abc import Iterator, Sequence
from pathlib import Path

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from study_analysis.errors import AnalysisError
from study_analysis.estimation.intervals import RESAMPLES, Z
from study_analysis.labeling.export import Export, spelt
from study_analysis.labeling.power.plan import Budget, Plan
from study_analysis.reading.people import FINISHED, MISSING
from study_analysis.reporting.results_folder import Source

SIZES = (25, 50, 100, 200, 400, 800)


def plan_from_pilot(
    export: Export,
    out: Path,
    conditions: Sequence[str] = (),
    width: float = 0.1,
    attrition: float | None = None,
    fee: float = 0,
    seed: int = 0,
) -> Plan:
    """Size for one condition's accuracy, for a contrast of two, or else for the widest cell.

    `attrition` defaults to the pilot's. `fee` is the recruiter's, as a share of the pay.
    """
    people, design, analysed = export.people, export.design, len(export.arms)
    target, unit_width = max(_unit_widths(export, conditions, seed), key=lambda found: found[1])
    each, source = max(2, math.ceil((unit_width / width) ** 2)), "as given"
    if attrition is None:
        attrition = 1 - analysed / (len(people.table) - len(people.select(MISSING)))
        source = "as in the pilot" if people.has_file else "set it with --attrition"
    planned = design.conditions if export.description.settings else export.conditions
    pay = float(design.study.base_pay + export.max_bonus * export.answers["correct"].mean())
    arms, finishers = 1 if export.is_within else len(planned), len(people.select(*FINISHED))
    budget = Budget(each, arms, attrition, pay, fee, design.study.currency, finishers / analysed)
    lines = [
        *[f"{people.notice}: this plan says nothing about people."] * bool(people.notice),
        *["With no study.json, the paper's pay is assumed."] * (not export.description.settings),
        f"Sized for: a 95% interval no wider than {width:g} on {target}.",
        f"Pilot: {analysed} participants.",
        *budget.lines(source),
        "This width is for these stimuli. An interval that allows for others is wider.",
    ]
    largest = 2 * max(each, 50)
    sizes = np.unique(np.linspace(largest // 20, largest, 100).astype(int))
    curve = pd.Series(unit_width / sizes**0.5, sizes, name="width")
    origin = Source.of(export.description, export.cohort, export.folder, out)
    return Plan(each, lines, curve, width, origin, people.notice)


def _unit_widths(export: Export, names: Sequence[str], seed: int) -> Iterator[tuple[str, float]]:
    """Yield the named conditions, or else each cell, in words and with its `_unit_width`."""
    titles = {export.names[title]: title for title in export.conditions}
    conditions = [titles[spelt(name, [*titles])] for name in names]
    if len(set(conditions)) < len(conditions):
        raise AnalysisError("A contrast needs two different conditions.")
    answers, generator = export.answers, np.random.default_rng(seed)
    pilots = {c: answers[answers["condition"] == c] for c in conditions or export.conditions}
    if alone := [name for name, pilot in pilots.items() if pilot.index.nunique() < 2]:
        raise AnalysisError(f"One person finished {alone[0]}. A pilot needs two in each condition.")

    def count(some: pd.DataFrame, pilot: pd.DataFrame) -> NDArray[np.floating]:
        people = export.arms.index if export.is_within else pilot.index.unique()
        sums = some["correct"].groupby(level=0).agg(["sum", "size"])
        return sums.reindex(people, fill_value=0).to_numpy(float).T

    if conditions:
        sides = [count(pilot, pilot) for pilot in pilots.values()]
        target = f"the accuracy of {' minus that of '.join(conditions)}"
        yield target, _unit_width(sides, export.is_within, generator)
        return
    for name, pilot in pilots.items():
        for stratum, some in pilot.groupby("stratum"):
            target = f"the widest cell ({', '.join([name, *export.strata.loc[stratum]])})"
            yield target, _unit_width([count(some, pilot)], False, generator)


def _unit_width(
    sides: list[NDArray[np.floating]], is_paired: bool, generator: np.random.Generator
) -> float:
    """Return an interval's width times √people. A side has each person's right and all answers."""
    widths = []
    for size in SIZES:
        weights, deviations = None, np.zeros(RESAMPLES)
        for sign, (right, asked) in zip((1, -1), sides, strict=False):
            n = len(asked)
            if weights is None or not is_paired:
                weights = generator.multinomial(size, np.full(n, 1 / n), RESAMPLES)
            # Resampling n people understates their variance by (n − 1) / n.
            accuracies = weights @ right / np.maximum(weights @ asked, 1)
            deviations += sign * accuracies * math.sqrt(n / (n - 1))
        widths.append(np.ptp(np.quantile(deviations, [0.025, 0.975])) * math.sqrt(size))
    # A small pilot can agree by luck, so no width counts as less than independent answers give,
    # after two right and two wrong ones are added (Agresti and Coull).
    rates = np.array([(right.sum() + 2) / (asked.sum() + 4) for right, asked in sides])
    floor = 2 * Z * math.sqrt(sum(rates * (1 - rates) / [asked.mean() for _, asked in sides]))
    # The worst case is that half of the people are always right, and half always wrong.
    worst = [0.5 / math.sqrt((asked > 0).mean()) for _, asked in sides]
    ceiling = 2 * Z * (sum(worst) if is_paired else math.hypot(*worst))
    return min(ceiling, max(floor, float(np.mean(widths))))
