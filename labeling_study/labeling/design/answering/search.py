"""Answering with a search field and a tree of labels."""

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
    from labeling_study.labeling.design.settings import StudyFile, TrialSettings


class Search(AnswerKind):
    lessons = ("dropdown", "keyword")
    prediction_lessons = ("bottom_up",)
    lists_every_label = False
    least_median_seconds = 3

    def smallest_window(self, trials: TrialSettings) -> tuple[int, int]:
        return trials.picture_width + 524, trials.picture_height + 105

    def minutes(self, trials: float, bundle: Bundle) -> float:
        return 4 + 1.25 * trials

    def question(self) -> Question:
        browse = _("Press Search, and look through the labels")
        return Question(
            text=_("What can you do if you can’t think of a label’s name?"),
            options=[_("Submit a description in my own words"), browse, _("Skip the [item]")],
            answer=browse,
        )

    def check(self, design: StudyFile, bundle: Bundle) -> None:
        for condition in design.conditions:
            if condition.has_other_button:
                raise StudyError(
                    phrase(
                        'The condition "{name}" has {other_button}, which needs buttons. Turn it '
                        'off, or set {trials.answer} to "buttons".',
                        name=condition.name,
                    ),
                    place="trials.answer",
                )

    def simulate(self, asked: Asked, label: int, rng: Random) -> dict[str, Any]:
        return {"label": label, "found_by": "bottom_up" if label in asked.shown else "dropdown"}
