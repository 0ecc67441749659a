"""Size a study before any pilot, from its design and an assumed difference in accuracy."""

import math
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from scipy.special import stdtr, stdtrit

from study_analysis.errors import AnalysisError
from study_analysis.estimation.intervals import MIN_PEOPLE
from study_analysis.labeling.design import Design
from study_analysis.labeling.power.budget import Budget
from study_analysis.reporting import plotting
from study_analysis.reporting.report import csv_bytes
from study_analysis.reporting.results_folder import ResultsFolder, Source

MAX_PEOPLE = 100_000


@dataclass(frozen=True)
class Assumptions:
    """What a plan assumes. `accuracy` is the lower of the two; by default, they straddle a half.

    `people_share` of an answer's variance lies between people, and `stimuli_share`
    comes from how much a display helps on each stimulus. The `tests` share an error rate of 5%.
    """

    difference: float
    accuracy: float | None = None
    power: float = 0.8
    people_share: float = 0.05
    stimuli_share: float = 0.02
    attrition: float = 0
    fee: float = 0
    tests: int = 1

    @property
    def accuracies(self) -> NDArray[np.floating]:
        lower = (1 - self.difference) / 2 if self.accuracy is None else self.accuracy
        if lower + self.difference > 1:
            raise AnalysisError("--accuracy and --difference add up to more than 100%.")
        return np.array([lower, lower + self.difference])


@dataclass(frozen=True)
class PlanAhead:
    design: Design
    stimuli: int
    assumed: Assumptions

    @property
    def trials(self) -> int:
        return min(self.design.compared_count, self.stimuli)

    @property
    def is_within(self) -> bool:
        return self.design.study.design != "between"

    def power(self, people: NDArray[np.integer]) -> NDArray[np.floating]:
        """Return the chance that the report's 95% interval for the difference lies above zero."""
        assumed, trials, own = self.assumed, float(self.trials), self.assumed.people_share
        if self.is_within:
            # A person's skill cancels. Half of the spread between people is taken to be in how
            # much each gains from a display, which does not.
            trials, own = trials / len(self.design.conditions), own / 2
        noise = (1 - assumed.people_share - assumed.stimuli_share) / trials
        scale = (assumed.accuracies * (1 - assumed.accuracies)).sum()
        of_people, of_stimuli = (own + noise) / people, assumed.stimuli_share / self.stimuli
        # Satterthwaite's degrees of freedom. The noise is in the stimuli's means as well.
        of_each = of_people**2 / ((people - 1) * (1 if self.is_within else 2))
        of_each += (of_stimuli + noise / people) ** 2 / max(self.stimuli - 1, 1)
        freedom = np.maximum((of_people + of_stimuli) ** 2 / of_each, 1)
        distance = assumed.difference / np.sqrt(scale * (of_people + of_stimuli))
        return np.asarray(stdtr(freedom, distance - stdtrit(freedom, 1 - 0.025 / assumed.tests)))

    @cached_property
    def budget(self) -> Budget:
        assumed, conditions = self.assumed, len(self.design.conditions)
        if conditions < 2:
            raise AnalysisError("The design has one condition, and a difference needs two.")
        people = np.arange(MIN_PEOPLE, MAX_PEOPLE + 1)
        if (power := self.power(people)).max() < assumed.power:
            raise AnalysisError(
                f"With {self.stimuli:,} stimuli, no number of people up to {MAX_PEOPLE:,} gives a "
                f"power of {assumed.power:.0%}: the most is {power.max():.0%}. Use more stimuli, "
                "or plan for a larger difference."
            )
        each = int(people[np.argmax(power >= assumed.power)])
        if self.is_within:
            each = conditions * math.ceil(each / conditions)
        design = self.design
        most = sum(p.count * design.bonus_in(p.name) for p in design.phases if p.scored)
        bonus = (most or design.trials.bonus_per_correct * self.trials) * assumed.accuracies.mean()
        pay, currency = self.design.study.base_pay + float(bonus), self.design.study.currency
        arms = 1 if self.is_within else conditions
        return Budget(each, arms, assumed.attrition, 1, pay, assumed.fee, currency)

    def lines(self) -> list[str]:
        assumed, (lower, higher) = self.assumed, self.assumed.accuracies
        return [
            f"Sized for: a power of {assumed.power:.0%} to tell an accuracy of {higher:.1%} from "
            f"one of {lower:.1%}, in one two-sided test at 5%.",
            f"Design: {len(self.design.conditions)} conditions "
            f"{'within' if self.is_within else 'between'} participants, {self.trials:,} trials "
            f"each, and {self.stimuli:,} stimuli.",
            f"Assumed: {100 * assumed.people_share:g}% of the variance lies between people "
            f"(--people-share), and {100 * assumed.stimuli_share:g}% in how much a display helps "
            "on each stimulus (--stimuli-share).",
            *self.budget.lines("as given" if assumed.attrition else "set it with --attrition"),
        ]

    def write(self, out: Path) -> None:
        each = self.budget.each
        people = np.unique(np.linspace(MIN_PEOPLE, 2 * max(each, 20), 100).astype(int))
        table = pd.DataFrame({"per_condition": people, "power": self.power(people)})
        figure, (axes,) = plotting.panels(1, 1, (7, 4))
        axes.plot(people, table["power"], color=plotting.colour(2))
        goal = f"{self.assumed.power:.0%} at {each:,}"
        axes.plot([0, each, each], [self.assumed.power] * 2 + [0], "k:", label=goal)
        axes.set(xlim=(0, None), ylim=(0, 1), ylabel="Power")
        axes.set_xlabel("Participants analysed in each condition")
        axes.legend()
        files = plotting.figure_files("planned_power", figure, "")
        # A plan holds no data, so any later plan may replace it.
        folder = ResultsFolder(out, "planned_power", "planned_power.pdf", Source("plan", ""))
        folder.write(files | {"planned_power.csv": csv_bytes(table)}, has_results=False)


def describe_power(design: Design, stimuli: int, people: int, difference: float | None) -> str:
    """Say what power a study has for a `difference` in accuracy, or else what it can detect."""
    tests, conditions = max(len(design.analysis.contrasts), 1), len(design.conditions)
    each = people // conditions if design.study.design == "between" else people
    if conditions < 2 or each < MIN_PEOPLE:
        return "TO DO: give the reason for this number."
    for size in [difference] if difference else np.arange(0.001, 0.9, 0.001).tolist():
        plan = PlanAhead(design, stimuli, assumed := Assumptions(size, tests=tests))
        if (power := float(plan.power(np.array(each)))) >= assumed.power:
            break
    return (
        f"With {plan.trials:,} trials each and {stimuli:,} stimuli, that gives a power of "
        f"{min(power, 0.99):.0%} for a difference in accuracy of {100 * size:.1f} percentage "
        f"points between two conditions, in a two-sided test at {5 / tests:.2g}%"
        f"{', the strictest of Holm’s steps' * (tests > 1)}. This assumes accuracies around 50%, "
        f"with {assumed.people_share:.0%} of the variance between people and "
        f"{assumed.stimuli_share:.0%} in how much a display helps on each stimulus."
    )
