"""Conditions: a display of advice with its parameters. To add one, add it to `DISPLAYS`."""

from typing import Annotated, ClassVar

from pydantic import BeforeValidator, SerializeAsAny

from labeling_study.labeling.design.displays.base import Condition
from labeling_study.labeling.design.displays.dialogue import DialogueDisplay
from labeling_study.labeling.design.displays.predictions import Given, Predictions, TopK
from labeling_study.labeling.design.displays.sets import PredictionSet
from labeling_study.studies.design.marks import ByKind

__all__ = ["Condition", "DialogueDisplay", "Given", "PredictionSet", "Predictions", "TopK"]


class MissingDisplay(Condition, frozen=True, extra="allow"):
    """A stored condition whose plug-in is not installed. Its answers can still be exported."""

    shows_labels: ClassVar[bool] = True


DISPLAYS: dict[str, type[Condition]] = {
    "none": Condition,
    "top_k": TopK,
    "set": PredictionSet,
    "given": Given,
    "dialogue": DialogueDisplay,
}
AnyCondition = Annotated[
    SerializeAsAny[Condition], BeforeValidator(ByKind("display", DISPLAYS, MissingDisplay))
]
