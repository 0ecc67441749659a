"""Size a study before any pilot, from its design and an assumed difference in accuracy."""

import math
from dataclasses import dataclass

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from scipy.special import stdtr, stdtrit

from study_analysis.errors import AnalysisError
from study_analysis.estimation.intervals import MIN_PEOPLE
from study_analysis.labeling.design import Design
from study_analysis.labeling.power.plan import Budget, Plan

MAX_PEOPLE, USUAL_POWER = 100_000, 0.8


@dataclass
class AssumedStudy:
    """A design with assumed results. `accuracy` is the lower of two, which else straddle a half.

    `people_share` of an answer's variance lies between people, and `stimuli_share` comes from how
    much a display helps on each stimulus. The `tests` share an error rate of 5%.
    """

    design: Design
    stimuli: int
    difference: float
    accuracy: float | None = None
    people_share: float = 0.05
    stimuli_share: float = 0.02
    tests: int = 1

    def __post_init__(self) -> None:
        lower = (1 - self.difference) / 2 if self.accuracy is None else self.accuracy
        if lower + self.difference > 1:
            raise AnalysisError("--accuracy and --difference add up to more than 100%.")
        self.accuracies = np.array([lower, lower + self.difference])
        self.trials = min(self.design.compared_count, self.stimuli)
        self.is_within = self.design.study.design != "between"

    def power(self, people: NDArray[np.integer]) -> NDArray[np.floating]:
        """Return the chance that the report's 95% interval for the difference lies above zero."""
        trials, own = float(self.trials), self.people_share
        if self.is_within:
            # A person's skill cancels. Half of the spread between people is taken to be in how
            # much each gains from a display, which does not.
            trials, own = trials / len(self.design.conditions), own / 2
        noise = (1 - self.people_share - self.stimuli_share) / trials
        scale = (self.accuracies * (1 - self.accuracies)).sum()
        of_people, of_stimuli = (own + noise) / people, self.stimuli_share / self.stimuli
        # Satterthwaite's degrees of freedom. The noise is in the stimuli's means as well.
        of_each = of_people**2 / ((people - 1) * (1 if self.is_within else 2))
        of_each += (of_stimuli + noise / people) ** 2 / max(self.stimuli - 1, 1)
        freedom = np.maximum((of_people + of_stimuli) ** 2 / of_each, 1)
        distance = self.difference / np.sqrt(scale * (of_people + of_stimuli))
        return np.asarray(stdtr(freedom, distance - stdtrit(freedom, 1 - 0.025 / self.tests)))

    def plan(self, power: float = USUAL_POWER, attrition: float = 0, fee: float = 0) -> Plan:
        design, conditions = self.design, len(self.design.conditions)
        if conditions < 2:
            raise AnalysisError("The design has one condition, and a difference needs two.")
        if (found := self.power(people := np.arange(MIN_PEOPLE, MAX_PEOPLE + 1))).max() < power:
            raise AnalysisError(
                f"With {self.stimuli:,} stimuli, no number of people up to {MAX_PEOPLE:,} gives a "
                f"power of {power:.0%}: the most is {found.max():.0%}. Use more stimuli, or plan "
                "for a larger difference."
            )
        each, arms = int(people[np.argmax(found >= power)]), conditions
        if self.is_within:
            each, arms = conditions * math.ceil(each / conditions), 1
        most = sum(p.count * design.bonus_in(p.name) for p in design.phases if p.scored)
        bonus = (most or design.trials.bonus_per_correct * self.trials) * self.accuracies.mean()
        pay, (lower, higher) = design.study.base_pay + bonus, self.accuracies
        budget = Budget(each, arms, attrition, pay, fee, design.study.currency)
        lines = [
            f"Sized for: a power of {power:.0%} to tell an accuracy of {higher:.1%} from one of "
            f"{lower:.1%}, in one two-sided test at 5%.",
            f"Design: {conditions} conditions {'within' if self.is_within else 'between'} "
            f"participants, {self.trials:,} trials each, and {self.stimuli:,} stimuli.",
            f"Assumed (--people-share, --stimuli-share): {self.assumptions()}.",
            *budget.lines("as given" if attrition else "set it with --attrition"),
        ]
        sizes = np.unique(np.linspace(MIN_PEOPLE, 2 * max(each, 20), 100).astype(int))
        return Plan(each, lines, pd.Series(self.power(sizes), sizes, name="power"), power)

    def assumptions(self) -> str:
        return (
            f"{100 * self.people_share:g}% of the variance lies between people, and "
            f"{100 * self.stimuli_share:g}% in how much a display helps on each stimulus"
        )


def describe_power(design: Design, stimuli: int, people: int, difference: float | None) -> str:
    """Say what power a study has for a `difference` in accuracy, or else what it can detect.

    A study that is too small to compare conditions gets no sentence.
    """
    tests, conditions = max(len(design.analysis.contrasts), 1), len(design.conditions)
    each = people // conditions if design.study.design == "between" else people
    if conditions < 2 or each < MIN_PEOPLE:
        return ""
    for size in [difference] if difference else np.arange(0.001, 0.9, 0.001).tolist():
        study = AssumedStudy(design, stimuli, size, tests=tests)
        if (power := float(study.power(np.array(each)))) >= USUAL_POWER:
            break
    return (
        f"With {study.trials:,} trials each and {stimuli:,} stimuli, that gives a power of "
        f"{min(power, 0.99):.0%} for a difference in accuracy of {100 * size:.1f} percentage "
        f"points between two conditions, in a two-sided test at {5 / tests:.3g}%"
        f"{', the strictest of Holm’s steps' * (tests > 1)}. This assumes that accuracies are "
        f"around 50%, and that {study.assumptions()}."
    )
