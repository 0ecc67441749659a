"""The settings in study.json that the analysis needs. The defaults are the paper's."""

from typing import NamedTuple

from pydantic import BaseModel


class Outcome(NamedTuple):
    """What is averaged over answers. Its `scale` is "share", "mean" or "log"."""

    title: str
    column: str
    scale: str = "share"


ACCURACY, PATH, TIME = "accuracy", "path_length", "response_seconds"
BRIER, WEIGHT = "brier", "weight_of_advice"
# The outcomes on which conditions are compared, and which a plan can name.
OUTCOMES = {
    ACCURACY: Outcome("accuracy", "correct"),
    PATH: Outcome("path length", "path_length", "mean"),
    TIME: Outcome("response time", "log_seconds", "log"),
    BRIER: Outcome("Brier score", "brier", "mean"),
    WEIGHT: Outcome("weight of advice", "weight_of_advice", "mean"),
    "confidence": Outcome("confidence", "confidence", "mean"),
    "followed_right_advice": Outcome("following right advice", "followed_right_advice"),
    "followed_wrong_advice": Outcome("following wrong advice", "followed_wrong_advice"),
    "hit_rate": Outcome("hit rate", "hit_rate"),
    "false_alarm_rate": Outcome("false alarm rate", "false_alarm_rate"),
}
# What a condition's accuracy can be compared with on the same trials, and the column of each.
AI_ALONE, FIRST_ANSWER = "AI alone", "first answer"
SAME_TRIALS = {AI_ALONE: "ai_correct", FIRST_ANSWER: "first_correct"}


class _Stimuli(BaseModel):
    sampling: str = "strata"
    method: str = "raps"
    alpha: float = 0.05
    coverage_for: str = "all"
    match_top_k: int | None = None


class _Study(BaseModel):
    design: str = "between"
    currency: str = "$"
    base_pay: float = 4


class _Trials(BaseModel):
    count: int | None = None
    clean: dict[str, int] = {"all": 4}
    corrupted: dict[str, int] = {"all": 12}
    bonus_per_correct: float = 0.25
    most_willing_to_pay: float = 8
    exposure_ms: int | None = None
    time_limit_seconds: float | None = None
    feedback: bool = False
    answer: str = "search"
    minimum_seconds: float | None = None


class Phase(BaseModel):
    name: str
    count: int = 0
    advice: bool = True
    scored: bool = True
    feedback: bool | None = None
    bonus_per_correct: float | None = None


class Condition(BaseModel):
    name: str
    display: str = ""
    k: int | None = None
    method: str | None = None
    alpha: float | None = None
    random_alpha: bool = False
    coverage_for: str | None = None
    scores: bool = False
    order: str = "confidence"
    note: bool = False
    limit_answers: bool = False
    other_button: bool = False
    first_answer: bool = False
    rounds: int = 2
    max_labels: int = 3
    harm: float = 0.05
    complementarity: float = 0.1
    harm_rule: str = "in_current_set"
    complementarity_rule: str = "missing_at_end"
    step: float = 0.1
    log_scale: bool = True
    tuned_start: bool = True
    allow_empty: bool = False
    tell_accuracy: bool = False
    adviser: str | None = None
    adviser_name: str | None = None
    stated_accuracy: float | None = None
    explanations: list[str] = []
    reveal: str | None = None
    delay_seconds: float | None = None
    factors: dict[str, str] = {}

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
    questions: list[Question] = []


class Contrast(BaseModel):
    name: str
    hypothesis: str = ""
    outcome: str = "accuracy"
    condition: str
    reference: str = ""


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
    def trial_count(self) -> int:
        """The number of scored trials."""
        trials, in_phases = self.trials, sum(phase.count for phase in self.phases if phase.scored)
        in_strata = sum(trials.clean.values()) + sum(trials.corrupted.values())
        return in_phases or trials.count or in_strata

    @property
    def compared_count(self) -> int:
        """The number of trials on which conditions are compared."""
        return sum(p.count for p in self.phases if p.scored and p.advice) or self.trial_count

    def bonus_in(self, name: str) -> float:
        """Return what a correct answer earns in a phase."""
        own = next((phase.bonus_per_correct for phase in self.phases if phase.name == name), None)
        return self.trials.bonus_per_correct if own is None else own

    def condition(self, name: str) -> Condition:
        return next((c for c in self.conditions if c.name == name), Condition(name=name))
