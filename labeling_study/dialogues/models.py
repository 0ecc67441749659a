from django.db import models

from labeling_study.studies.models import Cohort, Study
from multi_round import Thresholds


class _WithThresholds(models.Model):
    harm_threshold = models.FloatField(default=0)
    complementarity_threshold = models.FloatField(default=0)

    class Meta:
        abstract = True

    @property
    def thresholds(self) -> Thresholds:
        return Thresholds(self.harm_threshold, self.complementarity_threshold)

    @thresholds.setter
    def thresholds(self, value: Thresholds) -> None:
        self.harm_threshold, self.complementarity_threshold = value


class Stream(_WithThresholds):
    """A condition's present thresholds, in one cohort. `length` counts its updates."""

    study = models.ForeignKey(Study, models.CASCADE, "streams", db_index=False)
    cohort = models.CharField(max_length=12, choices=Cohort)
    condition = models.CharField(max_length=30)
    length = models.PositiveIntegerField(default=0)

    class Meta:
        constraints = [
            models.UniqueConstraint(
                fields=["study", "cohort", "condition"], name="one_stream_a_condition"
            )
        ]

    def __str__(self) -> str:
        return f"{self.cohort} stream {self.condition}"


class Update(_WithThresholds):
    """What a finished dialogue did to its stream. It outlives an erased participant's dialogue."""

    stream = models.ForeignKey(Stream, models.CASCADE, "updates", db_index=False)
    number = models.PositiveIntegerField()
    began_after = models.PositiveIntegerField()
    harm_error = models.BooleanField()
    complementarity_error = models.BooleanField()
    harm_fired = models.BooleanField()
    complementarity_fired = models.BooleanField()
    set_size = models.PositiveIntegerField()

    class Meta:
        constraints = [
            models.UniqueConstraint(fields=["stream", "number"], name="one_update_a_number")
        ]

    def __str__(self) -> str:
        return f"update {self.number}"


class StoredDialogue(_WithThresholds):
    """The base of a task's dialogues. Each keeps the thresholds that it began with."""

    began_after = models.PositiveIntegerField(default=0)
    update = models.OneToOneField(Update, models.SET_NULL, null=True, related_name="+")

    class Meta:
        abstract = True
