"""Bring a study that was restored from a backup in line with what has happened since."""

from collections.abc import Iterator
from datetime import datetime

from labeling_study.studies.locks import changing
from labeling_study.studies.models import Batch, Payment, Study
from labeling_study.studies.privacy.erasure import erase, forget_ids
from labeling_study.studies.records import Record, name_of, read_record


def catch_up(study: Study, backed_up_at: datetime) -> list[str]:
    """Do again what its record holds, or else put its payments on hold. Returns what to tell."""
    record = read_record(study)
    told = list(_repeated(study, record)) if record else []
    with changing(study) as study:
        if record and record.ids_destroyed_at and not study.ids_destroyed_at:
            forget_ids(study, record.ids_destroyed_at)
            told.append("Its recruiter ids were destroyed again.")
        study.unchecked_since = record.unchecked_since if record else backed_up_at
        if study.unchecked_since:
            told.append(
                f"There is no record here of what happened after {study.unchecked_since:%F %R} UTC."
                " Anyone who was erased since is back, and batches paid since are not marked. "
                "Payments are on hold until you have redone those in the console."
            )
        if study.state == Study.State.OPEN:
            study.state = Study.State.PAUSED
            told.append("It is paused. Open it in the console.")
    return told


def _repeated(study: Study, record: Record) -> Iterator[str]:
    people = {name_of(participant): participant for participant in study.participants.all()}
    for name, at in record.withdrawn.items():
        if name in people and not people[name].withdrawn_at:
            erase(people[name], at)
            yield f"{people[name]} was erased again."
    for kept in record.batches:
        fields = kept.model_dump(exclude={"payments"})
        batch, is_new = Batch.objects.get_or_create(fields, study=study, number=kept.number)
        if is_new:
            Payment.objects.bulk_create(
                Payment(batch=batch, participant=people[name], part=part, amount=amount)
                for name, part, amount in kept.payments
                if name in people
            )
            yield f"Batch {batch.number} was made again."
        if kept.paid_at and (is_new or not batch.paid_at):
            Batch.objects.filter(pk=batch.pk).update(paid_at=kept.paid_at)
            yield f"Batch {batch.number} was marked as paid again."
