"""Answering with a probability for each label, paid by the Brier score."""

from __future__ import annotations

import json
import math
from collections.abc import Sequence
from decimal import Decimal
from random import Random
from typing import TYPE_CHECKING, Any

from django.utils.translation import gettext as _

from labeling_study.errors import StudyError
from labeling_study.labeling.design.answering.base import AnswerError, AnswerKind, Asked, Judged
from labeling_study.labeling.design.displays import DialogueDisplay
from labeling_study.studies.design.settings import Question
from labeling_study.studies.export.tables import Column
from stimuli_pipeline.bundle import Bundle
from user_errors import phrase

if TYPE_CHECKING:
    from labeling_study.labeling.design.settings import StudyFile
    from labeling_study.labeling.results.responses import AnswerRow, Response

# How far the rounding of six shares can take their sum from 1.
TOLERANCE = 1e-5


class Probabilities(AnswerKind):
    """An answer's `value` is a list of probabilities by class. Its label is the likeliest."""

    chooses_label = False
    max_labels = 6

    def minutes(self, trials: float, bundle: Bundle) -> float:
        return super().minutes(trials, bundle) + 0.1 * trials

    def task(self, bundle: Bundle) -> str:
        return _("For each, say how likely each label is to be the correct one.")

    def reward(self, bonus: str) -> str:
        return _(
            "Each answer earns a bonus of up to %(bonus)s. On average you earn most by giving the "
            "probabilities that you really believe."
        ) % {"bonus": bonus}

    def question(self) -> Question:
        honest = _("Give it a probability that matches how sure I am")
        return Question(
            text=_("You think that a label is right, but are not sure. What should you do?"),
            options=[_("Give it all of the probability"), honest, _("Skip the [item]")],
            answer=honest,
        )

    def check(self, design: StudyFile, bundle: Bundle) -> None:
        if not self.has_room(bundle):
            raise StudyError(
                phrase(
                    '{trials.answer} is "probabilities", which takes up to {most} labels, and an '
                    "item has more.",
                    most=self.max_labels,
                ),
                phrase("Give each item its own few with {stimuli.options}.", page=""),
            )
        for row, condition in enumerate(design.conditions):
            is_limited = condition.is_strict or condition.has_other_button
            if is_limited or isinstance(condition, DialogueDisplay):
                fault = "has {limit_answers}" if is_limited else "is a dialogue"
                problem = 'The condition "{name}" ' + fault + ", which needs one label as its "
                problem += 'answer. Change it, or set {trials.answer} to "buttons".'
                raise StudyError(phrase(problem, name=condition.name), place=f"conditions.{row}")

    def judge(self, asked: Asked, label: int | None, value: Any) -> Judged:
        trial = asked.trial
        if label is not None or not _are_probabilities(value, asked):
            raise AnswerError("An answer needs probabilities for its labels that add up to 1.")
        likeliest = [label for label, share in enumerate(value) if share == max(value)]
        label = trial.participant.rng_for("tie", trial.position).choice(likeliest)
        errors = (Decimal(str(share)) - (at == trial.true_label) for at, share in enumerate(value))
        brier = sum((error**2 for error in errors), Decimal(0)) / 2
        return Judged(label, label == trial.true_label, max(1 - brier, Decimal(0)), value)

    def sameness(self, answers: Sequence[Judged]) -> float:
        """Count ties as one answer, since their labels are drawn by chance."""
        ties = sum(one.value.count(max(one.value)) > 1 for one in answers if one.value)
        return max(ties / len(answers), super().sameness(answers))

    def columns(self) -> list[Column[Response]]:
        def listed(answer: AnswerRow | None) -> str | None:
            return json.dumps(answer.value) if answer and answer.value else None

        meaning = (
            "The final answer, as a JSON list by class. chosen_label is the likeliest, with a tie "
            "drawn from the seed. Empty if the time ran out."
        )
        return [
            Column("probabilities", meaning, lambda r: listed(r.answer)),
            Column("first_probabilities", "The same, before advice.", lambda r: listed(r.first)),
        ]

    def simulate(self, asked: Asked, label: int, rng: Random) -> dict[str, Any]:
        value, options = [0.0] * asked.classes, asked.options
        sure = rng.randint(100 // len(options) + 1, 100) / 100
        for option in options:
            value[option] = sure if option == label else round((1 - sure) / (len(options) - 1), 6)
        return {"label": None, "value": value, "found_by": "slider"}


def _are_probabilities(value: Any, asked: Asked) -> bool:
    if not (isinstance(value, list) and len(value) == asked.classes):
        return False
    offered = set(asked.options)
    return all(
        type(share) in (int, float) and 0 <= share <= (label in offered)
        for label, share in enumerate(value)
    ) and math.isclose(sum(value), 1, abs_tol=TOLERANCE)
