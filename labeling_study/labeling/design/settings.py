"""Every setting of a labeling study: the whole of study.toml."""

from decimal import Decimal
from functools import cached_property
from pathlib import Path
from typing import Annotated, Any, Literal, Self

from django.utils.translation import gettext_noop
from pydantic import Field, ValidationInfo, field_validator, model_validator

from labeling_study.errors import DesignError
from labeling_study.labeling.design.analysis import AnalysisSettings
from labeling_study.labeling.design.answering import ANSWERS, AnswerKind, MissingAnswer
from labeling_study.labeling.design.displays import (
    DISPLAYS,
    AnyCondition,
    Condition,
    PredictionSet,
    TopK,
)
from labeling_study.labeling.design.form_options import form_options
from labeling_study.labeling.design.phases import MAIN, PRACTICE, Phase
from labeling_study.labeling.design.survey import PAPER_SURVEY, Questionnaire, check_own_questions
from labeling_study.studies.design import settings as shared
from labeling_study.studies.design.marks import InFile, Options, is_fixed, is_stored
from labeling_study.studies.design.settings import AnyCase, Money, Section
from labeling_study.studies.design.settings_file import read_settings
from labeling_study.studies.models import Study
from labeling_study.studies.questionnaires import settings as asking
from labeling_study.studies.tasks import task_of
from stimuli_pipeline.bundle import CellCounts
from stimuli_pipeline.settings import StimuliSettings, counts_setting
from study_analysis.labeling.design import SAME_TRIALS
from user_errors import named, phrase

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


_WAYS_TO_ANSWER = Options(
    {
        "search": "Search for the label, or find it in a tree",
        "buttons": "Press the label's button",
        "verify": "Accept or reject the one label that is shown",
        "probabilities": "Give probabilities with sliders",
    }
)
_TOLD = Options({"trials": "On the trials as they are dealt", "held_out": "On all held-out items"})
_EARNINGS = Options({"running": "On every trial", "end": "Only on the last page"})
_SEARCH = Options({"ranked": "Forgiving of synonyms and typos", "plain": "By a part of the name"})


class TrialSettings(Section, frozen=True):
    """What each participant labels, and how."""

    count: Annotated[int | None, InFile("The default is up to 16.")] = Field(
        None, ge=1, le=2000, examples=[30], title="Trials per participant"
    )
    """Phases and strata set the number themselves. With either, leave this empty."""
    clean: CellCounts = counts_setting(1, "Trials with clean items", "With strata: from each cell.")
    corrupted: CellCounts = counts_setting(
        3, "Trials with corrupted items", "With strata: from each cell, of different corruptions."
    )
    practice: int = Field(1, ge=0, le=50, title="Practice trials")
    """They come before each block, with items that are set aside for practice."""
    answer: Annotated[str, AnyCase, _WAYS_TO_ANSWER] = Field("search", title="How people answer")
    """Buttons fit a phone. Probabilities are for up to 6 labels, and paid by the Brier score."""
    exposure_ms: int | None = Field(
        None, ge=10, le=600_000, examples=[500], title="Hide the item after (milliseconds)"
    )
    """It is then shown only once."""
    time_limit_seconds: float | None = Field(
        None, ge=0.5, le=3600, examples=[20], title="Time limit (seconds)"
    )
    """The time for each answer. A trial with no answer by then counts as wrong."""
    minimum_seconds: float | None = Field(
        None, gt=0, le=600, examples=[5], title="Minimum time (seconds)"
    )
    """No answer can be submitted sooner."""
    feedback: bool = Field(False, title="Show the right answer after each trial")
    bonus_per_correct: Money = Field(Decimal("0.25"), title="Bonus for each correct answer")
    told_accuracy: Annotated[
        Literal["trials", "held_out"], AnyCase, _TOLD, shared.InOlderStudies("held_out")
    ] = Field("trials", title="Measure the accuracy that people are told")
    """With strata it is always measured on all held-out items, as in the paper."""
    most_willing_to_pay: Money = Field(Decimal("8.00"), title="Highest willingness to pay")
    """The largest amount that the question on willingness to pay accepts."""
    earnings: Annotated[Literal["running", "end"], AnyCase, _EARNINGS] = Field(
        "running", title="Show earnings"
    )
    """A running total gives away whether the last answer was right."""
    search: Annotated[Literal["ranked", "plain"], AnyCase, _SEARCH] = Field(
        "ranked", title="Kind of search"
    )
    """The paper, and so the replication preset, searches by a part of the name."""
    confidence: bool = Field(False, title="Ask how sure they are of each answer, from 1 to 5")
    attention_checks: int = Field(0, ge=0, le=10, title="Number of attention checks")
    """Unpaid extra screens that ask for a named label."""
    picture_width: int = Field(500, ge=400, le=1024, title="Largest picture width (pixels)")
    picture_height: int = Field(375, ge=200, le=1024, title="Largest picture height (pixels)")
    enlarge_small_pictures: Annotated[bool, shared.InOlderStudies(False)] = Field(
        True, title="Enlarge small pictures, with their pixels kept sharp"
    )

    @field_validator("answer")
    @classmethod
    def _is_installed(cls, name: str, info: ValidationInfo) -> str:
        if name not in ANSWERS and not is_stored(info):
            raise ValueError(f"it must be one of {', '.join(ANSWERS)}")
        return name


Flag = Literal["too_fast", "same_answer", "away", "outside_help", "attention", "comprehension"]
_FLAGS = Options(
    {
        "too_fast": "Answering too fast",
        "same_answer": "Giving the same answer too often",
        "away": "Being outside the window for too long",
        "outside_help": "Signs of outside help",
        "attention": "Failing an attention check",
        "comprehension": "Too many tries at the comprehension questions",
    }
)


class QualitySettings(Section, frozen=True):
    """When a participant is flagged, and which flags exclude them from the analysis."""

    least_median_seconds: float = Field(3, ge=0, title="Too fast: median time under (seconds)")
    """With buttons, a new study has 0.7."""
    most_same_answer: float = Field(0.8, ge=0, le=1, title="Same answer: share of trials over")
    """0.8 is 80%. A tie counts as one answer, and an accept or a reject only if it was wrong."""
    most_away: float = Field(0.25, ge=0, le=1, title="Outside the window: share of time over")
    most_comprehension_attempts: int = Field(3, ge=1, title="Comprehension: more tries than")
    exclude: Annotated[list[Annotated[Flag, AnyCase]], _FLAGS] = Field(
        [], title="Leave people out of the analysis for"
    )
    """These rules are part of the protocol. They never change anyone's pay."""


_FIXED = '{setting} is fixed by the {chosen} preset. To change it, set {preset} to "default"'
_RESERVED = 'the analysis has its own "{name}", so call that condition something else'
_UNEQUAL = "{count} trials can't be shared equally among {n} conditions. Change {it}"
_BY_STRATA = phrase("the sum of {trials.clean} and {trials.corrupted}")
_PHASE = {"name": "training", "count": 10, "feedback": True, "scored": False}
_CONDITION_TABLES = InFile(f"Write one table for each. The displays are: {', '.join(DISPLAYS)}.")
_QUESTIONNAIRE_TABLES = InFile(
    "Write one table for each. Yours replace the paper's survey. For none, write "
    "questionnaires = [] at the top of the file."
)


class StudyFile(Section, frozen=True):
    preset: Annotated[Literal["default", "replication"], AnyCase] = Field(
        "default", title="Preset of defaults"
    )
    """The replication preset searches by a part of the name, and asks no comprehension
    questions."""
    stimuli: StimuliSettings = StimuliSettings()
    study: StudySettings = StudySettings()
    recruiting: shared.RecruitingSettings = shared.RecruitingSettings()
    trials: TrialSettings = TrialSettings()
    quality: QualitySettings = QualitySettings()
    conditions: Annotated[list[AnyCondition], _CONDITION_TABLES] = Field(
        PAPER_CONDITIONS, min_length=1, max_length=16, title="Conditions to compare"
    )
    """Each says whose advice people see, and how it is shown."""
    phases: list[Phase] = Field([], max_length=20, examples=[_PHASE], title="Phases, in order")
    """Runs of trials, each with its own items, advice, feedback and pay, such as training and then
    a test. Without any, all trials are alike."""
    questionnaires: Annotated[list[Questionnaire], _QUESTIONNAIRE_TABLES] = Field(
        [PAPER_SURVEY], max_length=asking.MAX_QUESTIONNAIRES, title="Your questionnaires"
    )
    """Each is a page of questions, or is asked after each trial."""
    analysis: AnalysisSettings = AnalysisSettings()

    @model_validator(mode="before")
    @classmethod
    def _apply_preset(cls, values: Any) -> Any:
        preset = str(values.get("preset", "default")).strip().lower()
        values = dict(values)
        for section, settings in PRESETS.get(preset, {}).items():
            if isinstance(given := values.get(section, {}), dict):
                for name in (n for n, fixed in settings.items() if given.get(n, fixed) != fixed):
                    raise DesignError(_FIXED, setting=named(f"{section}.{name}"), chosen=preset)
                values[section] = given | settings
        return values

    @model_validator(mode="after")
    def _parts_fit(self, info: ValidationInfo) -> Self:
        asking.refuse_repeats("conditions", names := [one.name for one in self.conditions])
        asking.refuse_repeats("phases", phases := [phase.name for phase in self.phases])
        # A planned comparison with such a condition would be made with the same trials instead.
        if reserved := {*map(str.lower, names)} & {*map(str.lower, SAME_TRIALS)}:
            raise DesignError(_RESERVED, place="conditions", name=min(reserved))
        asking.check_questionnaires(self.questionnaires, names, ["trial", *phases])
        check_own_questions(self.questionnaires, phases)
        if not is_fixed(info):
            self.analysis.check(self.model_dump(exclude={"stimuli"}, mode="json"))
        if phases and self.trials.count:
            raise DesignError("{trials.count} must be left out, as each phase has its own number")
        if not any(phase.scored for phase in self.all_phases):
            raise DesignError("none of the {phases} is scored. Score at least one")
        if not self.trial_count:
            raise DesignError("{trials.clean} and {trials.corrupted} ask for no trial at all")
        if phases or self.trials.count or self.stimuli.has_strata:
            for row, phase in enumerate(self.all_phases):
                if phase.count % self.conditions_each:
                    own = named("trials.count") if self.trials.count else _BY_STRATA
                    it = f'the count of the phase "{phase.name}"' if phases else own
                    place = f"phases.{row}.count" if phases else ""
                    raise DesignError(_UNEQUAL, place=place, count=phase.count, n=len(names), it=it)
        return self

    def form_options(self, study: Study) -> dict[str, Options]:
        can_rebuild = "stimuli" not in task_of(study).hidden_settings(study)
        answers = Options.of(ANSWERS, **_WAYS_TO_ANSWER.labels)
        return form_options(study.materials.bundle, can_rebuild) | {"trials.answer": answers}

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
