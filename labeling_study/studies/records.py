"""What a restore must not undo, kept in `records/` beside the database.

A study's record says who joined, who was erased, and what was paid. It holds no answer, and only
digests of participants' keys and recruiter ids.
"""

import hashlib
import logging
import os
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from datetime import datetime
from decimal import Decimal
from pathlib import Path
from typing import Any, Self

from django.conf import settings
from django.db import transaction
from django.utils import timezone
from filelock import BaseFileLock, FileLock
from pydantic import BaseModel, TypeAdapter, ValidationError, model_validator

from labeling_study.errors import StudyError
from labeling_study.studies.models import Batch, Participant, Payment, Study

log = logging.getLogger(__name__)
_REMOVED_ACCOUNTS = TypeAdapter(dict[str, datetime])


class ParticipantRecord(BaseModel):
    key_digest: str
    id_digest: str
    cohort: str
    number: int
    arm: str
    bonus: Decimal
    consented_at: datetime
    finished_at: datetime | None
    recruiter_status: str
    is_confirmed: bool
    decisions: str | None = None

    @classmethod
    def of(cls, participant: Participant) -> Self:
        id_digest = participant.study.digest(participant.recruiter_id)
        digests = {
            "key_digest": key_digest(participant),
            "id_digest": id_digest or participant.missing_id_digest,
        }
        return cls.model_validate(vars(participant) | digests)


class BatchRecord(BaseModel):
    """A batch, with each of its payments as (key digest, part, amount, state)."""

    number: int
    cohort: str
    kind: str
    made_at: datetime
    prolific_study: str = ""
    sent_at: datetime | None = None
    paid_at: datetime | None
    cancelled_at: datetime | None = None
    history: list[dict[str, str]] = []
    payments: list[tuple[str, str, Decimal, str]]

    @model_validator(mode="before")
    @classmethod
    def _fill_in_states(cls, values: dict[str, Any]) -> dict[str, Any]:
        """Read a batch of release 0.2.0 or before, whose payments all shared its state."""
        kind, State = values.get("kind"), Payment.State
        state = State.AWAITED if values.get("sent_at") else State.OPEN
        if values.get("paid_at"):
            state = State.SEEN if kind == Batch.Kind.FOUND else State.PAID
        is_reward = kind in (Batch.Kind.APPROVAL, Batch.Kind.FOUND)
        payments = [
            (name, part, *rest)
            if rest[1:]
            else (name, "reward" if is_reward else part, *rest, state)
            for name, part, *rest in values.get("payments", [])
        ]
        return values | {"payments": payments}


class Record(BaseModel):
    """A study's record. The first release's did not list the participants."""

    slug: str
    lists_everyone: bool = False
    saved_at: datetime | None = None
    reward: Decimal | None = None
    ids_destroyed_at: datetime | None = None
    scrubbed_at: datetime | None = None
    deleted_at: datetime | None = None
    refused_by_copies: list[str] = []
    participants: list[ParticipantRecord] = []
    withdrawn: dict[str, datetime] = {}
    batches: list[BatchRecord] = []


def key_digest(participant: Participant) -> str:
    return participant.missing_key_digest or hashlib.sha256(participant.key.encode()).hexdigest()


def read_records() -> dict[str, Record]:
    """Return the record of every study, by its token."""
    records = {}
    for path in _path("").glob("?" * 32 + ".json"):
        try:
            records[path.stem] = record = Record.model_validate_json(path.read_bytes())
        except ValidationError:
            raise StudyError(f"{path} is damaged. Put back a copy, or move it away.") from None
        with suppress(FileNotFoundError):
            for line in path.with_suffix(".jsonl").read_bytes().splitlines():
                # A power cut can leave half a line.
                with suppress(ValidationError):
                    record.participants.append(ParticipantRecord.model_validate_json(line))
        record.participants = [*{p.key_digest: p for p in record.participants}.values()]
    return records


@contextmanager
def _unless_the_disk_is_full(study: Study) -> Iterator[None]:
    """Log a failure to record a change. The change has happened, and is not reported as failed."""
    try:
        yield
    except OSError as error:
        log.error("%s: its record was not saved: %s", study, error)


def save_record(study: Study) -> None:
    """Write a study's whole record. Call this after the change has been committed."""
    with _unless_the_disk_is_full(study):
        write_record(study)


def write_record(study: Study) -> None:
    # The database is read inside the lock, so that an older reading never replaces a newer.
    with _lock():
        _write(study, _record(Study.objects.get(pk=study.pk)))


def record_deletion(study: Study, refused_by_copies: list[str]) -> None:
    """Replace a study's record by one that says that it was deleted."""
    record = Record(slug=study.slug, deleted_at=timezone.now(), refused_by_copies=refused_by_copies)
    with _unless_the_disk_is_full(study), _lock():
        _write(study, record)


def _write(study: Study, record: Record) -> None:
    _replace(path := _path(f"{study.token}.json"), record.model_dump_json().encode())
    path.with_suffix(".jsonl").unlink(missing_ok=True)


def save_all_records() -> None:
    for study in Study.objects.all():
        save_record(study)


def record_participant(participant: Participant) -> None:
    """Add to the record that someone has joined or finished, once the transaction commits.

    This appends a line, because writing the whole record would slow down as the study grows.
    """

    def append() -> None:
        if not (path := _path(f"{participant.study.token}.json")).exists():
            save_record(participant.study)
        with _lock(), path.with_suffix(".jsonl").open("a") as file:
            file.write(f"\n{ParticipantRecord.of(participant).model_dump_json()}")

    transaction.on_commit(append, robust=True)


def removed_accounts() -> dict[str, datetime]:
    """Return when each console account was removed, by its name."""
    path = _path("removed-accounts.json")
    return _REMOVED_ACCOUNTS.validate_json(path.read_bytes()) if path.exists() else {}


def record_removed_account(name: str) -> None:
    with _lock():
        removed = removed_accounts() | {name: timezone.now()}
        _replace(_path("removed-accounts.json"), _REMOVED_ACCOUNTS.dump_json(removed))


def _path(name: str) -> Path:
    return settings.HOME / "records" / name


def _lock() -> BaseFileLock:
    return FileLock(_path(".lock"))


def _replace(path: Path, content: bytes) -> None:
    with (partial := path.with_suffix(".partial")).open("wb") as file:
        file.write(content)
        file.flush()
        os.fsync(file.fileno())
    partial.replace(path)


def _record(study: Study) -> Record:
    batches = {
        batch.pk: BatchRecord.model_validate(vars(batch) | {"payments": []})
        for batch in study.batches.order_by("number")
    }
    for payment in Payment.objects.filter(batch__in=list(batches)).select_related("participant"):
        entry = key_digest(payment.participant), payment.part, payment.amount, payment.state
        batches[payment.batch_id].payments.append(entry)
    people = list(study.participants.order_by("number"))
    return Record(
        slug=study.slug,
        lists_everyone=True,
        saved_at=timezone.now(),
        reward=study.reward,
        scrubbed_at=study.scrubbed_at,
        ids_destroyed_at=study.ids_destroyed_at,
        participants=[ParticipantRecord.of(person) for person in people],
        withdrawn={key_digest(p): p.withdrawn_at for p in people if p.withdrawn_at},
        batches=list(batches.values()),
    )
