"""The settings in study.json that the analysis needs. The defaults are the paper's."""

import re
from collections.abc import Sequence
from typing import NamedTuple

from pydantic import BaseModel


class Outcome(NamedTuple):
    """What is averaged: a `formula` of an answer's columns, for the answers that meet `where`.

    `scale` is one of the `SCALES` in estimation/means.py.
    """

    title: str
    formula: str
    scale: str = "share"
    where: str = ""
    meaning: str = ""

    @property
    def heading(self) -> str:
        return self.title[:1].upper() + self.title[1:]


ACCURACY = "accuracy"
FOLLOWED = "followed_right_advice", "followed_wrong_advice"
# The outcomes on which conditions are compared, and which a plan can name.
# fmt: off
OUTCOMES = {
    ACCURACY: Outcome("accuracy", "correct", meaning="the share of final answers that are right"),
    "path_length": Outcome("path length", "path_length", "amount",
        meaning="the number of edges in the label tree from the answer to the truth"),
    "response_seconds": Outcome("response time", "log_seconds", "log",
        meaning="the geometric mean of the seconds for a trial, with any first answer"),
    "brier": Outcome("Brier score", "brier", "score",
        meaning="half the sum of the squared errors of the final probabilities"),
    "weight_of_advice": Outcome("weight of advice", "weight_of_advice", "score",
        meaning="(after − before) / (advice − before) on the probability of the advised label, "
        "clipped to 0 to 1"),
    "confidence": Outcome("confidence", "confidence", "amount",
        meaning="the rating of the final answer"),
    "followed_right_advice": Outcome("following right advice", "chosen_from_display",
        where="display_had_truth == 1", meaning="how often advice with the truth is followed"),
    "followed_wrong_advice": Outcome("following wrong advice", "chosen_from_display",
        where="display_had_truth == 0", meaning="how often advice without the truth is followed"),
    "hit_rate": Outcome("hit rate", "accepted",
        where="accepted == correct", meaning="how often a right label is accepted"),
    "false_alarm_rate": Outcome("false alarm rate", "accepted",
        where="accepted != correct", meaning="how often a wrong label is accepted"),
}
# fmt: on
# What a condition's accuracy can be compared with on the same trials, and the column of each.
AI_ALONE, FIRST_ANSWER = "AI alone", "first answer"
SAME_TRIALS = {AI_ALONE: "ai_correct", FIRST_ANSWER: "first_correct"}
# What other tools' studies call the condition with which the others are compared.
_REFERENCE = r"(?i)(human|people)?[ _-]?(alone|only)|human|control|unaided|unassisted|none|no.?ai"


def default_reference(planned: str, unaided: Sequence[str], conditions: Sequence[str]) -> str:
    """Return the condition with which the others are compared: the plan's, or the unaided one."""
    planned = {name.lower(): name for name in conditions}.get(planned.lower(), "")
    named = [name for name in conditions if re.fullmatch(_REFERENCE, name)]
    return next(name for name in (planned, *unaided, *named, *conditions) if name in conditions)


def side_name(condition: str, phase: str) -> str:
    """Return what one side of a contrast is called."""
    return f"{condition} ({phase})" if phase else condition


class _Settings(BaseModel, extra="allow"):
    """Some settings, of which those that are only quoted in the methods need no declaration."""


class _Stimuli(_Settings):
    sampling: str = "strata"
    method: str = "raps"
    alpha: float = 0.05
    coverage_for: str = "all"


class _Study(BaseModel):
    design: str = "between"
    currency: str = "$"
    base_pay: float = 4


class _Trials(_Settings):
    count: int | None = None
    clean: dict[str, int] = {"all": 4}
    corrupted: dict[str, int] = {"all": 12}
    bonus_per_correct: float = 0.25
    most_willing_to_pay: float = 8
    answer: str = "search"
    confidence: bool = False


class Phase(_Settings):
    name: str
    count: int = 0
    advice: bool = True
    scored: bool = True
    bonus_per_correct: float | None = None


class Condition(_Settings):
    name: str
    display: str = ""
    k: int | None = None
    scores: bool = False
    order: str = "confidence"
    limit_answers: bool = False
    other_button: bool = False
    first_answer: bool = False
    explanations: list[str] = []
    reveal: str | None = None
    factors: dict[str, str] = {}

    @property
    def is_unaided(self) -> bool:
        return self.display == "none" and not self.explanations

    @property
    def has_first_answer(self) -> bool:
        return self.first_answer or self.display == "dialogue"

    @property
    def shows_scores(self) -> bool:
        """Whether people saw the scores. A table from another tool is taken to hold those seen."""
        return self.scores or not self.display


class Question(BaseModel):
    name: str
    kind: str
    text: str = ""
    points: int = 5
    reversed: bool = False
    options: list[str] = []


class Questionnaire(BaseModel):
    name: str
    when: str = "after"
    conditions: list[str] = []
    phases: list[str] = []
    questions: list[Question] = []

    def is_asked(self, condition: str, phases: Sequence[Phase]) -> bool:
        is_in_phase = not self.phases or any(phase.name in self.phases for phase in phases)
        conditions = map(str.lower, self.conditions or [condition])
        return is_in_phase and condition.lower() in conditions


class Contrast(BaseModel):
    name: str
    hypothesis: str = ""
    outcome: str = "accuracy"
    condition: str
    reference: str = ""
    phase: str = ""
    reference_phase: str = ""

    @property
    def phases(self) -> tuple[str, str]:
        """The phase of each side. It is empty for all those on which conditions are compared."""
        return self.phase, self.reference_phase or self.phase


class Title(BaseModel):
    name: str
    title: str = ""


class Analysis(BaseModel):
    reference: str = ""
    contrasts: list[Contrast] = []
    conditions: list[Title] = []
    is_registered: bool = True


class Design(BaseModel):
    stimuli: _Stimuli = _Stimuli()
    study: _Study = _Study()
    trials: _Trials = _Trials()
    conditions: list[Condition] = [
        Condition(name="baseline", display="none"),
        *(Condition(name=name) for name in ("top1", "top10", "raps")),
    ]
    questionnaires: list[Questionnaire] = []
    phases: list[Phase] = []
    analysis: Analysis = Analysis()

    @property
    def reference(self) -> str:
        """The condition with which a contrast compares if it names no other."""
        unaided = [condition.name for condition in self.conditions if condition.is_unaided]
        names = [condition.name for condition in self.conditions]
        return default_reference(self.analysis.reference, unaided, names)

    @property
    def trial_count(self) -> int:
        """The number of scored trials."""
        trials, in_phases = self.trials, sum(phase.count for phase in self.phases if phase.scored)
        in_strata = sum(trials.clean.values()) + sum(trials.corrupted.values())
        return in_phases or trials.count or in_strata

    @property
    def compared_count(self) -> int:
        """The number of trials on which conditions are compared."""
        return sum(phase.count for phase in self.compared_phases()) or self.trial_count

    def compared_phases(self, name: str = "") -> list[Phase]:
        """Return the scored phase of this name. With no name, return those with advice, or all."""
        scored = [p for p in self.phases if p.scored and name in ("", p.name)]
        return [phase for phase in scored if phase.advice] or scored

    def outcomes_in(self, name: str, phase: str = "") -> set[str]:
        """Return the outcomes that a condition measures, with its questionnaires' scores."""
        condition, answer = self.condition(name, phase), self.trials.answer
        is_measured = {
            "brier": answer == "probabilities",
            "weight_of_advice": answer == "probabilities" and condition.first_answer,
            "path_length": answer != "verify",
            "confidence": self.trials.confidence,
            **dict.fromkeys(["hit_rate", "false_alarm_rate"], answer == "verify"),
            **dict.fromkeys(FOLLOWED, condition.display != "none" and answer != "verify"),
        }
        return {outcome for outcome in OUTCOMES if is_measured.get(outcome, True)} | {
            questionnaire.name
            for questionnaire in self.questionnaires
            if any(question.kind == "scale" for question in questionnaire.questions)
            and questionnaire.is_asked(name, self.compared_phases(phase))
            and ((self.study.design == "between" and not phase) or questionnaire.when == "trial")
        }

    def bonus_in(self, name: str) -> float:
        """Return what a correct answer earns in a phase."""
        own = next((phase.bonus_per_correct for phase in self.phases if phase.name == name), None)
        return self.trials.bonus_per_correct if own is None else own

    def condition(self, name: str, phase: str = "") -> Condition:
        if any(own.name == phase and not own.advice for own in self.phases):
            return Condition(name=name, display="none")
        return next((c for c in self.conditions if c.name == name), Condition(name=name))
