# ruff: noqa: DJ008 (Only studies, participants and batches are ever shown by name.)
import hashlib
import json
import random
from datetime import datetime, timedelta
from decimal import Decimal
from functools import cached_property, lru_cache
from importlib.metadata import version
from uuid import uuid4

from django.conf import settings
from django.db import models
from django.db.models import Q
from django.urls import reverse
from django.utils import timezone
from django.utils.translation import gettext

from labeling_study.errors import StudyError
from labeling_study.studies.design.settings import RecruitingSettings, StudySettings
from labeling_study.studies.language.catalogs import Language
from labeling_study.studies.language.own_words import own_translations

ARM_SEPARATOR = "+"


def new_token() -> str:
    return uuid4().hex


def this_release() -> str:
    return version("labeling-study")


class Cohort(models.TextChoices):
    """A kind of participant. Places, balance and payments are kept apart for each."""

    REAL = "real"
    SIMULATED = "simulated"
    PREVIEW = "preview"


class Study(models.Model):
    """A study. `settings` is its whole study.toml, with every default filled in.

    `protocol` is written when the first real participant starts, and the design is then frozen.
    `revision` is new after every change, so that each process can keep the study in memory.
    """

    COHORTS = Cohort.values

    class State(models.TextChoices):
        DRAFT = "draft"
        OPEN = "open"
        PAUSED = "paused"
        CLOSED = "closed"

    slug = models.SlugField(unique=True)
    name = models.CharField(max_length=100, blank=True, help_text="Its name in the console.")
    token = models.CharField(max_length=32, unique=True, default=new_token)
    revision = models.CharField(max_length=32, default=new_token)
    task = models.CharField(max_length=40)
    settings = models.JSONField()
    state = models.CharField(max_length=12, choices=State, default=State.DRAFT)
    state_since = models.DateTimeField(null=True)
    state_reason = models.TextField(blank=True, help_text="Why the study set its state itself.")
    protocol = models.TextField(blank=True)
    designed_with = models.CharField(
        max_length=40, default=this_release, help_text="The release that last saved its design."
    )
    pilot = models.ForeignKey("self", models.PROTECT, null=True, related_name="copies")
    deleted_pilots = models.JSONField(
        default=list, help_text="The tokens of deleted studies whose participants it refuses."
    )
    created_at = models.DateTimeField(default=timezone.now)
    is_archived = models.BooleanField(default=False)
    ids_destroyed_at = models.DateTimeField(null=True)
    scrubbed_at = models.DateTimeField(
        null=True, help_text="When the times and the typed ids that identify people were removed."
    )
    restored_at = models.DateTimeField(null=True)
    unchecked_since = models.DateTimeField(
        null=True, help_text="Restored from a backup of this time, and not checked yet."
    )
    reward = models.DecimalField(
        max_digits=10, decimal_places=2, null=True, help_text="What an approval pays, if known."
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
        remedy = f"There are: {slugs}." if slugs else "Run load_study, or set LABELING_STUDY_HOME."
        raise StudyError(f'There is no study "{slug}".', remedy)

    @staticmethod
    @lru_cache(maxsize=32)
    def at(pk: int, revision: str) -> "Study":
        """Return a cached study. A process's threads share it, so it must not be changed."""
        return Study.objects.get(pk=pk)

    @cached_property
    def general(self) -> StudySettings:
        return StudySettings.from_stored(self.settings["study"])

    @cached_property
    def language(self) -> Language:
        from labeling_study.studies.tasks import task_of

        own = own_translations(self.general.translation, self.general.replaced)
        return Language.of(self.general.language, own, noun=lambda: task_of(self).noun(self))

    @property
    def title(self) -> str:
        """The title in the active language. Only the tasks' default titles have translations."""
        return gettext(self.general.title)

    @property
    def listed_as(self) -> str:
        return self.name or self.slug

    @property
    def names_base_pay(self) -> bool:
        """Whether participants are told of a pay for finishing."""
        return bool(self.general.base_pay or self.general.show_zero_pay)

    @cached_property
    def pays(self) -> bool:
        """Whether participants' pages speak of money."""
        from labeling_study.studies.tasks import task_of

        return self.names_base_pay or task_of(self).pays_bonus(self)

    @cached_property
    def recruiting(self) -> RecruitingSettings:
        return RecruitingSettings.from_stored(self.settings["recruiting"])

    @property
    def is_frozen(self) -> bool:
        return bool(self.protocol)

    @property
    def real_participants(self) -> models.QuerySet["Participant"]:
        return self.participants.filter(cohort=Cohort.REAL)

    def is_anonymous(self, cohort: str) -> bool:
        """Return whether pages must hide what the recruiter also knows of a cohort's people."""
        return bool(self.scrubbed_at) and cohort == Cohort.REAL

    def digest(self, secret: str) -> str:
        """Return a digest by which this study can recognise an id again, or "" for no id."""
        return secret and hashlib.sha256(f"{self.token} {secret.lower()}".encode()).hexdigest()

    def next_number(self, cohort: str) -> int:
        """Return the number in the pseudonym of a cohort's next participant.

        A restore can't know which numbers were given out after its backup. Numbers therefore go on
        from the tenths of a second between making and restoring the study, which nobody has had.
        """
        people = self.participants.filter(cohort=cohort)
        last = people.aggregate(last=models.Max("number", default=0))["last"]
        if self.restored_at and cohort == Cohort.REAL:
            ticks = (self.restored_at - self.created_at) // timedelta(seconds=0.1)
            # A number has nine digits at most, which last for nearly three years.
            last = max(last, 10_000 + ticks % 900_000_000)
        return last + 1

    def next_batch_number(self) -> int:
        return self.batches.aggregate(last=models.Max("number", default=0))["last"] + 1

    def idle_since(self, share: float = 1) -> datetime:
        return timezone.now() - timedelta(minutes=share * self.recruiting.idle_minutes)

    def rng_for(self, *thing: str | int) -> random.Random:
        """Return a random generator that depends only on the study's seed and on `thing`."""
        return random.Random(json.dumps([self.general.seed or 0, *thing]))


class ConsentText(models.Model):
    """A text that someone agreed to, stored under its SHA-256."""

    checksum = models.CharField(max_length=64, primary_key=True)
    text = models.TextField()


# Everything that counts finishers uses this, so that the counts agree. It includes the excluded.
FINISHED = Q(finished_at__isnull=False, withdrawn_at=None, missing_key_digest="")
NO_ID = Q(recruiter_id="", missing_id_digest="")


class Decision(models.TextChoices):
    """What a researcher can decide about someone's pay."""

    ACCEPT = "accept", "Accept"
    HOLD = "hold", "Hold"
    DECLINE = "decline", "Decline"
    WRITE_OFF = "write_off", "Write off"


class Participant(models.Model):
    """Someone who consented to take part.

    `key` is the secret in their address. `arm` joins their conditions, in order, with "+".
    Only this row and the payments are left of someone who has withdrawn. Someone is missing if
    they joined or finished after a backup that was then restored.
    """

    CODE_PREFIXES = {"real": "P", "simulated": "SIM", "preview": "PRE"}

    study = models.ForeignKey(Study, models.PROTECT, related_name="participants")
    cohort = models.CharField(max_length=12, choices=Cohort)
    number = models.PositiveIntegerField()
    key = models.CharField(max_length=32, unique=True)
    recruiter_id = models.CharField(max_length=64, blank=True)
    session_digest = models.CharField(
        max_length=64, blank=True, help_text="The digest of the SESSION_ID in their link."
    )
    returns_by_id = models.BooleanField(
        default=False, help_text="They began before links needed a SESSION_ID to resume."
    )
    was_dealt_from_seed = models.BooleanField(
        default=False, help_text="They began before draws depended on the secret key."
    )
    missing_key_digest = models.CharField(
        max_length=64, blank=True, help_text="If they are missing, the digest of the key they had."
    )
    missing_id_digest = models.CharField(
        max_length=64, blank=True, help_text="If they are missing, the digest of their id."
    )
    recruiter_status = models.CharField(max_length=40, blank=True)
    is_confirmed = models.BooleanField(
        default=False, help_text="They have no id, or the recruiter lists it."
    )
    decisions = models.TextField(
        blank=True, help_text="Each `Decision` on their pay, with spaces between. The last holds."
    )
    arm = models.CharField(max_length=500)
    page = models.CharField(max_length=40)
    bonus = models.DecimalField(max_digits=10, decimal_places=2, default=Decimal("0.00"))
    comprehension_attempts = models.PositiveIntegerField(default=0)
    exclusion_reason = models.TextField(blank=True)
    consent = models.ForeignKey(ConsentText, models.PROTECT, null=True, db_index=False)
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
        indexes = [
            models.Index(
                fields=["missing_id_digest"], condition=~Q(missing_id_digest=""), name="missing_ids"
            )
        ]

    def __str__(self) -> str:
        return self.code

    def get_absolute_url(self) -> str:
        return reverse("page", args=[self.study.slug, self.key])

    @cached_property
    def code(self) -> str:
        """The pseudonym by which exports and the console know them."""
        return f"{self.CODE_PREFIXES[self.cohort]}{self.number:04d}"

    @property
    def key_digest(self) -> str:
        return self.missing_key_digest or hashlib.sha256(self.key.encode()).hexdigest()

    @property
    def id_digest(self) -> str:
        return self.study.digest(self.recruiter_id) or self.missing_id_digest

    @property
    def conditions(self) -> list[str]:
        return self.arm.split(ARM_SEPARATOR)

    @property
    def status(self) -> str:
        if self.withdrawn_at:
            return "withdrawn"
        if self.missing_key_digest:
            return "missing"
        return "finished" if self.finished_at else "unfinished"

    @property
    def earnings(self) -> Decimal:
        return self.study.general.base_pay + self.bonus

    def rng_for(self, *thing: str | int) -> random.Random:
        """Return a random generator for one of this participant's draws.

        A real person's draws also depend on the server's secret key, which no export has. With the
        seed alone, anyone could replay the draws, and so find each person's number and start time.
        """
        secret = (str(settings.SECRET_KEY), self.study.slug) if self.cohort == Cohort.REAL else ()
        return self.study.rng_for(*secret, self.cohort, self.number, *thing)


class StoredSummary(models.Model):
    """A participant's summary, kept so that the monitor need not read every answer again.

    It holds while their `last_seen_at` equals `seen_at`. One made at the finish has none.
    """

    participant = models.OneToOneField(
        Participant, models.CASCADE, primary_key=True, related_name="stored_summary"
    )
    seen_at = models.DateTimeField(null=True)
    response_ms = models.TextField(blank=True, help_text="With spaces between them.")
    flags = models.TextField(blank=True, help_text="With spaces between them.")
    n_correct = models.PositiveIntegerField()


class Demographics(models.Model):
    """A participant's row in the recruiter's file, without its ids."""

    participant = models.OneToOneField(Participant, models.CASCADE, related_name="demographics")
    values = models.JSONField()


class PastParticipant(models.Model):
    """The digest of a destroyed recruiter id. It is tied to no data. Copies refuse that id."""

    digest = models.CharField(max_length=64, primary_key=True)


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


class QuestionAnswer(models.Model):
    """An answer in a questionnaire. It is empty if an optional question was left out."""

    participant = models.ForeignKey(Participant, models.CASCADE, "question_answers", db_index=False)
    questionnaire = models.CharField(max_length=40)
    question = models.CharField(max_length=80)
    trial = models.PositiveIntegerField(db_default=0, help_text="The one that it follows, or 0.")
    answer = models.TextField(blank=True)

    class Meta:
        constraints = [
            models.UniqueConstraint(
                fields=["participant", "questionnaire", "question", "trial"],
                name="question_answered_once",
            )
        ]


class Batch(models.Model):
    """Payments that the researcher makes in one go.

    `history` lists what was done to it, as `{"act", "at", "by"}`.
    A batch with a `prolific_study` is paid through the API, and shows no lines to paste. If it was
    sent and is not paid, nobody knows yet whether Prolific got it.
    """

    class Kind(models.TextChoices):
        APPROVAL = "approval", "Approvals"
        BONUS = "bonus", "Bonuses"
        DIRECT = "direct", "Direct payments"
        FOUND = "approved", "Found at the recruiter"

    study = models.ForeignKey(Study, models.PROTECT, related_name="batches")
    cohort = models.CharField(max_length=12, choices=Cohort)
    number = models.PositiveIntegerField()
    kind = models.CharField(max_length=12, choices=Kind)
    made_at = models.DateTimeField(default=timezone.now)
    prolific_study = models.CharField(max_length=40, blank=True)
    sent_at = models.DateTimeField(null=True, help_text="Saved before the request to pay is sent.")
    paid_at = models.DateTimeField(null=True)
    cancelled_at = models.DateTimeField(null=True)
    history = models.JSONField(default=list)

    class Meta:
        constraints = [
            models.UniqueConstraint(fields=["study", "number"], name="one_batch_a_number")
        ]

    def __str__(self) -> str:
        return f"batch {self.number}"

    @property
    def closed_at(self) -> datetime | None:
        """When it was sent, marked as paid or cancelled. Nothing is paid from it after that."""
        return self.sent_at or self.paid_at or self.cancelled_at


class Payment(models.Model):
    """A line of the ledger: money that was paid to someone, may have been, or is about to be."""

    class Part(models.TextChoices):
        REWARD = "reward", "Base pay"
        BASE = "base", "Base pay, without an approval"
        BONUS = "bonus", "Bonus"
        UNKNOWN = "unknown", "A payment that was not made here"
        EXTRA = "extra", "A screen-out reward or a top-up"

    class State(models.TextChoices):
        OPEN = "open", "waits to be paid"
        STRUCK = "struck", "was shown, and then taken back"
        AWAITED = "awaited", "is not shown by Prolific yet"
        PAID = "paid", "was paid"
        SEEN = "seen", "is shown as paid by the recruiter"

    batch = models.ForeignKey(Batch, models.PROTECT, related_name="payments")
    participant = models.ForeignKey(Participant, models.PROTECT, related_name="payments")
    part = models.CharField(max_length=8, choices=Part)
    amount = models.DecimalField(max_digits=10, decimal_places=2)
    state = models.CharField(max_length=8, choices=State, default=State.OPEN)

    class Meta:
        constraints = [
            models.UniqueConstraint(
                fields=["participant", "part"], condition=Q(state="open"), name="in_one_batch"
            )
        ]
