"""What a restore must not undo, kept in `records/` beside the database.

A study's record says who joined, who was erased, and what was paid. It holds no answer, and only
digests of participants' keys and recruiter ids.
"""

import logging
import os
from contextlib import suppress
from datetime import datetime
from decimal import Decimal
from pathlib import Path
from typing import Any

from django.conf import settings
from django.db import transaction
from django.utils import timezone
from filelock import FileLock
from pydantic import BaseModel, TypeAdapter, ValidationError, model_validator

from labeling_study.errors import StudyError
from labeling_study.studies.models import Batch, Participant, Payment, Study

log = logging.getLogger(__name__)
_REMOVED_ACCOUNTS = TypeAdapter(dict[str, datetime])


class ParticipantRecord(BaseModel, from_attributes=True):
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
        paid = State.SEEN if kind == Batch.Kind.FOUND else State.PAID
        unpaid = State.AWAITED if values.get("sent_at") else State.OPEN
        is_reward = kind in (Batch.Kind.APPROVAL, Batch.Kind.FOUND)
        for payment in values.get("payments", []):
            if len(payment) == 3:
                payment[1] = Payment.Part.REWARD if is_reward else payment[1]
                payment.append(paid if values.get("paid_at") else unpaid)
        return values


class Record(BaseModel):
    """A study's record. The first release's did not list the participants.

    It knows all that happened until `saved_at`, or only until `unchecked_since` if it has that.
    """

    slug: str
    lists_everyone: bool = False
    saved_at: datetime | None = None
    unchecked_since: datetime | None = None
    reward: Decimal | None = None
    ids_destroyed_at: datetime | None = None
    scrubbed_at: datetime | None = None
    deleted_at: datetime | None = None
    refused_by_copies: list[str] = []
    participants: list[ParticipantRecord] = []
    withdrawn: dict[str, datetime] = {}
    batches: list[BatchRecord] = []

    def progress(self) -> int:
        """Count the events that it holds. Of two records of a study, the later has no fewer."""
        finishes = sum(bool(person.finished_at) for person in self.participants)
        acts = sum(len(batch.history) for batch in self.batches)
        endings = sum(map(bool, (self.ids_destroyed_at, self.scrubbed_at)))
        return len(self.participants) + finishes + len(self.withdrawn) + acts + endings


def read_records() -> dict[str, Record]:
    """Return the record of every study, by its token."""
    return {path.stem: _read(path) for path in _path("").glob("?" * 32 + ".json")}


def _read(path: Path) -> Record:
    try:
        record = Record.model_validate_json(path.read_bytes())
    except ValidationError:
        raise StudyError(f"{path} is damaged. Put back a copy, or move it away.") from None
    with suppress(FileNotFoundError):
        for line in path.with_suffix(".jsonl").read_bytes().splitlines():
            # A power cut can leave half a line.
            with suppress(ValidationError):
                record.participants.append(ParticipantRecord.model_validate_json(line))
    record.participants = [*{p.key_digest: p for p in record.participants}.values()]
    return record


def save_record(study: Study, record: Record | None = None) -> None:
    """Write a study's record after a change. A full disk is only logged, as the change is done."""
    try:
        write_record(study, record)
    except OSError as error:
        log.error("%s: its record was not saved: %s", study, error)


def write_record(study: Study, record: Record | None = None) -> None:
    """Write the whole record: by default, that of the study as the database has it."""
    # The database is read inside the lock, so that an older reading never replaces a newer.
    with FileLock(_path(".lock")):
        record = record or _record(Study.objects.get(pk=study.pk))
        _replace(path := _path(f"{study.token}.json"), record.model_dump_json().encode())
        path.with_suffix(".jsonl").unlink(missing_ok=True)


def save_all_records() -> None:
    for study in Study.objects.all():
        save_record(study)


def repair_records() -> None:
    """Write each record that is lost, damaged or behind the database, as after a full disk.

    Any other stays, because it may be a newer copy that was put here for a restore.
    """
    for study in Study.objects.all():
        with suppress(FileNotFoundError, StudyError):
            record = _read(_path(f"{study.token}.json"))
            if record.deleted_at or record.progress() >= _record(study).progress():
                continue
        save_record(study)


def record_participant(participant: Participant) -> None:
    """Add to the record that someone has joined or finished, once the transaction commits.

    This appends a line, because writing the whole record would slow down as the study grows.
    """

    def append() -> None:
        if not (path := _path(f"{participant.study.token}.json")).exists():
            save_record(participant.study)
        with FileLock(_path(".lock")), path.with_suffix(".jsonl").open("a") as file:
            file.write(f"\n{ParticipantRecord.model_validate(participant).model_dump_json()}")

    transaction.on_commit(append, robust=True)


def removed_accounts() -> dict[str, datetime]:
    """Return when each console account was removed, by its name."""
    path = _path("removed-accounts.json")
    return _REMOVED_ACCOUNTS.validate_json(path.read_bytes()) if path.exists() else {}


def record_removed_account(name: str) -> None:
    with FileLock(_path(".lock")):
        removed = removed_accounts() | {name: timezone.now()}
        _replace(_path("removed-accounts.json"), _REMOVED_ACCOUNTS.dump_json(removed))


def _path(name: str) -> Path:
    return settings.HOME / "records" / name


def _replace(path: Path, content: bytes) -> None:
    with (partial := path.with_suffix(".partial")).open("wb") as file:
        file.write(content)
        file.flush()
        os.fsync(file.fileno())
    partial.replace(path)


def _record(study: Study) -> Record:
    people = list(study.participants.order_by("number"))
    batches = {
        batch.pk: BatchRecord.model_validate(vars(batch) | {"payments": []})
        for batch in study.batches.order_by("number")
    }
    for line in Payment.objects.filter(batch__in=batches).select_related("participant"):
        entry = line.participant.key_digest, line.part, line.amount, line.state
        batches[line.batch_id].payments.append(entry)
    return Record(
        slug=study.slug,
        lists_everyone=True,
        saved_at=timezone.now(),
        unchecked_since=study.unchecked_since,
        reward=study.reward,
        scrubbed_at=study.scrubbed_at,
        ids_destroyed_at=study.ids_destroyed_at,
        participants=[ParticipantRecord.model_validate(person) for person in people],
        withdrawn={p.key_digest: p.withdrawn_at for p in people if p.withdrawn_at},
        batches=list(batches.values()),
    )
