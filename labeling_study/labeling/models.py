from functools import cache, cached_property
from pathlib import Path

from django.conf import settings
from django.db import models

from labeling_study.labeling.study_file import StudyFile
from labeling_study.studies.models import Participant, Study
from stimuli_pipeline.bundle import Bundle


def bundle_folder(checksum: str) -> Path:
    return settings.HOME / "bundles" / checksum


@cache
def _open_bundle(folder: Path) -> Bundle:
    return Bundle(folder)


class Materials(models.Model):
    """The bundle that a study draws on. A bundle never changes, so its checksum names it."""

    study = models.OneToOneField(Study, models.CASCADE, primary_key=True, related_name="materials")
    bundle_checksum = models.CharField(max_length=64)

    def __str__(self) -> str:
        return self.bundle_checksum

    @property
    def bundle(self) -> Bundle:
        return _open_bundle(bundle_folder(self.bundle_checksum))

    @cached_property
    def design(self) -> StudyFile:
        return StudyFile.model_validate(self.study.settings)


class Stimulus(models.Model):
    """One of the bundle's candidates that the study uses."""

    study = models.ForeignKey(Study, models.CASCADE, related_name="stimuli")
    candidate = models.CharField(max_length=80)
    practice = models.BooleanField(default=False)
    reviewed = models.BooleanField(default=False)

    class Meta:
        constraints = [models.UniqueConstraint(fields=["study", "candidate"], name="used_once")]

    def __str__(self) -> str:
        return self.candidate


class Trial(models.Model):
    """One screen to answer. `position` counts them all, and `number` only the scored ones."""

    class Kind(models.TextChoices):
        PRACTICE = "practice"
        SCORED = "scored"
        ATTENTION = "attention"

    participant = models.ForeignKey(Participant, models.CASCADE, related_name="trials")
    position = models.PositiveIntegerField()
    kind = models.CharField(max_length=12, choices=Kind)
    block = models.PositiveIntegerField()
    number = models.PositiveIntegerField(null=True)
    condition = models.CharField(max_length=30)
    stimulus = models.ForeignKey(Stimulus, models.PROTECT, null=True)
    true_label = models.PositiveIntegerField()
    steps = models.PositiveIntegerField(default=1)
    step = models.PositiveIntegerField(default=1, help_text="The one due; past `steps` when done.")
    shown_at = models.DateTimeField(null=True)

    class Meta:
        constraints = [
            models.UniqueConstraint(fields=["participant", "position"], name="one_trial_a_place"),
            models.UniqueConstraint(fields=["participant", "number"], name="one_trial_a_number"),
        ]

    def __str__(self) -> str:
        return f"{self.kind} trial at {self.position}"

    @property
    def page(self) -> str:
        return f"{'practice' if self.kind == self.Kind.PRACTICE else 'trials'}-{self.block}"


class Answer(models.Model):
    class FoundBy(models.TextChoices):
        DROPDOWN = "dropdown"
        KEYWORD = "keyword"
        BOTTOM_UP = "bottom_up"
        KEPT = "kept"

    trial = models.ForeignKey(Trial, models.CASCADE, related_name="answers")
    step = models.PositiveIntegerField()
    label = models.PositiveIntegerField()
    found_by = models.CharField(max_length=12, choices=FoundBy)
    confidence = models.PositiveSmallIntegerField(null=True)
    response_ms = models.PositiveBigIntegerField()
    drawn_width = models.FloatField()
    drawn_height = models.FloatField()
    pixel_ratio = models.FloatField()
    saved_at = models.DateTimeField(auto_now_add=True)

    class Meta:
        constraints = [models.UniqueConstraint(fields=["trial", "step"], name="one_answer_a_step")]

    def __str__(self) -> str:
        return f"label {self.label}"


class Survey(models.Model):
    """`willingness_to_pay` maps each condition that had predictions to an amount, as text."""

    participant = models.OneToOneField(Participant, models.CASCADE, related_name="survey")
    willingness_to_pay = models.JSONField()
    strategy = models.TextField(blank=True)

    def __str__(self) -> str:
        return f"survey of {self.participant}"
