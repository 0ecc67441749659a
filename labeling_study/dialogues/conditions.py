"""A condition with dialogues, as the code that every task shares needs it."""

from collections.abc import Callable, Collection, Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from operator import itemgetter
from random import Random
from typing import Any, Self

from django.db.models import QuerySet

from labeling_study.dialogues.models import Stream, Update
from labeling_study.studies.models import Study
from labeling_study.studies.sql import execute
from multi_round import Dialogue, Policy, Thresholds
from multi_round.calibration.tuning import DIALOGUES, History, Settled, tune

# A chosen target is one of these shares of the error rate that there would be with no help. Only
# the last is idle, for an AI that can't help in a short reply.
SHARES, MAX_HARM = (0.5, 0.65, 0.8, 0.9, 1.2), 0.05
# A chosen target keeps the mean reply to this many labels, and to about a third of a few classes.
# That leaves room for people who err more than the simulated ones.
SHORT_REPLY, MANY_LABELS = 4.5, 20
# A strict target's replies go on growing for long after the tuning has ended.
LONG_RUN = 1600


def failing_targets(stream: Settled) -> list[str]:
    """Return the kinds of target that are idle, or that need replies too long to read."""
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
        return self._settle(DIALOGUES)

    def _settle(self, dialogues: int) -> Settled:
        rng = self.study.rng_for("tuning")
        return tune(self.policy, lambda dialogue: self.simulate(dialogue, rng), dialogues)

    @property
    def start(self) -> Thresholds:
        return self.tuning.thresholds if self.tuned_start else Thresholds()

    def with_chosen_targets(self, kinds: Collection[str]) -> Self:
        """Choose these targets by simulation: the most help that fits in short replies."""
        chosen, max_size = self, min(SHORT_REPLY, (len(self.policy.labels) + 2) / 3)
        if "harm" in kinds:
            rates = self._with(harm=1, complementarity=1)._settle(LONG_RUN).idle_targets
            chosen = self._with(harm=min(MAX_HARM, rates.get("harm", 1) / 2))
        if "complementarity" in kinds:
            rates = chosen._with(complementarity=1)._settle(LONG_RUN).idle_targets
            unhelped = rates.get("complementarity", 1)
            for share in SHARES:
                chosen = chosen._with(complementarity=unhelped * share)
                # The stricter a target, the more its replies vary, so the more room it must leave.
                if chosen._settle(LONG_RUN).set_size <= 1 + (max_size - 1) * share:
                    break
        return chosen

    @cached_property
    def corrected(self) -> Self:
        """The condition with chosen targets in place of those that fail in simulation."""
        return self.with_chosen_targets(failing_targets(self.tuning))

    def _with(self, **targets: float) -> Self:
        rates: Any = {kind: min(max(round(rate, 2), 0.01), 0.99) for kind, rate in targets.items()}
        return replace(self, policy=replace(self.policy, **rates))

    def stream(self, cohort: str) -> QuerySet[Stream]:
        return Stream.objects.filter(study=self.study, cohort=cohort, condition=self.name)

    def updates(self, cohort: str) -> QuerySet[Update]:
        return Update.objects.filter(stream=self.stream(cohort)[:1]).order_by("number")

    def history(self, cohort: str, *fields: str, latest: int | None = None) -> History:
        """Return columns of the updates, in order. The ORM's rows take several times as long."""
        newest_first = self.updates(cohort).reverse().values_list(*fields)[:latest]
        rows = execute(*newest_first.query.sql_with_params())[::-1]
        return {name: tuple(map(itemgetter(place), rows)) for place, name in enumerate(fields)}
