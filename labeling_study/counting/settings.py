"""A counting study's study.toml. Its defaults are the paper's (6.2 and C), but for the arms."""

from decimal import Decimal
from functools import lru_cache
from typing import Annotated, Any, Literal, Self

from django.utils.translation import gettext_noop
from pydantic import Field, model_validator

from labeling_study.dialogues import settings as calibrator
from labeling_study.errors import DesignError
from labeling_study.studies.design import settings as shared
from labeling_study.studies.design.marks import Options
from labeling_study.studies.design.settings import AnyCase, InOlderStudies, Section
from labeling_study.studies.models import Study
from labeling_study.studies.questionnaires import settings as asking
from multi_round.shapes.scenes import SIGHTS, VISION_NOISE

TASK = "counting"
MINUTES_PER_TRIAL = 0.65
Flag = Annotated[Literal["same_guess", "too_fast", "lost_look"], AnyCase]
_SIGHTS = Options({"part": "Part of the picture", "whole": "The whole picture"})
_FLAGS = Options({"same_guess": "Same guess", "too_fast": "Too fast", "lost_look": "A lost look"})
_NOISE = (
    f"The share of pixels set to black or white. 0 stands for {VISION_NOISE} with a vision model, "
    f"and with the counter for {SIGHTS['part'].noise} (part) or {SIGHTS['whole'].noise} (whole)."
)
_PRESETS = Options({"default": "Ours", "replication": "The paper's"})


class StudySettings(shared.StudySettings, frozen=True):
    """What participants are told and paid, and how they are assigned."""

    title: shared.Title = gettext_noop("Shape counting study")
    design: Annotated[Literal["between"], AnyCase] = Field(
        "between", title="Who gets which condition"
    )
    base_pay: shared.BasePay = Decimal("3.00")
    comprehension: shared.Comprehension = False
    target_size: shared.TargetSize = 50


class TrialSettings(Section, frozen=True):
    """What each participant counts, and how."""

    count: int = Field(20, ge=1, le=200, title="Trials per participant")
    """They are spread over 3 numbers of kinds of shape and 3 difficulties."""
    practice: int = Field(1, ge=0, le=10, title="Practice trials")
    first_look_ms: int = Field(1000, ge=50, le=60_000, title="First look (milliseconds)")
    second_look_ms: int = Field(500, ge=50, le=60_000, title="Second look (milliseconds)")
    bonus_per_correct: shared.Money = Field(Decimal("0.00"), title="Bonus for each correct answer")
    """An answer is correct if the final range holds the true count."""
    step: calibrator.Step = 0.1
    log_scale: calibrator.LogScale = True
    tuned_start: calibrator.TunedStart = True
    allow_empty: calibrator.AllowEmpty = False
    one_at_a_time: bool = Field(False, title="One participant at a time")
    """As in the paper, one person does the trials while the others wait."""


class AiSettings(Section, frozen=True):
    """The AI, which gets only a noisy copy of each picture."""

    model: str = Field("", max_length=200, title="Vision model")
    """A model on the OpenAI-compatible server at LABELING_STUDY_AI_URL. Without one, the built-in
    pixel counter plays the AI."""
    counter: Annotated[Literal["part", "whole"], AnyCase, _SIGHTS, InOlderStudies("whole")] = Field(
        "part", title="What the built-in counter sees"
    )
    """From a part it estimates the rest, about as well as a person. With the whole picture, it is
    nearly exact, but only where there is one kind of shape."""
    noise: float = Field(0, ge=0, lt=1, title="Noise in the AI's picture", description=_NOISE)
    timeout_seconds: float = Field(20, ge=0.1, le=120, title="Time for a reply (seconds)")
    """A model gets two tries. A busy server is waited for up to twice as long."""
    max_tokens: Annotated[int, InOlderStudies(4000)] = Field(
        0, ge=0, le=10**6, title="Longest reply (tokens)"
    )
    """That includes the model's thinking. 0 leaves it to the server."""
    reasoning_effort: Annotated[str, AnyCase] = Field("", max_length=20, title="Reasoning effort")
    """In the server's words, such as "none" or "low". Empty leaves it to the server."""

    @property
    def noise_share(self) -> float:
        return self.noise or (VISION_NOISE if self.model else SIGHTS[self.counter].noise)


class QualitySettings(Section, frozen=True):
    """The quality rules of the paper's appendix C.3. Only finishers are analysed."""

    most_same_guess: float = Field(0.8, ge=0, le=1, title="Same guess: in a share of trials over")
    least_response_ms: int = Field(500, ge=0, title="Too fast: a guess under (milliseconds)")
    """A trial with such a guess is left out of the analysis."""
    exclude: Annotated[list[Flag], _FLAGS] = Field([], title="Leave people out of the analysis for")
    """These rules are part of the protocol. They never change anyone's pay."""


class Condition(Section, frozen=True):
    name: shared.ConditionName
    harm: calibrator.Harm
    complementarity: calibrator.Complementarity


def _arms(strict: float, lenient: float) -> list[Condition]:
    """Return the paper's three arms, with these two targets for complementarity."""
    return [
        Condition(name="A", harm=0.05, complementarity=strict),
        Condition(name="B", harm=0.3, complementarity=strict),
        Condition(name="C", harm=0.05, complementarity=lenient),
    ]


ARMS, PAPER_ARMS = _arms(0.1, 0.2), _arms(0.5, 0.7)


class CountingFile(Section, frozen=True):
    preset: Annotated[Literal["default", "replication"], AnyCase, _PRESETS] = Field(
        "default", title="Preset of defaults"
    )
    """The paper's fixes its own conditions, and its score of 1 − p. People meet its targets with
    little help, so the AI adds few counts."""
    study: StudySettings = StudySettings()
    recruiting: shared.RecruitingSettings = shared.RecruitingSettings()
    trials: TrialSettings = TrialSettings()
    ai: AiSettings = AiSettings()
    quality: QualitySettings = QualitySettings()
    conditions: list[Condition] = Field(ARMS, min_length=1, max_length=16, title="Conditions")
    """Each participant gets one. Each has its own stream of thresholds."""
    questionnaires: list[asking.Questionnaire] = Field(
        [], max_length=asking.MAX_QUESTIONNAIRES, examples=[asking.EXAMPLE], title="Questionnaires"
    )
    """Each is a page of questions, before or after the trials."""

    @model_validator(mode="before")
    @classmethod
    def _apply_preset(cls, values: Any) -> Any:
        if str(values.get("preset")).strip().lower() != "replication":
            return values
        if values.get("conditions") in (None, [arm.model_dump() for arm in ARMS]):
            values = values | {"conditions": PAPER_ARMS}
        if isinstance(trials := values.get("trials", {}), dict):
            values = values | {"trials": {"log_scale": False} | trials}
        return values

    @model_validator(mode="after")
    def _parts_fit(self) -> Self:
        is_changed = self.trials.log_scale or self.conditions != PAPER_ARMS
        if self.preset == "replication" and is_changed:
            raise DesignError(
                "the conditions and {trials.log_scale} are fixed by the replication preset. To "
                'change them, set {preset} to "default"'
            )
        asking.refuse_repeats("conditions", names := [c.name for c in self.conditions])
        asking.check_questionnaires(self.questionnaires, names)
        return self


def design_of(study: Study) -> CountingFile:
    return _design(study.revision, study)


@lru_cache(maxsize=32)
def _design(revision: str, study: Study) -> CountingFile:
    return CountingFile.from_stored(study.settings)
