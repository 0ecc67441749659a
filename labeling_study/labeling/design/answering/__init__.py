"""How a participant answers. To add a way, add it to `ANSWERS`."""

from labeling_study.labeling.design.answering.base import (
    AnswerError,
    AnswerKind,
    Asked,
    Judged,
    MissingAnswer,
)
from labeling_study.labeling.design.answering.buttons import Buttons
from labeling_study.labeling.design.answering.probabilities import Probabilities
from labeling_study.labeling.design.answering.search import Search
from labeling_study.labeling.design.answering.verify import Verify

__all__ = ["AnswerError", "AnswerKind", "Asked", "Judged", "MissingAnswer"]

ANSWERS: dict[str, AnswerKind] = {
    "search": Search(),
    "buttons": Buttons(),
    "verify": Verify(),
    "probabilities": Probabilities(),
}
