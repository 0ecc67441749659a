"""The ways to answer, each with its check, score, columns and simulation. `ANSWERS` lists them."""

from __future__ import annotations

import json
import math
from collections import Counter
from collections.abc import Sequence
from decimal import Decimal
from random import Random
from typing import TYPE_CHECKING, Any, NamedTuple

from django.utils.functional import Promise
from django.utils.translation import gettext as _
from django.utils.translation import gettext_lazy
from rest_framework.exceptions import ValidationError

from labeling_study.errors import DesignError
from labeling_study.labeling.design.displays.base import Condition, Json, quiz
from labeling_study.studies.design.settings import Question
from labeling_study.studies.export.tables import Column, public
from stimuli_pipeline.bundle import Bundle
from user_errors import phrase

if TYPE_CHECKING:
    from labeling_study.labeling.design.settings import StudyFile, TrialSettings
    from labeling_study.labeling.models import Trial
    from labeling_study.labeling.results.responses import Response
    from labeling_study.labeling.trials.screen import Screen

# How far the rounding of six probabilities can take their sum from 1.
SUM_TOLERANCE = 1e-5
_USE_BUTTONS = 'Change that, or set {trials.answer} to "buttons".'


class AnswerError(ValidationError):
    """An answer that the page would not have sent."""


class Judged(NamedTuple):
    """An answer as it is saved. `score` is the share of `bonus_per_correct` that it is worth.

    A negative score takes from the bonus, which never falls below zero.
    """

    label: int | None
    correct: bool
    score: Decimal
    value: Any = None


class AnswerKind:
    """A way to answer. By default, an answer is one label.

    Under its name, templates/labeling/answers/ has its page and its help, and
    static/labeling/answers/ its control. The first practice teaches the `lessons`, and the first
    that shows labels teaches the `prediction_lessons`. The page has room for `max_labels`.
    A kind that `chooses_label` needs no `task` or `reward`: the sentences on what to do with an
    item, and on what earns the %(bonus)s.
    """

    lessons: tuple[str, ...] = ()
    prediction_lessons: tuple[str, ...] = ()
    lists_every_label = True
    chooses_label = True
    task: str | Promise = ""
    reward: str | Promise = ""
    max_labels = math.inf
    checks_offer_every_label = True
    least_median_seconds = 0.7

    def smallest_window(self, trials: TrialSettings) -> tuple[int, int]:
        """Return the width and height that the page's style sheet needs, in CSS pixels."""
        return 320, 270

    def minutes(self, trials: float, bundle: Bundle) -> float:
        """Estimate how long a study with this many trials takes."""
        return 2 + bundle.manifest.candidates[0].blocks[0].minutes * trials

    def has_room(self, bundle: Bundle) -> bool:
        """Tell whether the page has room for the labels of every item."""
        counts = (len(item.options) or len(bundle.tree) for item in bundle.manifest.candidates)
        return max(counts) <= self.max_labels

    def question(self) -> Question:
        """Return the built-in comprehension question on how to answer."""
        right, write = _("Choose one label, and submit it"), _("Write my own description")
        options = _("Choose every label that might fit"), right, write
        return quiz(_("How do you give an answer?"), options, right)

    def check(self, design: StudyFile, bundle: Bundle) -> None:
        """Raise `StudyError` if the study can't be answered in this way."""
        if not self.has_room(bundle):
            raise DesignError(
                '{trials.answer} is "{kind}", which takes up to {most} labels. An item has more.',
                phrase('Set {trials.answer} to "search".'),
                phrase("Or give each item its own few labels with {stimuli.options}.", page=""),
                kind=design.trials.answer,
                most=self.max_labels,
            )
        for row, condition in enumerate(design.conditions):
            if fault := self.fault_of(condition, bundle):
                problem = 'The condition "{name}" ' + fault
                raise DesignError(problem, name=condition.name, place=f"conditions.{row}")

    def fault_of(self, condition: Condition, bundle: Bundle) -> str:
        """Return why a condition can't be answered so, in words that follow its name, or ""."""
        return ""

    def judge(self, screen: Screen, label: int | None, value: Any) -> Judged:
        """Check and score what the page sent, or raise `AnswerError`. No timeout comes here."""
        if label is None or value is not None:
            raise AnswerError("An answer needs a label, unless its time limit has run out.")
        if screen.is_strict and label not in screen.shown:
            raise AnswerError("The answer must be one of the predictions.")
        correct = label == screen.trial.true_label
        return Judged(label, correct, Decimal(correct))

    def sameness(self, answers: Sequence[Judged]) -> float:
        """Return the share of a person's answers that repeat one answer, for `same_answer`."""
        labels = Counter(answer.label for answer in answers if answer.label is not None)
        return max(labels.values(), default=0) / len(answers)

    def columns(self) -> list[Column[Response]]:
        """Return what responses.csv gains, such as the parts of an answer's `value`."""
        return []

    def simulate(self, screen: Screen, label: int, rng: Random) -> Json:
        """Return the `label`, `found_by` and `value` of a simulated person who believes `label`."""
        return {"label": label, "found_by": "button"}


class Search(AnswerKind):
    """A search field and a tree of labels."""

    lessons, prediction_lessons = ("dropdown", "keyword"), ("bottom_up",)
    lists_every_label = False
    least_median_seconds = 3

    def smallest_window(self, trials: TrialSettings) -> tuple[int, int]:
        return trials.picture_width + 524, trials.picture_height + 105

    def minutes(self, trials: float, bundle: Bundle) -> float:
        return 4 + 1.25 * trials

    def question(self) -> Question:
        right = _("Press Search, and look through the labels")
        options = _("Submit a description in my own words"), right, _("Skip the [item]")
        return quiz(_("What can you do if you can’t think of a label’s name?"), options, right)

    def fault_of(self, condition: Condition, bundle: Bundle) -> str:
        fault = "has {other_button}, which needs buttons. " + _USE_BUTTONS
        return fault if condition.has_other_button else ""

    def simulate(self, screen: Screen, label: int, rng: Random) -> Json:
        return {"label": label, "found_by": "bottom_up" if label in screen.shown else "dropdown"}


class Buttons(AnswerKind):
    """A button for each label, and so at most one for each digit and letter of a keyboard."""

    max_labels = 36

    def simulate(self, screen: Screen, label: int, rng: Random) -> Json:
        otherwise = "other" if screen.display and screen.display["other_button"] else "button"
        return {"label": label, "found_by": "prediction" if label in screen.shown else otherwise}


class Verify(AnswerKind):
    """Accept or reject the adviser's one label. An answer's `value` is whether it was accepted."""

    chooses_label = checks_offer_every_label = False
    task = gettext_lazy("For each, say whether the label shown with it is right or wrong.")
    reward = gettext_lazy(
        "You earn a bonus of %(bonus)s each time that you accept a right label or reject a wrong "
        "one."
    )

    def question(self) -> Question:
        text = _("What should you do if you think that the label shown is wrong?")
        return quiz(text, (_("Accept it"), _("Reject it"), _("Skip the [item]")), _("Reject it"))

    def check(self, design: StudyFile, bundle: Bundle) -> None:
        if name := next((phase.name for phase in design.phases if not phase.advice), None):
            problem = 'The phase "{name}" has no advice, so it has no label to verify.'
            raise DesignError(problem, name=name, place="phases")
        super().check(design, bundle)

    def fault_of(self, condition: Condition, bundle: Bundle) -> str:
        needs = '. {trials.answer} is "verify", which needs exactly one label in view.'
        if condition.steps > 1:
            return "asks for an answer before its advice appears" + needs
        if condition.reveal == "request":
            return "shows its advice only on request" + needs
        # Only labels that are given can differ in their number from item to item.
        has_scores = bundle.manifest.adviser(condition.adviser).has_scores
        for item in bundle.manifest.candidates[: 1 if has_scores else None]:
            if not ((block := condition.show(bundle, item)) and block["labels"]):
                return f"has trials with no label{needs} Show the top 1, or one given label."
            if block["layout"] != "single":
                return f"can show several labels{needs} Show the top 1, or one given label."
            if block["limited"]:
                return "has {limit_answers}, which leaves nothing to reject. Turn it off."
        return ""

    def judge(self, screen: Screen, label: int | None, value: Any) -> Judged:
        if not screen.trial.stimulus:
            return super().judge(screen, label, value)
        if label is not None or not isinstance(value, bool) or len(screen.shown) != 1:
            raise AnswerError("An answer accepts or rejects the label shown, and names no label.")
        correct = value == (screen.shown == [screen.trial.true_label])
        return Judged(screen.shown[0] if value else None, correct, Decimal(correct), value)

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
        return [Column("accepted", meaning, lambda r: r.answer.value, is_public=True)]

    def simulate(self, screen: Screen, label: int, rng: Random) -> Json:
        given = super().simulate(screen, label, rng)
        return given | {"label": None, "value": label in screen.shown} if screen.shown else given


class Probabilities(AnswerKind):
    """Sliders, paid by the Brier score. An answer's `value` lists the probabilities by class."""

    chooses_label = False
    max_labels = 6
    task = gettext_lazy("For each, say how likely each label is to be the correct one.")
    reward = gettext_lazy(
        "Each answer earns a bonus of up to %(bonus)s. On average you earn most by giving the "
        "probabilities that you really believe."
    )

    def minutes(self, trials: float, bundle: Bundle) -> float:
        return super().minutes(trials, bundle) + 0.1 * trials

    def question(self) -> Question:
        text = _("You think that a label is right, but are not sure. What should you do?")
        right = _("Give it a probability that matches how sure I am")
        return quiz(text, (_("Give it all of the probability"), right, _("Skip the [item]")), right)

    def fault_of(self, condition: Condition, bundle: Bundle) -> str:
        needs = ", which needs one label as its answer. " + _USE_BUTTONS
        if condition.is_strict or condition.has_other_button:
            return "has {limit_answers}" + needs
        return "is a dialogue" + needs if condition.has_rounds else ""

    def judge(self, screen: Screen, label: int | None, value: Any) -> Judged:
        trial = screen.trial
        if label is not None or not _are_probabilities(value, trial):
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
        def listed(answer: Any) -> str | None:
            return json.dumps(answer.value) if answer and answer.value else None

        meaning = (
            "The final answer, as a JSON list by class. chosen_label is the likeliest, with a tie "
            "drawn from the seed. Empty if the time ran out."
        )
        columns: list[Column[Response]] = [
            Column("probabilities", meaning, lambda r: listed(r.answer)),
            Column("first_probabilities", "The same, before advice.", lambda r: listed(r.first)),
        ]
        return public(columns)

    def simulate(self, screen: Screen, label: int, rng: Random) -> Json:
        value, options = [0.0] * len(screen.trial.bundle.tree), screen.trial.options
        sure = rng.randint(100 // len(options) + 1, 100) / 100
        for option in options:
            value[option] = sure if option == label else round((1 - sure) / (len(options) - 1), 6)
        return {"label": None, "value": value, "found_by": "slider"}


def _are_probabilities(value: Any, trial: Trial) -> bool:
    if not (isinstance(value, list) and len(value) == len(trial.bundle.tree)):
        return False
    if not all(type(share) in (int, float) and 0 <= share <= 1 for share in value):
        return False
    are_on_offer = all(label in trial.options for label, share in enumerate(value) if share)
    return are_on_offer and math.isclose(sum(value), 1, abs_tol=SUM_TOLERANCE)


class MissingAnswer(AnswerKind):
    """A kind of answer whose plug-in is not installed. What it saved can still be exported."""

    def columns(self) -> list[Column[Response]]:
        def values(response: Response) -> str:
            return json.dumps([one.value for one in (response.first, response.answer) if one])

        return [
            Column("values", "What the plug-in saved with each answer, as a JSON list.", values),
            Column("score", "The share of the bonus that it was worth.", lambda r: r.answer.score),
        ]


ANSWERS: dict[str, AnswerKind] = {
    "search": Search(),
    "buttons": Buttons(),
    "verify": Verify(),
    "probabilities": Probabilities(),
}
