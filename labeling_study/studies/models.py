import json
import random
from decimal import Decimal
from functools import cached_property

from django.db import models
from django.db.models import Q
from django.urls import reverse
from django.utils import timezone

from labeling_study.studies.errors import StudyError
from labeling_study.studies.study_settings import StudySettings

ARM_SEPARATOR = "+"


class Cohort(models.TextChoices):
    """Places and balance are kept apart for each."""

    REAL = "real"
    SIMULATED = "simulated"
    PREVIEW = "preview"


class Study(models.Model):
    """`settings` is the whole study.toml, with every default filled in."""

    slug = models.SlugField(unique=True)
    task = models.CharField(max_length=40)
    settings = models.JSONField()
    created_at = models.DateTimeField(default=timezone.now)

    def __str__(self) -> str:
        return self.slug

    def get_absolute_url(self) -> str:
        return reverse("entrance", args=[self.slug])

    @classmethod
    def named(cls, slug: str) -> "Study":
        if study := cls.objects.filter(slug=slug.lower()).first():
            return study
        slugs = ", ".join(cls.objects.order_by("slug").values_list("slug", flat=True))
        raise StudyError(
            f'There is no study "{slug}". '
            + (f"There are: {slugs}." if slugs else "Run load_study, or set LABELING_STUDY_HOME.")
        )

    @cached_property
    def general(self) -> StudySettings:
        return StudySettings.model_validate(self.settings["study"])

    def draws(self, *thing: str | int) -> random.Random:
        """A generator that depends only on the study's seed and on what it draws for."""
        return random.Random(json.dumps([self.general.seed, *thing]))


class Participant(models.Model):
    """`key` is the secret in their address. `arm` joins their conditions, in order, with "+"."""

    CODE_PREFIXES: dict[str, str] = {
        Cohort.REAL: "P",
        Cohort.SIMULATED: "SIM",
        Cohort.PREVIEW: "PRE",
    }

    study = models.ForeignKey(Study, models.PROTECT, related_name="participants")
    cohort = models.CharField(max_length=12, choices=Cohort)
    number = models.PositiveIntegerField()
    key = models.CharField(max_length=32, unique=True)
    recruiter_id = models.CharField(max_length=64, blank=True)
    arm = models.CharField(max_length=500)
    page = models.CharField(max_length=40)
    bonus = models.DecimalField(max_digits=10, decimal_places=2, default=Decimal("0.00"))
    comprehension_attempts = models.PositiveIntegerField(default=0)
    exclusion_reason = models.TextField(blank=True)
    consented_at = models.DateTimeField(default=timezone.now)
    last_seen_at = models.DateTimeField(default=timezone.now)
    finished_at = models.DateTimeField(null=True)

    class Meta:
        constraints = [
            models.UniqueConstraint(fields=["study", "cohort", "number"], name="one_number_each"),
            models.UniqueConstraint(
                fields=["study", "cohort", "recruiter_id"],
                condition=~Q(recruiter_id=""),
                name="one_place_per_person",
            ),
        ]

    def __str__(self) -> str:
        return self.code

    def get_absolute_url(self) -> str:
        return reverse("page", args=[self.study.slug, self.key])

    @property
    def code(self) -> str:
        """The pseudonym in exports."""
        return f"{self.CODE_PREFIXES[self.cohort]}{self.number:04d}"

    @property
    def conditions(self) -> list[str]:
        return self.arm.split(ARM_SEPARATOR)

    @property
    def earnings(self) -> Decimal:
        return self.study.general.base_pay + self.bonus

    def draws(self, *thing: str | int) -> random.Random:
        return self.study.draws(self.cohort, self.number, *thing)


class Event(models.Model):
    """Something that a participant did. `token` is the browser's name for it, or empty."""

    participant = models.ForeignKey(Participant, models.CASCADE, related_name="events")
    token = models.CharField(max_length=40, blank=True)
    kind = models.CharField(max_length=40)
    page = models.CharField(max_length=40)
    trial = models.PositiveIntegerField(null=True)
    step = models.PositiveIntegerField(null=True)
    time_ms = models.PositiveBigIntegerField(null=True)
    duration_ms = models.PositiveBigIntegerField(null=True)
    detail = models.JSONField(default=dict)
    received_at = models.DateTimeField(default=timezone.now)

    class Meta:
        constraints = [
            models.UniqueConstraint(
                fields=["participant", "token"], condition=~Q(token=""), name="event_saved_once"
            )
        ]
        indexes = [models.Index(fields=["participant", "received_at"])]

    def __str__(self) -> str:
        return self.kind
