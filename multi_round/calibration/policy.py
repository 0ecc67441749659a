"""Sets, errors and updates (section 5), as pure functions of the thresholds and the transcript."""

import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, fields
from typing import Any, NamedTuple

from multi_round.calibration import rules
from multi_round.calibration.probabilities import Probabilities, normalised
from multi_round.calibration.rules import Label, LabelSet, Transcript

# 1 − 0.7 is slightly over 0.3 in floating point. A score that equals its threshold is in the set.
TIE = 1e-12
# The log scale ends where all the labels that are less likely hold under this much, together.
TAIL = 0.01


class Thresholds(NamedTuple):
    """The paper's τ and λ."""

    harm: float = 0.0
    complementarity: float = 0.0


class Outcome(NamedTuple):
    """A dialogue's errors, and whether each rule fired for the true label in some round."""

    harm_error: bool
    complementarity_error: bool
    harm_fired: bool
    complementarity_fired: bool


@dataclass
class Policy:
    """The method's settings: the target rates `harm` (ε) and `complementarity` (δ), and `step`.

    Without `allow_empty`, a set that would be empty holds the likeliest label. That can only remove
    errors, so the bound still holds. It also holds for any score from 0 to 1. A label's score is
    1 − p, or with `log_scale` it is log(p) / log(TAIL / the number of labels), and at most 1.
    """

    labels: Sequence[Label]
    harm: float
    complementarity: float
    step: float = 0.1
    harm_rule: str | rules.RuleFunction = rules.HARM_RULE
    complementarity_rule: str | rules.RuleFunction = rules.COMPLEMENTARITY_RULE
    allow_empty: bool = True
    log_scale: bool = False

    def __post_init__(self) -> None:
        self.labels = tuple(self.labels)
        self.harm, self.complementarity, self.step = map(float, self.cells.values())
        self._space = frozenset(self.labels)
        if not self.labels or len(self._space) < len(self.labels):
            raise ValueError("labels must have one label or more, and none of them twice.")
        for name, target in self.targets.items():
            if not 0 < target < 1:
                raise ValueError(f"{name} is {target}. It must lie between 0 and 1.")
        if not 0 < self.step < math.inf:
            raise ValueError(f"step is {self.step}. It must be above 0.")
        given = self.harm_rule, self.complementarity_rule
        self.rules = [rules.as_rule(rule, self.labels) for rule in given]

    @property
    def settings(self) -> dict[str, Any]:
        return {field.name: getattr(self, field.name) for field in fields(self)}

    @property
    def targets(self) -> dict[str, float]:
        return {"harm": self.harm, "complementarity": self.complementarity}

    @property
    def cells(self) -> dict[str, float]:
        """The settings that each row of a dialogues.csv repeats."""
        return {f"{kind}_target": rate for kind, rate in self.targets.items()} | {"step": self.step}

    def label_set(self, labels: Iterable[Label]) -> LabelSet:
        if isinstance(labels, str) and len(labels) > 1 and labels in self._space:
            raise ValueError(f"Give a set of labels, such as {{{labels!r}}}.")
        if unknown := (chosen := frozenset(labels)) - self._space:
            raise ValueError(f"{min(unknown, key=repr)!r} is not one of the labels.")
        return chosen

    def least_probability(self, threshold: float) -> float:
        """Return the probability from which a label's score is at most the threshold."""
        if self.log_scale and threshold < 1:
            return math.pow(TAIL / len(self.labels), threshold) - TIE
        return 1 - threshold - TIE

    def prediction_set(
        self, thresholds: Thresholds, so_far: Transcript, probabilities: Probabilities
    ) -> LabelSet:
        """Return the AI's set for a round. `so_far` has the human's sets, up to this round's."""
        tau, lam = thresholds
        # A rule is active for the labels for which it would fire if this round were the last.
        harm, complementarity = (r.fires(self._space, so_far, len(so_far)) for r in self.rules)
        chances = normalised(self.labels, probabilities)
        pairs = zip(self.labels, chances, strict=True)
        least = [[self.least_probability(tau * a + lam * b) for b in (0, 1)] for a in (0, 1)]
        ai_set = frozenset(y for y, p in pairs if p >= least[y in harm][y in complementarity])
        if ai_set or self.allow_empty:
            return ai_set
        return frozenset([self.labels[chances.index(max(chances))]])

    def judge(self, human_sets: Transcript, ai_sets: Transcript, truth: Label) -> Outcome:
        if truth not in self._space:
            raise ValueError(f"The truth, {truth!r}, is not one of the labels.")
        if not human_sets or len(human_sets) != len(ai_sets):
            raise ValueError("A dialogue needs a round or more, each with both sides' sets.")
        harm, complementarity = (rule.rounds(truth, human_sets) for rule in self.rules)
        missed = {r for r, ai_set in enumerate(ai_sets, start=1) if truth not in ai_set}
        errors = not missed.isdisjoint(harm), not missed.isdisjoint(complementarity)
        return Outcome(*errors, bool(harm), bool(complementarity))

    def updated(self, now: Thresholds, harm_error: bool, complementarity_error: bool) -> Thresholds:
        """Return the next thresholds, from the stream's current ones (not the dialogue's own)."""
        tau = now.harm + self.step * (harm_error - self.harm)
        lam = now.complementarity + self.step * (complementarity_error - self.complementarity)
        return Thresholds(max(0.0, tau), max(0.0, lam))
