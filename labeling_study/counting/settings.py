"""A counting study's study.toml. Its defaults are the paper's (6.2 and C), but for the arms."""

from decimal import Decimal
from functools import lru_cache
from typing import Annotated, Any, Literal, Self

from django.utils.translation import gettext_noop
from pydantic import Field, model_validator

from labeling_study.dialogues.settings import (
    AllowEmpty,
    Complementarity,
    Harm,
    LogScale,
    Step,
    TunedStart,
)
from labeling_study.studies.design import settings as shared
from labeling_study.studies.design.settings import (
    AnyCase,
    InOlderStudies,
    Money,
    RecruitingSettings,
    Section,
)
from labeling_study.studies.models import Study
from labeling_study.studies.questionnaires.settings import (
    EXAMPLE,
    MAX_QUESTIONNAIRES,
    Questionnaire,
    check_questionnaires,
)
from multi_round import Policy
from multi_round.shapes.scenes import COUNTS, SIGHTS, VISION_NOISE
from user_errors import SettingError, phrase

TASK = "counting"
MINUTES_PER_TRIAL = 0.65


class StudySettings(shared.StudySettings, frozen=True):
    """What participants are told and paid, and how they are assigned."""

    title: shared.Title = gettext_noop("Shape counting study")
    design: Annotated[Literal["between"], AnyCase] = Field(
        "between", description="Each participant has one condition."
    )
    base_pay: shared.BasePay = Decimal("3.00")
    comprehension: shared.Comprehension = False
    target_size: shared.TargetSize = 50


class TrialSettings(Section, frozen=True):
    """What each participant counts, and how."""

    count: int = Field(
        20, ge=1, le=200, description="Trials per person, spread over 3 buckets × 3 difficulties."
    )
    practice: int = Field(1, ge=0, le=10, description="Practice trials, which update no threshold.")
    first_look_ms: int = Field(1000, ge=50, le=60_000, description="How long the picture is shown.")
    second_look_ms: int = Field(
        500, ge=50, le=60_000, description="How long it is shown in round 2."
    )
    bonus_per_correct: Money = Field(
        Decimal("0.00"), description="Paid for each final range that holds the true count."
    )
    step: Step = 0.1
    log_scale: LogScale = True
    tuned_start: TunedStart = True
    allow_empty: AllowEmpty = False
    one_at_a_time: bool = Field(
        False, description="As in the paper, let one person do the trials while the others wait."
    )


class AiSettings(Section, frozen=True):
    """The AI, which gets only a noisy copy of each picture."""

    model: str = Field(
        "",
        max_length=200,
        description="A vision model on the OpenAI-compatible server at LABELING_STUDY_AI_URL. "
        "Without one, the built-in pixel counter plays the AI.",
    )
    counter: Annotated[Literal["part", "whole"], AnyCase, InOlderStudies("whole")] = Field(
        "part",
        description='The built-in counter sees "part" of the picture and estimates the rest, about '
        'as well as a person. With the "whole", it is nearly exact with one kind of shape only.',
    )
    noise: float = Field(
        0,
        ge=0,
        lt=1,
        description=f"The share of pixels set to black or white. 0 stands for {VISION_NOISE} with "
        f"a vision model, and with the counter for {SIGHTS['part'].noise} (part) or "
        f"{SIGHTS['whole'].noise} (whole).",
    )
    timeout_seconds: float = Field(
        20,
        ge=0.1,
        le=120,
        description="For each of a model's two tries at a reply. A busy server is waited for up to "
        "twice as long.",
    )
    max_tokens: Annotated[int, InOlderStudies(4000)] = Field(
        0,
        ge=0,
        le=10**6,
        description="The most tokens in a reply, with its thinking. 0 leaves it to the server.",
    )
    reasoning_effort: Annotated[str, AnyCase] = Field(
        "",
        max_length=20,
        description='How long a reasoning model thinks, in its server\'s words, such as "none" or '
        '"low". Empty leaves it to the server.',
    )

    @property
    def noise_share(self) -> float:
        return self.noise or (VISION_NOISE if self.model else SIGHTS[self.counter].noise)


class QualitySettings(Section, frozen=True):
    """The quality rules of the paper's appendix C.3. Only finishers are analysed."""

    most_same_guess: float = Field(
        0.8, ge=0, le=1, description="One range in a larger share of trials is flagged same_guess."
    )
    least_response_ms: int = Field(
        500, ge=0, description="A trial with a faster guess is left out of the analysis."
    )
    exclude: list[Annotated[Literal["same_guess", "too_fast", "lost_look"], AnyCase]] = Field(
        [],
        description="Flags that exclude the whole participant, from: same_guess, too_fast, "
        "lost_look. They never change anyone's pay.",
    )


class Condition(Section, frozen=True):
    name: str = Field(
        pattern=r"^[A-Za-z][A-Za-z0-9_]{0,29}$", description="The condition's name in exports."
    )
    harm: Harm
    complementarity: Complementarity


def _arms(strict: float, lenient: float) -> list[Condition]:
    """Return the paper's three arms, with these two targets for complementarity."""
    return [
        Condition(name="A", harm=0.05, complementarity=strict),
        Condition(name="B", harm=0.3, complementarity=strict),
        Condition(name="C", harm=0.05, complementarity=lenient),
    ]


ARMS, PAPER_ARMS = _arms(0.1, 0.2), _arms(0.5, 0.7)


class CountingFile(Section, frozen=True):
    preset: Annotated[Literal["default", "replication"], AnyCase] = Field(
        "default",
        description=phrase(
            '"replication" has the paper\'s arms, and turns {trials.log_scale} off. People '
            "meet its δ with little help, so the AI adds few counts."
        ),
    )
    study: StudySettings = StudySettings()
    recruiting: RecruitingSettings = RecruitingSettings()
    trials: TrialSettings = TrialSettings()
    ai: AiSettings = AiSettings()
    quality: QualitySettings = QualitySettings()
    conditions: list[Condition] = Field(
        ARMS,
        min_length=1,
        max_length=16,
        description="Each is an arm, with one stream of thresholds.",
    )
    questionnaires: list[Questionnaire] = Field(
        [],
        max_length=MAX_QUESTIONNAIRES,
        examples=[EXAMPLE],
        description="Each is a page of questions, before or after the trials.",
    )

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
        if self.preset == "replication" and (
            self.trials.log_scale or self.conditions != PAPER_ARMS
        ):
            raise SettingError(
                phrase(
                    "the conditions and {trials.log_scale} are fixed by the replication preset. To "
                    'change them, set {preset} to "default"'
                )
            )
        if len({condition.name.lower() for condition in self.conditions}) < len(self.conditions):
            raise ValueError("two conditions have the same name")
        check_questionnaires(self.questionnaires, [condition.name for condition in self.conditions])
        return self

    def policy(self, name: str) -> Policy:
        (condition,) = (condition for condition in self.conditions if condition.name == name)
        targets, trials = (condition.harm, condition.complementarity), self.trials
        return Policy(
            COUNTS,
            *targets,
            trials.step,
            allow_empty=trials.allow_empty,
            log_scale=trials.log_scale,
        )


def design_of(study: Study) -> CountingFile:
    return _design(study.revision, study)


@lru_cache(maxsize=32)
def _design(revision: str, study: Study) -> CountingFile:
    return CountingFile.from_stored(study.settings)
