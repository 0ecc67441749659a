from collections.abc import Sequence
from functools import cached_property

from django.db import models

from labeling_study.dialogues.models import StoredDialogue
from labeling_study.studies.models import Cohort, Participant, Study
from multi_round.shapes.scenes import Scene, Shape

RANGE = 3
LOOKS, FINAL, SUMMARY, DONE = (1, 2), 3, 4, 5


class Trial(StoredDialogue):
    """One picture to count.

    Its steps are the guesses after the two `LOOKS`, the `FINAL` guess, and the `SUMMARY`.
    The dialogue begins with the first guess, and keeps the thresholds of that moment.
    """

    participant = models.ForeignKey(Participant, models.CASCADE, "counts", db_index=False)
    position = models.PositiveIntegerField()
    number = models.PositiveIntegerField(null=True, help_text="Empty in practice.")
    bucket = models.PositiveSmallIntegerField()
    difficulty = models.CharField(max_length=8)
    target = models.CharField(max_length=12)
    truth = models.PositiveIntegerField()
    shapes = models.JSONField()
    step = models.PositiveSmallIntegerField(default=1)
    looks_served = models.PositiveSmallIntegerField(default=0)
    # Not stored: the keys of those who must finish before this trial may start.
    ahead: Sequence[int] = ()

    class Meta:
        constraints = [
            models.UniqueConstraint(fields=["participant", "position"], name="one_count_a_place")
        ]

    def __str__(self) -> str:
        return f"Trial {self.number}" if self.number else "Practice"

    @property
    def condition(self) -> str:
        return self.participant.arm

    @property
    def page(self) -> str:
        return "trials" if self.number else "practice"

    @cached_property
    def played(self) -> list["Round"]:
        return sorted(self.rounds.all(), key=lambda past: past.number)

    @property
    def scene(self) -> Scene:
        return Scene(tuple(Shape(*shape) for shape in self.shapes), self.target)


class Round(models.Model):
    """A guess, the look before it and the AI's reply to it. The final guess has neither."""

    class Look(models.TextChoices):
        WHOLE = "whole"
        HIDDEN = "hidden"
        LOST = "lost"

    trial = models.ForeignKey(Trial, models.CASCADE, "rounds", db_index=False)
    number = models.PositiveSmallIntegerField()
    low = models.PositiveSmallIntegerField()
    response_ms = models.PositiveBigIntegerField()
    look = models.CharField(max_length=8, choices=Look, blank=True)
    exposure_ms = models.FloatField(null=True)
    frames = models.PositiveIntegerField(null=True)
    frame_ms = models.FloatField(null=True)
    asked_at = models.DateTimeField(null=True, help_text="When a process last took on the reply.")
    probabilities = models.JSONField(null=True)
    ai_set = models.JSONField(null=True)
    ai_failure = models.TextField(blank=True)
    is_overload = models.BooleanField(default=False, help_text="The AI was only busy or late.")
    saved_at = models.DateTimeField()

    class Meta:
        constraints = [
            models.UniqueConstraint(fields=["trial", "number"], name="one_guess_a_round")
        ]
        indexes = [
            models.Index(fields=["id"], condition=~models.Q(ai_failure=""), name="ai_failures")
        ]

    def __str__(self) -> str:
        return f"round {self.number}"

    @property
    def guess(self) -> frozenset[int]:
        return frozenset(range(self.low, self.low + RANGE))

    @property
    def reply(self) -> frozenset[int]:
        return frozenset(self.ai_set or ())


class Seat(models.Model):
    """Whose turn it is, where people take part one at a time."""

    study = models.ForeignKey(Study, models.CASCADE, "seats", db_index=False)
    cohort = models.CharField(max_length=12, choices=Cohort)
    participant = models.ForeignKey(Participant, models.SET_NULL, null=True)

    class Meta:
        constraints = [models.UniqueConstraint(fields=["study", "cohort"], name="one_seat_each")]

    def __str__(self) -> str:
        return f"{self.cohort} seat"
