"""Answering by accepting or rejecting the adviser's one label."""

from __future__ import annotations

from collections.abc import Sequence
from decimal import Decimal
from random import Random
from typing import TYPE_CHECKING, Any

from django.utils.translation import gettext as _

from labeling_study.errors import StudyError
from labeling_study.labeling.design.answering.base import AnswerError, AnswerKind, Asked, Judged
from labeling_study.studies.design.settings import Question
from labeling_study.studies.export.tables import Column
from stimuli_pipeline.bundle import Bundle
from user_errors import phrase

if TYPE_CHECKING:
    from labeling_study.labeling.design.displays import Condition
    from labeling_study.labeling.design.settings import StudyFile
    from labeling_study.labeling.results.responses import Response


class Verify(AnswerKind):
    """An answer's `value` is whether the label was accepted. A rejection names no label."""

    chooses_label = False

    def offers_every_label(self, bundle: Bundle) -> bool:
        return False

    def task(self, bundle: Bundle) -> str:
        return _("For each, say whether the label shown with it is right or wrong.")

    def reward(self, bonus: str) -> str:
        return _(
            "You earn a bonus of %(bonus)s each time that you accept a right label or reject a "
            "wrong one."
        ) % {"bonus": bonus}

    def question(self) -> Question:
        reject = _("Reject it")
        return Question(
            text=_("What should you do if you think that the label shown is wrong?"),
            options=[_("Accept it"), reject, _("Skip the [item]")],
            answer=reject,
        )

    def check(self, design: StudyFile, bundle: Bundle) -> None:
        needs = '{trials.answer} is "verify", which needs exactly one label in view. '
        for phase in (phase for phase in design.phases if not phase.advice):
            problem = phrase(needs + 'The phase "{name}" has no advice.', name=phase.name)
            raise StudyError(problem, place="phases")
        for row, condition in enumerate(design.conditions):
            if fault := _fault(condition, bundle):
                problem = phrase(needs + 'The condition "{name}" ' + fault, name=condition.name)
                raise StudyError(problem, place=f"conditions.{row}")

    def judge(self, asked: Asked, label: int | None, value: Any) -> Judged:
        if not asked.trial.stimulus:
            return super().judge(asked, label, value)
        if label is not None or not isinstance(value, bool) or len(asked.shown) != 1:
            raise AnswerError("An answer accepts or rejects the label shown, and names no label.")
        correct = value == (asked.shown == [asked.trial.true_label])
        return Judged(asked.shown[0] if value else None, correct, Decimal(correct), value)

    def sameness(self, answers: Sequence[Judged]) -> float:
        """Return a call's share of the answers, leaving out those in which it was rightly made.

        Accepting nearly every label of a good adviser is what a careful person does.
        """

        def share(call: bool) -> float:
            rest = [one.value is call for one in answers if not (one.value is call and one.correct)]
            return sum(rest) / (len(rest) or 1)

        return max(share(True), share(False))

    def columns(self) -> list[Column[Response]]:
        meaning = (
            "1 if the label shown was accepted, and 0 if it was rejected, which leaves "
            "chosen_label empty. correct is 1 if that was the right call."
        )
        return [Column("accepted", meaning, lambda r: r.answer.value)]

    def simulate(self, asked: Asked, label: int, rng: Random) -> dict[str, Any]:
        given = super().simulate(asked, label, rng)
        return given | {"label": None, "value": label in asked.shown} if asked.shown else given


def _fault(condition: Condition, bundle: Bundle) -> str:
    """Return the end of a sentence on why a condition's advice can't be verified, or ""."""
    if condition.steps > 1:
        return "asks for an answer before its advice appears."
    if condition.reveal == "request":
        return "shows its advice only on request."
    for item in bundle.manifest.candidates[: 1 if condition.always_shows_a_label else None]:
        block = condition.show(bundle, item)
        if not (block and block["labels"]):
            return "has trials with no label. Show the top 1, or an adviser that never abstains."
        if block["layout"] != "single":
            return "can show several. Show the top 1, or an adviser that gives one label."
        if block["limited"]:
            return "has {limit_answers}, which leaves nothing to reject. Turn it off."
    return ""
