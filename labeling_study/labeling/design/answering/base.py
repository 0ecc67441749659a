"""What every kind of answer shares. By default, an answer is one label."""

from __future__ import annotations

import json
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from decimal import Decimal
from random import Random
from typing import TYPE_CHECKING, Any, NamedTuple

from django.utils.translation import gettext as _
from rest_framework.exceptions import ValidationError

from labeling_study.studies.export.tables import Column

if TYPE_CHECKING:
    from labeling_study.labeling.design.settings import StudyFile, TrialSettings
    from labeling_study.labeling.models import Trial
    from labeling_study.labeling.results.responses import Response
    from labeling_study.studies.design.settings import Question
    from stimuli_pipeline.bundle import Bundle


class AnswerError(ValidationError):
    """An answer that the page would not have sent."""


@dataclass(frozen=True)
class Asked:
    """What an answer responds to. `display` is the block with the adviser's labels, if in view."""

    trial: Trial
    display: dict[str, Any] | None

    @property
    def shown(self) -> list[int]:
        return self.display["labels"] if self.display else []

    @property
    def classes(self) -> int:
        return len(self.trial.participant.study.materials.bundle.tree)

    @property
    def options(self) -> Sequence[int]:
        """The labels to choose from. They are in the classes' order, which tells no truth."""
        trial, every = self.trial, range(self.classes)
        if trial.stimulus:
            return sorted(trial.stimulus.options) or every
        materials = trial.participant.study.materials
        if materials.design.answer_kind.offers_every_label(materials.bundle):
            return every
        rng = trial.participant.rng_for("options", trial.position)
        return sorted({trial.true_label, *rng.sample(every, min(4, self.classes))})


class Judged(NamedTuple):
    """An answer as it is saved. `score` is the share of `bonus_per_correct` that it is worth.

    A negative score takes from the bonus, which never falls below zero.
    """

    label: int | None
    correct: bool
    score: Decimal
    value: Any = None


class AnswerKind:
    """A way to answer.

    Under its name, templates/labeling/answers/ has its page and its help, and
    static/labeling/answers/ its control. The first practice has the participant do the `lessons`,
    and the first that shows labels the `prediction_lessons`. Its page has room for `max_labels` at
    once. Unless it `chooses_label`, pages use its `task` and `reward` for their words on labels.
    """

    lessons: tuple[str, ...] = ()
    prediction_lessons: tuple[str, ...] = ()
    lists_every_label = True
    chooses_label = True
    max_labels: int | None = None
    least_median_seconds: float = 0.7

    def smallest_window(self, trials: TrialSettings) -> tuple[int, int]:
        """Return the width and height that the page's style sheet needs, in CSS pixels."""
        return 320, 270

    def minutes(self, trials: float, bundle: Bundle) -> float:
        """Estimate how long a study with this many trials takes."""
        return 2 + bundle.manifest.candidates[0].blocks[0].minutes * trials

    def has_room(self, bundle: Bundle) -> bool:
        """Tell whether the page has room for the labels of every item."""
        counts = (len(item.options) or len(bundle.tree) for item in bundle.manifest.candidates)
        return not self.max_labels or max(counts) <= self.max_labels

    def offers_every_label(self, bundle: Bundle) -> bool:
        """Tell whether an attention check, which has no options of its own, offers all labels."""
        return len(bundle.tree) <= (self.max_labels or len(bundle.tree))

    def task(self, bundle: Bundle) -> str:
        """Return the sentence on what to do with an item, unless that is to choose any label."""
        among_options = _("For each, choose the best of the labels that it offers.")
        return among_options if bundle.manifest.settings.options else ""

    def reward(self, bonus: str) -> str:
        """Return the sentence on what earns this bonus, unless that is a correct label."""
        return ""

    def question(self) -> Question:
        """Return the built-in comprehension question on how to answer."""
        raise NotImplementedError

    def check(self, design: StudyFile, bundle: Bundle) -> None:
        """Raise `StudyError` if the study can't be answered in this way."""

    def judge(self, asked: Asked, label: int | None, value: Any) -> Judged:
        """Check and score what the page sent, or raise `AnswerError`. No timeout comes here."""
        if label is None or value is not None:
            raise AnswerError("An answer needs a label, unless its time limit has run out.")
        if asked.shown and asked.trial.condition_settings.is_strict and label not in asked.shown:
            raise AnswerError("The answer must be one of the predictions.")
        correct = label == asked.trial.true_label
        return Judged(label, correct, Decimal(correct))

    def sameness(self, answers: Sequence[Judged]) -> float:
        """Return the share of a person's answers that repeat one answer, for `same_answer`."""
        labels = Counter(answer.label for answer in answers if answer.label is not None)
        return max(labels.values(), default=0) / len(answers)

    def columns(self) -> list[Column[Response]]:
        """Return what responses.csv gains, such as the parts of an answer's `value`."""
        return []

    def simulate(self, asked: Asked, label: int, rng: Random) -> dict[str, Any]:
        """Return the `label`, `found_by` and `value` of a simulated person who believes `label`."""
        return {"label": label, "found_by": "button"}


class MissingAnswer(AnswerKind):
    """A kind of answer whose plug-in is not installed. What it saved can still be exported."""

    def columns(self) -> list[Column[Response]]:
        def values(response: Response) -> str:
            return json.dumps([one.value for one in (response.first, response.answer) if one])

        return [
            Column("values", "What the plug-in saved with each answer, as a JSON list.", values),
            Column("score", "The share of the bonus that it was worth.", lambda r: r.answer.score),
        ]
