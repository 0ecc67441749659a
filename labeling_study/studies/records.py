"""A study's acts that must never be undone, kept in a file beside the database for `restore`.

It holds no answer and no recruiter id. Participants are named by a digest of their key.
"""

import hashlib
import os
from datetime import datetime
from decimal import Decimal
from pathlib import Path

from django.conf import settings
from filelock import FileLock
from pydantic import BaseModel

from labeling_study.studies.models import Participant, Payment, Study


class BatchRecord(BaseModel):
    number: int
    cohort: str
    kind: str
    made_at: datetime
    paid_at: datetime | None
    payments: list[tuple[str, str, Decimal]]


class Record(BaseModel):
    slug: str
    unchecked_since: datetime | None
    ids_destroyed_at: datetime | None
    withdrawn: dict[str, datetime]
    batches: list[BatchRecord]


def name_of(participant: Participant) -> str:
    return hashlib.sha256(participant.key.encode()).hexdigest()


def record_file(study: Study) -> Path:
    return settings.HOME / "records" / f"{study.token}.json"


def read_record(study: Study) -> Record | None:
    path = record_file(study)
    return Record.model_validate_json(path.read_bytes()) if path.exists() else None


def save_record(study: Study) -> None:
    """Call after the act has been committed."""
    path = record_file(study)
    path.parent.mkdir(exist_ok=True)
    # The database is read inside the lock, so that an older reading never replaces a newer.
    with FileLock(path.parent / ".lock"):
        partial = path.with_suffix(".partial")
        with partial.open("w") as file:
            file.write(_record(Study.objects.get(pk=study.pk)).model_dump_json(indent=1))
            file.flush()
            os.fsync(file.fileno())
        partial.replace(path)


def _record(study: Study) -> Record:
    batches = {
        batch.pk: BatchRecord.model_validate(vars(batch) | {"payments": []})
        for batch in study.batches.order_by("number")
    }
    for payment in Payment.objects.filter(batch__in=list(batches)).select_related("participant"):
        entry = name_of(payment.participant), payment.part, payment.amount
        batches[payment.batch_id].payments.append(entry)
    withdrawn = study.participants.exclude(withdrawn_at=None)
    return Record(
        slug=study.slug,
        unchecked_since=study.unchecked_since,
        ids_destroyed_at=study.ids_destroyed_at,
        withdrawn={name_of(p): p.withdrawn_at for p in withdrawn if p.withdrawn_at},
        batches=list(batches.values()),
    )
