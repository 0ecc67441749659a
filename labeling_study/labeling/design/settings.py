"""Every setting of a labeling study: the whole of study.toml."""

from decimal import Decimal
from functools import cached_property
from pathlib import Path
from typing import Annotated, Any, Literal, Self, get_args

from django.utils.translation import gettext_noop
from pydantic import AfterValidator, Field, model_validator

from labeling_study.labeling.design.analysis import AnalysisSettings
from labeling_study.labeling.design.answering import ANSWERS, AnswerKind, MissingAnswer
from labeling_study.labeling.design.displays import (
    DISPLAYS,
    AnyCondition,
    Condition,
    PredictionSet,
    TopK,
)
from labeling_study.labeling.design.phases import MAIN, PRACTICE, Phase
from labeling_study.labeling.design.survey import (
    PAPER_SURVEY,
    Questionnaire,
    check_columns,
    check_trial_questions,
)
from labeling_study.studies.design import settings as shared
from labeling_study.studies.design.marks import InFile, KindName
from labeling_study.studies.design.settings import (
    AnyCase,
    Money,
    RecruitingSettings,
    Section,
)
from labeling_study.studies.design.settings_file import read_settings
from labeling_study.studies.questionnaires.settings import (
    MAX_QUESTIONNAIRES,
    check_questionnaires,
    refuse_repeats,
)
from stimuli_pipeline.bundle import CellCounts
from stimuli_pipeline.settings import StimuliSettings, counts_setting
from user_errors import SettingError, named, phrase

TASK = "labeling"
PRESETS: dict[str, dict[str, dict[str, Any]]] = {
    "default": {},
    "replication": {"study": {"comprehension": False}, "trials": {"search": "plain"}},
}
PAPER_CONDITIONS = [
    Condition(name="baseline", display="none"),
    TopK(name="top1", display="top_k", k=1),
    TopK(name="top10", display="top_k", k=10),
    PredictionSet(name="raps", display="set"),
]


class StudySettings(shared.StudySettings, frozen=True):
    """What participants are told and paid, and how they are assigned."""

    title: shared.Title = gettext_noop("Image labeling study")
    base_pay: shared.BasePay = Decimal("4.00")
    comprehension: shared.Comprehension = True
    target_size: shared.TargetSize = 600


class TrialSettings(Section, frozen=True):
    """What each participant labels, and how."""

    count: int | None = Field(
        None,
        ge=1,
        le=2000,
        examples=[30],
        description="Trials for each participant, balanced over the factors. Without it there are "
        "16, or as many as there are stimuli. With strata, clean and corrupted set the number. "
        "With phases, leave it out.",
    )
    clean: CellCounts = counts_setting(1, "With strata: clean stimuli from each cell.")
    corrupted: CellCounts = counts_setting(
        3, "With strata: corrupted stimuli from each cell, of different corruptions if possible."
    )
    practice: int = Field(
        1,
        ge=0,
        le=50,
        description="Practice trials before each block. Their items are set aside, so that "
        "none is a stimulus.",
    )
    answer: Annotated[str, AnyCase, AfterValidator(KindName(ANSWERS))] = Field(
        "search",
        description='"search" has a search field and a tree. "buttons" has a button for each '
        'class, and fits a phone. "verify" accepts or rejects the one label shown. '
        '"probabilities" has sliders for up to 6 labels, and pays by the Brier score.',
    )
    exposure_ms: int | None = Field(
        None,
        ge=10,
        le=600_000,
        examples=[500],
        description="Show each item once, for this long, and then hide it.",
    )
    time_limit_seconds: float | None = Field(
        None,
        ge=0.5,
        le=3600,
        examples=[20],
        description="The time for each answer. A trial with no answer by then counts as wrong.",
    )
    minimum_seconds: float | None = Field(
        None, gt=0, le=600, examples=[5], description="No answer can be submitted sooner."
    )
    feedback: bool = Field(False, description="Show the right answer after each trial.")
    bonus_per_correct: Money = Field(Decimal("0.25"), description="Paid for each correct label.")
    told_accuracy: Annotated[
        Literal["trials", "held_out"], AnyCase, shared.InOlderStudies("held_out")
    ] = Field(
        "trials",
        description='The accuracy that people are told is that on the "trials" as they are dealt, '
        'or on all "held_out" items. With strata it is always the second, as in the paper.',
    )
    most_willing_to_pay: Money = Field(
        Decimal("8.00"), description="The top of the willingness-to-pay scale."
    )
    earnings: Annotated[Literal["running", "end"], AnyCase] = Field(
        "running",
        description='"running" shows earnings on every trial, which tells whether the last answer '
        'was right. "end" holds them to the last page.',
    )
    search: Annotated[Literal["ranked", "plain"], AnyCase] = Field(
        "ranked",
        description='"ranked" knows synonyms, categories and definitions, and forgives typos. '
        '"plain" matches a part of a name, as the paper did; the replication preset chooses it.',
    )
    confidence: bool = Field(
        False, description="Ask how sure they are of each answer, from 1 to 5."
    )
    attention_checks: int = Field(
        0, ge=0, le=10, description="Unpaid extra screens that ask for a named label."
    )
    picture_width: int = Field(
        500, ge=400, le=1024, description="Wider pictures are shrunk to this many CSS pixels."
    )
    picture_height: int = Field(
        375, ge=200, le=1024, description="Taller pictures are shrunk to this many CSS pixels."
    )
    enlarge_small_pictures: Annotated[bool, shared.InOlderStudies(False)] = Field(
        True, description="Enlarge small pictures by a whole factor, with their pixels kept sharp."
    )


Flag = Literal["too_fast", "same_answer", "away", "outside_help", "attention", "comprehension"]


class QualitySettings(Section, frozen=True):
    """When a participant is flagged, and which flags exclude them from the analysis."""

    least_median_seconds: float = Field(
        3,
        ge=0,
        description="A faster median is flagged too_fast. With buttons it is 0.7 by default.",
    )
    most_same_answer: float = Field(
        0.8,
        ge=0,
        le=1,
        description="One label, or a tie, in a larger share of answers is same_answer. With "
        "verify it is one call, leaving out the answers in which it was rightly made.",
    )
    most_away: float = Field(
        0.25, ge=0, le=1, description="A larger share of time outside the window is away."
    )
    most_comprehension_attempts: int = Field(
        3, ge=1, description="More tries at the questions are flagged comprehension."
    )
    exclude: list[Annotated[Flag, AnyCase]] = Field(
        [],
        description=f"The protocol's exclusion rules, from: {', '.join(get_args(Flag))}. They "
        "never change anyone's pay.",
    )


_FIXED = '{setting} is fixed by the {chosen} preset. To change it, set {preset} to "default"'
_UNEQUAL = "{count} trials can't be shared equally among {n} conditions. "
_CHANGE_COUNT = "Change {trials.count}, or with strata {trials.clean} and {trials.corrupted}"
_CHANGE_PHASE = 'Change the count of the phase "{name}"'
_CONDITION_TABLES = InFile(f"Write one table for each. The displays are: {', '.join(DISPLAYS)}.")
_QUESTIONNAIRE_TABLES = InFile(
    "Write one table for each. Yours replace the paper's survey. For none, write "
    "questionnaires = [] at the top of the file."
)


class StudyFile(Section, frozen=True):
    preset: Annotated[Literal["default", "replication"], AnyCase] = Field(
        "default",
        description=phrase(
            '"replication" changes two defaults to the paper\'s: {trials.search} is "plain", '
            "and {study.comprehension} is off."
        ),
    )
    stimuli: StimuliSettings = StimuliSettings()
    study: StudySettings = StudySettings()
    recruiting: RecruitingSettings = RecruitingSettings()
    trials: TrialSettings = TrialSettings()
    quality: QualitySettings = QualitySettings()
    conditions: Annotated[list[AnyCondition], _CONDITION_TABLES] = Field(
        PAPER_CONDITIONS,
        min_length=1,
        max_length=16,
        description="Each is a display of predictions, with its parameters.",
    )
    phases: list[Phase] = Field(
        [],
        max_length=20,
        examples=[{"name": "training", "count": 10, "feedback": True, "scored": False}],
        description="Runs of trials, in order, each with its own items, advice, feedback and pay. "
        "Without any, all trials form one phase.",
    )
    questionnaires: Annotated[list[Questionnaire], _QUESTIONNAIRE_TABLES] = Field(
        [PAPER_SURVEY],
        max_length=MAX_QUESTIONNAIRES,
        description="Each is a page of questions, or is asked after each trial.",
    )
    analysis: AnalysisSettings = AnalysisSettings()

    @model_validator(mode="before")
    @classmethod
    def _apply_preset(cls, values: Any) -> Any:
        preset = str(values.get("preset", "default")).strip().lower()
        values = dict(values)
        for section, settings in PRESETS.get(preset, {}).items():
            if isinstance(given := values.get(section, {}), dict):
                for name in settings.keys() & given.keys():
                    if given[name] != settings[name]:
                        setting = named(f"{section}.{name}")
                        raise SettingError(phrase(_FIXED, setting=setting, chosen=preset))
                values[section] = given | settings
        return values

    @model_validator(mode="after")
    def _parts_fit(self) -> Self:
        names = [condition.name for condition in self.conditions]
        if len(set(names)) < len(names):
            raise ValueError(f'two conditions are named "{max(names, key=names.count)}"')
        refuse_repeats("phases", phases := [phase.name for phase in self.phases])
        check_questionnaires(self.questionnaires, names, ["trial", *phases])
        check_trial_questions(self.questionnaires, phases)
        check_columns(self.questionnaires)
        self.analysis.check(self.model_dump(exclude={"stimuli"}, mode="json"))
        if phases and self.trials.count:
            raise SettingError(phrase("{trials.count} must be left out, as each phase has its own"))
        if not any(phase.scored for phase in self.all_phases):
            raise SettingError(phrase("none of the {phases} is scored. Score at least one"))
        if not self.trial_count:
            raise SettingError(
                phrase("{trials.clean} and {trials.corrupted} ask for no trial at all")
            )
        if phases or self.trials.count or self.stimuli.sampling == "strata":
            for row, phase in enumerate(self.all_phases):
                if phase.count % self.conditions_each:
                    problem = _UNEQUAL + (_CHANGE_PHASE if phases else _CHANGE_COUNT)
                    values = {"count": phase.count, "n": len(names), "name": phase.name}
                    place = f"phases.{row}.count" if phases else ""
                    raise SettingError(phrase(problem, None, **values), place=place)
        return self

    @cached_property
    def _phases(self) -> dict[str, Phase]:
        trials = self.trials
        count = trials.count or trials.clean.total() + trials.corrupted.total()
        listed = self.phases or [Phase.model_construct(name=MAIN, count=count)]
        practice = Phase.model_construct(
            name=PRACTICE, count=trials.practice, scored=False, advice=any(p.advice for p in listed)
        )
        filled = {}
        for phase in (practice, *listed):
            bonus = trials.bonus_per_correct if phase.scored else Decimal(0)
            defaults = {"feedback": trials.feedback, "bonus_per_correct": bonus}
            missing = {key: value for key, value in defaults.items() if dict(phase)[key] is None}
            filled[phase.name] = phase.model_copy(update=missing)
        return filled

    def phase(self, name: str) -> Phase:
        """Return a phase or the practice, with what it leaves out taken from `[trials]`."""
        return self._phases[name]

    @property
    def all_phases(self) -> list[Phase]:
        """The phases after the practice, of which there is at least one, as `phase` has them."""
        return [*self._phases.values()][1:]

    @property
    def trial_count(self) -> int:
        """The number of trials for each participant, without practice and attention checks."""
        return sum(phase.count for phase in self.all_phases)

    @property
    def conditions_each(self) -> int:
        """How many conditions share a participant's trials."""
        return 1 if self.study.design == "between" else len(self.conditions)

    def blocks(self, conditions: list[str]) -> list[list[str]]:
        """Return the conditions of each of a participant's blocks, which each run all phases."""
        return [conditions] if self.study.design == "interleaved" else [[c] for c in conditions]

    def run(self, block: int, phase: str) -> int:
        """Return the number of the page on which a block runs a phase, from 1."""
        return (block - 1) * (len(self._phases) - 1) + [*self._phases].index(phase)

    @property
    def bonuses(self) -> set[Decimal]:
        """What a correct answer earns in each of the scored phases."""
        return {phase.bonus_per_correct or Decimal(0) for phase in self.all_phases if phase.scored}

    @property
    def told_trials(self) -> TrialSettings:
        """`[trials]` with the bonus and the feedback that hold in all phases, or else none."""
        bonus = max(self.bonuses) if len(self.bonuses) == 1 else Decimal(0)
        feedback = all(phase.feedback for phase in self.all_phases)
        return self.trials.model_copy(update={"bonus_per_correct": bonus, "feedback": feedback})

    @property
    def answer_kind(self) -> AnswerKind:
        return ANSWERS.get(self.trials.answer) or MissingAnswer()

    def condition(
        self, name: str, alpha: float | None = None, phase: Phase | None = None
    ) -> Condition:
        """Return the condition of this name, as it is in a trial with this α and in this phase."""
        condition = next(condition for condition in self.conditions if condition.name == name)
        if phase and not phase.advice:
            return condition.without_advice()
        return condition.model_copy(update={"alpha": alpha}) if alpha else condition


def read_study_file(path: Path | None) -> StudyFile:
    return read_settings(StudyFile, path) if path else StudyFile()
