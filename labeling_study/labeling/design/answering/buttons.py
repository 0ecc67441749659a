"""Answering with a button for each label."""

from __future__ import annotations

from random import Random
from typing import TYPE_CHECKING, Any

from django.utils.translation import gettext as _

from labeling_study.errors import StudyError
from labeling_study.labeling.design.answering.base import AnswerKind, Asked
from labeling_study.studies.design.settings import Question
from stimuli_pipeline.bundle import Bundle
from user_errors import phrase

if TYPE_CHECKING:
    from labeling_study.labeling.design.settings import StudyFile


class Buttons(AnswerKind):
    # One for each digit and letter of a keyboard.
    max_labels = 36

    def question(self) -> Question:
        one = _("Choose one label, and submit it")
        return Question(
            text=_("How do you give an answer?"),
            options=[_("Choose every label that might fit"), one, _("Write my own description")],
            answer=one,
        )

    def check(self, design: StudyFile, bundle: Bundle) -> None:
        if not self.has_room(bundle):
            raise StudyError(
                f"The bundle has {len(bundle.tree):,} classes, and a page has room for "
                f"{self.max_labels} buttons.",
                phrase('Set {trials.answer} to "search".'),
            )

    def simulate(self, asked: Asked, label: int, rng: Random) -> dict[str, Any]:
        otherwise = "other" if asked.display and asked.display["other_button"] else "button"
        return {"label": label, "found_by": "prediction" if label in asked.shown else otherwise}
