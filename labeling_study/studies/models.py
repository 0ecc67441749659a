import json
import random
from datetime import datetime, timedelta
from decimal import Decimal
from functools import cached_property, lru_cache
from uuid import uuid4

from django.db import models
from django.db.models import Q
from django.urls import reverse
from django.utils import timezone

from labeling_study.errors import StudyError
from labeling_study.studies.design.settings import RecruitingSettings, StudySettings

ARM_SEPARATOR = "+"


def new_token() -> str:
    return uuid4().hex


class Cohort(models.TextChoices):
    """Places, balance and payments are kept apart for each."""

    REAL = "real"
    SIMULATED = "simulated"
    PREVIEW = "preview"


class Study(models.Model):
    """`settings` is the whole study.toml, with every default filled in.

    `protocol` is written when the first real participant starts, and the design is then frozen.
    `revision` is new after every change, so that each process can keep the study in memory.
    """

    class State(models.TextChoices):
        DRAFT = "draft"
        OPEN = "open"
        PAUSED = "paused"
        CLOSED = "closed"

    slug = models.SlugField(unique=True)
    token = models.CharField(max_length=32, unique=True, default=new_token)
    revision = models.CharField(max_length=32, default=new_token)
    task = models.CharField(max_length=40)
    settings = models.JSONField()
    state = models.CharField(max_length=12, choices=State, default=State.DRAFT)
    protocol = models.TextField(blank=True)
    pilot = models.ForeignKey("self", models.PROTECT, null=True, related_name="copies")
    created_at = models.DateTimeField(default=timezone.now)
    ids_destroyed_at = models.DateTimeField(null=True)
    unchecked_since = models.DateTimeField(
        null=True, help_text="Restored from a backup of this time, with no record of what followed."
    )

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

    @staticmethod
    @lru_cache(maxsize=32)
    def at(pk: int, revision: str) -> "Study":
        """Shared by a process's threads, so only for reading."""
        return Study.objects.get(pk=pk)

    @cached_property
    def general(self) -> StudySettings:
        return StudySettings.from_stored(self.settings["study"])

    @cached_property
    def recruiting(self) -> RecruitingSettings:
        return RecruitingSettings.from_stored(self.settings["recruiting"])

    @property
    def is_frozen(self) -> bool:
        return bool(self.protocol)

    def idle_since(self, share: float = 1) -> datetime:
        return timezone.now() - timedelta(minutes=share * self.recruiting.idle_minutes)

    def rng_for(self, *thing: str | int) -> random.Random:
        """A generator that depends only on the study's seed and on what it draws for."""
        return random.Random(json.dumps([self.general.seed, *thing]))


class ConsentText(models.Model):
    """Words that someone agreed to, under their SHA-256."""

    checksum = models.CharField(max_length=64, primary_key=True)
    text = models.TextField()

    def __str__(self) -> str:
        return self.checksum


class Participant(models.Model):
    """`key` is the secret in their address. `arm` joins their conditions, in order, with "+".

    Of someone who has withdrawn, only this row and their payments are left.
    """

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
    recruiter_status = models.CharField(max_length=40, blank=True)
    is_confirmed = models.BooleanField(
        default=False, help_text="They have no id, the recruiter's file has it, or it was accepted."
    )
    arm = models.CharField(max_length=500)
    page = models.CharField(max_length=40)
    bonus = models.DecimalField(max_digits=10, decimal_places=2, default=Decimal("0.00"))
    comprehension_attempts = models.PositiveIntegerField(default=0)
    exclusion_reason = models.TextField(blank=True)
    consent = models.ForeignKey(ConsentText, models.PROTECT, db_index=False)
    consented_at = models.DateTimeField(default=timezone.now)
    last_seen_at = models.DateTimeField(default=timezone.now)
    has_left = models.BooleanField(default=False, help_text="They closed the page since then.")
    finished_at = models.DateTimeField(null=True)
    withdrawn_at = models.DateTimeField(null=True)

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
    def status(self) -> str:
        return (
            "withdrawn" if self.withdrawn_at else "finished" if self.finished_at else "unfinished"
        )

    @property
    def earnings(self) -> Decimal:
        return self.study.general.base_pay + self.bonus

    def rng_for(self, *thing: str | int) -> random.Random:
        return self.study.rng_for(self.cohort, self.number, *thing)


class Demographics(models.Model):
    """A participant's row in the recruiter's file, without its ids."""

    participant = models.OneToOneField(Participant, models.CASCADE, related_name="demographics")
    values = models.JSONField()

    def __str__(self) -> str:
        return f"demographics of {self.participant}"


class PastParticipant(models.Model):
    """What is left of a destroyed recruiter id: enough to know it again, and tied to no data."""

    digest = models.CharField(max_length=64, primary_key=True)

    def __str__(self) -> str:
        return self.digest


class Event(models.Model):
    """Something that a participant did. `token` is the browser's name for it, or empty."""

    participant = models.ForeignKey(Participant, models.CASCADE, "events", db_index=False)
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


class Batch(models.Model):
    """Payments that the researcher makes in one go."""

    class Kind(models.TextChoices):
        APPROVAL = "approval", "Approvals"
        BONUS = "bonus", "Bonuses"
        DIRECT = "direct", "Direct payments"

    study = models.ForeignKey(Study, models.PROTECT, related_name="batches")
    cohort = models.CharField(max_length=12, choices=Cohort)
    number = models.PositiveIntegerField()
    kind = models.CharField(max_length=12, choices=Kind)
    made_at = models.DateTimeField(default=timezone.now)
    paid_at = models.DateTimeField(null=True)

    class Meta:
        constraints = [
            models.UniqueConstraint(fields=["study", "number"], name="one_batch_a_number")
        ]

    def __str__(self) -> str:
        return f"batch {self.number}"


class Payment(models.Model):
    class Part(models.TextChoices):
        BASE = "base"
        BONUS = "bonus"

    batch = models.ForeignKey(Batch, models.PROTECT, related_name="payments")
    participant = models.ForeignKey(Participant, models.PROTECT, related_name="payments")
    part = models.CharField(max_length=8, choices=Part)
    amount = models.DecimalField(max_digits=10, decimal_places=2)

    class Meta:
        constraints = [models.UniqueConstraint(fields=["participant", "part"], name="paid_once")]

    def __str__(self) -> str:
        return f"{self.part} of {self.participant}"
