# ruff: noqa: DJ008 (No page or log shows these rows by name.)
from collections.abc import Sequence
from functools import cache, cached_property
from itertools import product
from pathlib import Path

from django.conf import settings
from django.db import models
from django.utils import timezone

from labeling_study.dialogues.models import StoredDialogue
from labeling_study.labeling.design.displays import Condition
from labeling_study.labeling.design.phases import MAIN, PRACTICE
from labeling_study.labeling.design.settings import StudyFile
from labeling_study.studies.models import Participant, QuestionAnswer, Study
from stimuli_pipeline.bundle import Bundle, Candidate


def bundle_folder(checksum: str) -> Path:
    return settings.HOME / "bundles" / checksum


@cache
def open_bundle(folder: Path) -> Bundle:
    return Bundle(folder)


class Materials(models.Model):
    """A study's bundle, and which of its pictures the study uses. A bundle never changes.

    `stimuli` and `practice` are ids of candidates. `label_pictures` has, for each label that was
    swapped, the place of its picture in the bundle's list.
    """

    study = models.OneToOneField(Study, models.CASCADE, primary_key=True, related_name="materials")
    bundle_checksum = models.CharField(max_length=64)
    stimuli = models.JSONField()
    practice = models.TextField(blank=True, help_text="With spaces between them.")
    label_pictures = models.JSONField(default=dict)

    @cached_property
    def bundle(self) -> Bundle:
        return open_bundle(bundle_folder(self.bundle_checksum))

    @cached_property
    def design(self) -> StudyFile:
        return StudyFile.from_stored(self.study.settings)

    @property
    def stimuli_in_use(self) -> list[Candidate]:
        return [self.bundle.candidates[name] for name in self.stimuli]

    @cached_property
    def stored_block_kinds(self) -> set[str]:
        """The kinds of the bundle's blocks that the study shows."""
        pairs = product(self.bundle.manifest.candidates, self.design.conditions)
        return {b.kind for item, c in pairs for b in (*item.blocks, *c.explained_by(item).values())}

    @cached_property
    def block_kinds(self) -> list[str]:
        """The kinds of block that a trial's page may have to draw."""
        displays = (c.show(self.bundle, self.bundle.stimuli[0]) for c in self.design.conditions)
        return sorted({"request", *self.stored_block_kinds, *(d["kind"] for d in displays if d)})

    @property
    def practice_ids(self) -> list[str]:
        return self.practice.split()

    def use(self, stimuli: list[str], practice: list[str]) -> None:
        self.stimuli, self.practice = stimuli, " ".join(practice)

    def place_of_picture(self, label: int) -> int | None:
        exists = label < len(self.bundle.manifest.label_pictures)
        return self.label_pictures.get(str(label), 0) if exists else None


class Decision(models.Model):
    """A reviewer's decision. `subject` is a candidate's id, or a label picture's file."""

    class Verdict(models.TextChoices):
        KEEP = "keep"
        REJECT = "reject"
        UNDO = "undo"
        SWAP = "swap"

    class Reason(models.TextChoices):
        WRONG_LABEL = "wrong_label", "The label is wrong"
        TEXT = "text_overlay", "Text gives the label away"
        NO_FOCUS = "no_focal_object", "No one clear object"
        DIMENSIONS = "unusual_dimensions", "Unusual dimensions"
        MULTIPLES = "small_multiples", "Small multiples"

    study = models.ForeignKey(Study, models.CASCADE, related_name="decisions")
    subject = models.CharField(max_length=200)
    verdict = models.CharField(max_length=8, choices=Verdict)
    reason = models.CharField(max_length=20, choices=Reason, blank=True)
    reviewer = models.CharField(max_length=150)
    at = models.DateTimeField(default=timezone.now)


class Deal(models.Model):
    """A participant's numbered trials in a form that is quick to count, made when first counted.

    `pairs` has four bytes for each: its place in a table of phases, conditions and candidates.
    """

    participant = models.OneToOneField(
        Participant, models.CASCADE, primary_key=True, related_name="deal"
    )
    pairs = models.BinaryField()


class Trial(models.Model):
    """One screen to answer. `position` counts them all, and `number` those of the phases."""

    class Kind(models.TextChoices):
        PRACTICE = "practice"
        SCORED = "scored"
        UNSCORED = "unscored"
        ATTENTION = "attention"

    participant = models.ForeignKey(Participant, models.CASCADE, "trials", db_index=False)
    position = models.PositiveIntegerField()
    kind = models.CharField(max_length=12, choices=Kind)
    block = models.PositiveIntegerField()
    phase = models.CharField(max_length=30, default=MAIN, db_default=MAIN)
    number = models.PositiveIntegerField(null=True)
    condition = models.CharField(max_length=30)
    candidate = models.CharField(
        max_length=80, blank=True, help_text="Empty in an attention check."
    )
    true_label = models.PositiveIntegerField()
    steps = models.PositiveIntegerField(default=1)
    step = models.PositiveIntegerField(default=1, help_text="The one due; past `steps` when done.")
    shown_at = models.DateTimeField(null=True)
    step_shown_at = models.DateTimeField(null=True, help_text="For a later step, under a limit.")
    alpha = models.FloatField(null=True, help_text="The set's α, if it was drawn for this trial.")
    served_at = models.DateTimeField(null=True, help_text="Kept only where a trial is timed.")
    advice_ms = models.PositiveBigIntegerField(null=True, help_text="When held advice was shown.")
    closing = models.CharField(max_length=12, blank=True, help_text="The step after the answers.")

    class Meta:
        constraints = [
            models.UniqueConstraint(fields=["participant", "position"], name="one_trial_a_place"),
            models.UniqueConstraint(fields=["participant", "number"], name="one_trial_a_number"),
        ]

    @cached_property
    def design(self) -> StudyFile:
        return self.participant.study.materials.design

    @cached_property
    def bundle(self) -> Bundle:
        return self.participant.study.materials.bundle

    @cached_property
    def condition_settings(self) -> Condition:
        """The trial's condition as its phase has it, with the α that was drawn for it."""
        return self.design.condition(self.condition, self.alpha, self.design.phase(self.phase))

    @property
    def stimulus(self) -> Candidate | None:
        return self.bundle.candidates.get(self.candidate)

    @property
    def page(self) -> str:
        if self.phase == PRACTICE:
            return f"practice-{self.block}"
        return f"trials-{self.design.run(self.block, self.phase)}"

    @cached_property
    def options(self) -> Sequence[int]:
        """The labels to choose from, in class order. An attention check may offer only a few."""
        every, kind = range(len(self.bundle.tree)), self.design.answer_kind
        if self.stimulus:
            return sorted(self.stimulus.options) or every
        if kind.checks_offer_every_label and len(every) <= kind.max_labels:
            return every
        rng = self.participant.rng_for("options", self.position)
        return sorted({self.true_label, *rng.sample(every, min(4, len(every)))})

    @cached_property
    def previous_answer(self) -> "Answer | None":
        return self.answers.get(step=self.step - 1) if self.step > 1 else None

    @cached_property
    def practice_number(self) -> int | None:
        """The trial's place in its block's practice, or None if it is no practice trial."""
        if self.kind != self.Kind.PRACTICE:
            return None
        if self.design.trials.practice == 1:
            return 1
        return self.participant.trials.filter(block=self.block, position__lte=self.position).count()

    @property
    def lessons(self) -> list[str]:
        """The searches that the step that is due teaches. Each is taught once."""
        if self.practice_number != 1:
            return []
        kind, practice = self.design.answer_kind, self.design.phase(PRACTICE)

        def has_label_in_view(name: str) -> bool:
            condition = self.design.condition(name, phase=practice)
            labels = condition.labels(self.bundle, self.bundle.candidates[self.candidate])
            return bool(labels) and condition.reveal != "request"

        lessons = [*kind.lessons] if self.block == self.step == 1 else []
        *earlier, present = self.participant.conditions[: self.block]
        is_first_advice = has_label_in_view(present) and not any(map(has_label_in_view, earlier))
        if is_first_advice and self.step == self.steps:
            lessons += kind.prediction_lessons
        return lessons


class Answer(models.Model):
    """An answer, with what was `shown` beside the item and how it was judged at that moment.

    `value` is what a kind of answer holds besides a label. `score` is the share of the bonus for a
    correct label that it is worth. `shown` has the `labels`, `alpha` and `explanations`' names.
    """

    trial = models.ForeignKey(Trial, models.CASCADE, "answers", db_index=False)
    step = models.PositiveIntegerField()
    label = models.PositiveIntegerField(null=True, help_text="Empty if the time ran out.")
    value = models.JSONField(null=True)
    correct = models.BooleanField(default=False)
    score = models.DecimalField(max_digits=9, decimal_places=6, default=0)
    shown = models.JSONField(default=dict)
    found_by = models.CharField(max_length=12)
    confidence = models.PositiveSmallIntegerField(null=True)
    response_ms = models.PositiveBigIntegerField()
    drawn_width = models.FloatField()
    drawn_height = models.FloatField()
    pixel_ratio = models.FloatField()
    look = models.CharField(max_length=8, blank=True, help_text="whole, hidden or lost, if timed.")
    exposure_ms = models.FloatField(null=True)
    arrived_late = models.BooleanField(null=True, help_text="Release 0.2.0 did not record it.")
    sent_by_limit = models.BooleanField(null=True, help_text="Release 0.2.0 did not record it.")
    overdue = models.JSONField(null=True, help_text="What was sent, if it was chosen too late.")
    saved_at = models.DateTimeField(default=timezone.now)

    class Meta:
        constraints = [models.UniqueConstraint(fields=["trial", "step"], name="one_answer_a_step")]


class Dialogue(StoredDialogue):
    """A trial's proposals, each with the best guess first, and the AI's replies, best first."""

    trial = models.OneToOneField(Trial, models.CASCADE, primary_key=True)
    human_sets = models.JSONField(default=list)
    ai_sets = models.JSONField(default=list)


class StrategyCode(models.Model):
    study = models.ForeignKey(Study, models.CASCADE, "strategy_codes", db_index=False)
    number = models.PositiveIntegerField()
    name = models.CharField(max_length=80)
    description = models.CharField(max_length=500, blank=True)

    class Meta:
        constraints = [
            models.UniqueConstraint(fields=["study", "number"], name="one_code_a_number")
        ]


class Coding(models.Model):
    """The numbers of the codes that one coder gave a strategy, which may be none.

    `first_codes` are those from before they could see anyone else's. `codes_up_to` is the last code
    that there was to choose from.
    """

    strategy = models.ForeignKey(QuestionAnswer, models.CASCADE, "codings", db_index=False)
    coder = models.CharField(max_length=150)
    codes = models.JSONField()
    first_codes = models.JSONField()
    codes_up_to = models.PositiveIntegerField()

    class Meta:
        constraints = [
            models.UniqueConstraint(fields=["strategy", "coder"], name="one_coding_each")
        ]
