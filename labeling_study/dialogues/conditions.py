"""A condition with dialogues, as the code that every task shares needs it."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import cached_property
from random import Random
from typing import Any

from django.db.models import QuerySet

from labeling_study.dialogues.models import Update
from labeling_study.studies.models import Study
from multi_round import Dialogue, Policy, Thresholds
from multi_round.calibration.tuning import Tuning, tune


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
    def tuning(self) -> Tuning:
        rng = self.study.rng_for("tuning")
        return tune(self.policy, lambda dialogue: self.simulate(dialogue, rng))

    @property
    def start(self) -> Thresholds:
        return self.tuning.start if self.tuned_start else Thresholds()

    def updates(self, cohort: str) -> QuerySet[Update]:
        streams = self.study.streams.filter(cohort=cohort, condition=self.name)
        return Update.objects.filter(stream__in=streams).order_by("number")
