"""A condition with dialogues, as the code that every task shares needs it."""

from bisect import bisect_left
from collections.abc import Callable, Collection, Mapping
from copy import copy
from dataclasses import dataclass, replace
from functools import cached_property
from operator import itemgetter
from random import Random
from typing import Any, Self

from django.db.models import QuerySet

from labeling_study.dialogues.models import Update
from labeling_study.studies.models import Study
from labeling_study.studies.sql import execute
from multi_round import Dialogue, Policy, Thresholds
from multi_round.calibration.tuning import Settled, tune

# The values from which a target is chosen, the most wanted first.
HARMS = (0.05, 0.03, 0.02, 0.01)
COMPLEMENTARITIES = (0.01, 0.02, 0.03, 0.05, 0.07, 0.1, 0.15, 0.2, 0.25, 0.3, 0.4, 0.5, 0.6, 0.7)
# Chosen targets keep the mean reply to this many labels, and to about a third of a few classes.
# That leaves room for people who err more than the simulated ones.
SHORT_REPLY, MANY_LABELS = 4, 20


def failing_targets(stream: Settled) -> list[str]:
    """Return the kinds of target that ask nothing, or that need replies too long to read."""
    too_strict = ["complementarity"] if stream.set_size > MANY_LABELS else []
    return list(dict.fromkeys([*stream.idle_targets, *too_strict]))


@dataclass(frozen=True)
class DialogueCondition:
    """A condition's policy, and the rest of its `settings` but for the name.

    `simulate` plays a dialogue's rounds with a simulated person, and returns the true label.
    """

    study: Study
    name: str
    settings: Mapping[str, Any]
    policy: Policy
    tuned_start: bool
    simulate: Callable[[Dialogue, Random], int]

    @cached_property
    def tuning(self) -> Settled:
        rng = self.study.rng_for("tuning")
        return tune(self.policy, lambda dialogue: self.simulate(dialogue, rng))

    @property
    def start(self) -> Thresholds:
        return self.tuning.thresholds if self.tuned_start else Thresholds()

    def with_chosen_targets(self, kinds: Collection[str]) -> Self:
        """Choose these targets by simulation: the most help that fits in short replies."""
        policy = self.policy
        max_size = min(SHORT_REPLY, (len(policy.labels) + 2) / 3)
        rates = COMPLEMENTARITIES if "complementarity" in kinds else [policy.complementarity]
        for harm in HARMS if "harm" in kinds else [policy.harm]:
            options = [self._with_targets(harm, rate) for rate in rates]
            first_short = bisect_left(options, True, key=lambda c: c.tuning.set_size <= max_size)
            chosen = options[min(first_short, len(options) - 1)]
            if "harm" not in chosen.tuning.idle_targets:
                break
        return chosen

    @cached_property
    def corrected(self) -> Self:
        """The condition with chosen targets in place of those that fail in simulation."""
        return self.with_chosen_targets(failing_targets(self.tuning))

    def _with_targets(self, harm: float, complementarity: float) -> Self:
        policy = copy(self.policy)
        policy.harm, policy.complementarity = harm, complementarity
        return replace(self, policy=policy)

    def updates(self, cohort: str) -> QuerySet[Update]:
        return Update.objects.filter(
            stream__study=self.study, stream__cohort=cohort, stream__condition=self.name
        ).order_by("number")

    def history(
        self, cohort: str, *fields: str, latest: int | None = None
    ) -> dict[str, tuple[Any, ...]]:
        """Return columns of the updates, in order. The ORM's rows take several times as long."""
        newest_first = self.updates(cohort).reverse().values_list(*fields)[:latest]
        rows = execute(*newest_first.query.sql_with_params())[::-1]
        return {name: tuple(map(itemgetter(place), rows)) for place, name in enumerate(fields)}
