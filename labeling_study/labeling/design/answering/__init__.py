"""How a participant answers. To add a way, add it to `ANSWERS`."""

from labeling_study.labeling.design.answering.base import (
    AnswerError,
    AnswerKind,
    Asked,
    Judged,
    MissingAnswer,
)
from labeling_study.labeling.design.answering.buttons import MAX_BUTTONS, Buttons
from labeling_study.labeling.design.answering.search import Search

__all__ = ["MAX_BUTTONS", "AnswerError", "AnswerKind", "Asked", "Judged", "MissingAnswer"]

ANSWERS: dict[str, AnswerKind] = {"search": Search(), "buttons": Buttons()}
