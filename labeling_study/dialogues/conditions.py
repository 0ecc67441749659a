"""A condition with dialogues, as the code that every task shares needs it."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import cached_property
from operator import itemgetter
from random import Random
from typing import Any

from django.db.models import QuerySet

from labeling_study.dialogues.models import Update
from labeling_study.studies.models import Study
from labeling_study.studies.sql import execute
from multi_round import Dialogue, Policy, Thresholds
from multi_round.calibration.tuning import Settled, tune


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
