"""The settings in study.json that the analysis needs. The defaults are the paper's."""

from pydantic import BaseModel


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


class Design(BaseModel):
    stimuli: _Stimuli = _Stimuli()
    study: _Study = _Study()
    trials: _Trials = _Trials()
    conditions: list[Condition] = [
        Condition(name="baseline", display="none"),
        *(Condition(name=name) for name in ("top1", "top10", "raps")),
    ]
    questionnaires: list[Questionnaire] = []

    @property
    def trial_count(self) -> int:
        trials = self.trials
        return trials.count or sum(trials.clean.values()) + sum(trials.corrupted.values())

    def condition(self, name: str) -> Condition:
        return next((c for c in self.conditions if c.name == name), Condition(name=name))
