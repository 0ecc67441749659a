"""Bring a restored database in line with what `records/` says has happened since its backup."""

from collections.abc import Iterator
from datetime import datetime

from django.contrib.auth.models import User
from django.utils import timezone

from labeling_study.studies.flow.pages import COMPLETION
from labeling_study.studies.locks import changing
from labeling_study.studies.models import Batch, Cohort, Participant, Payment, Study, new_token
from labeling_study.studies.payments.batches import revise
from labeling_study.studies.payments.ledger import describe_pay
from labeling_study.studies.privacy.deletion import delete_rows
from labeling_study.studies.privacy.erasure import erase
from labeling_study.studies.privacy.recruiter_ids import forget_ids, id_digests
from labeling_study.studies.privacy.scrubbing import scrub
from labeling_study.studies.records import Record, read_records, removed_accounts

People = dict[str, Participant]


def replay_records(backed_up_at: datetime) -> Iterator[str]:
    """Redo what the records hold and the database lacks. Yield the lines to tell the researcher."""
    records = read_records()
    for token, record in records.items():
        if record.deleted_at and (deleted := Study.objects.filter(token=token).first()):
            delete_rows(deleted, record.refused_by_copies)
            yield (
                f"{deleted}: deleted again, as it was on {record.deleted_at:%F %R} UTC. To have it "
                f"back, move records/{token}.json out of the data folder, and restore again."
            )
    for study in Study.objects.order_by("slug"):
        yield f"{study}: restored."
        lost = Record(slug=study.slug, lists_everyone=True)
        for line in _replay_study(study, records.pop(study.token, lost), backed_up_at):
            yield f"  {line}"
    for record in records.values():
        if real := sum(person.cohort == Cohort.REAL for person in record.participants):
            yield f"{record.slug}: missing, as it is not in the backup. Real participants: {real}."
    for name, removed_at in removed_accounts().items():
        if User.objects.filter(username=name, date_joined__lt=removed_at).delete()[0]:
            yield f"The account {name} was removed again."
    yield (
        f"Settings, names, exclusions by hand, codings, demographics and passwords are as they "
        f"were on {backed_up_at:%F %R} UTC. Redo any later change to them."
    )


def _replay_study(study: Study, record: Record, backed_up_at: datetime) -> Iterator[str]:
    """Redo a study's record. That may itself be an older copy, so the payments are always held."""
    # A backup or a record from after an unchecked restore knows no more than that restore did.
    backup_until = study.unchecked_since or backed_up_at
    record_until = record.unchecked_since or record.saved_at or backup_until
    is_newer = not record.saved_at or (record_until, record.saved_at) > (backup_until, backed_up_at)
    people = {person.key_digest: person for person in study.participants.all()}
    missing = _update_participants(record, people, is_newer) + _add_newcomers(study, record, people)
    for name, at in record.withdrawn.items():
        if name in people and not people[name].withdrawn_at:
            erase(people[name], at)
            yield f"{people[name]} was erased again."
    yield from _redo_batches(study, record, people)
    with changing(study) as study:
        study.reward = record.reward if is_newer and record.reward is not None else study.reward
    revise(study, "")
    if missing:
        yield (
            "These people joined or finished after the backup, so their answers are missing. "
            "They keep their pseudonyms and their pay, and can't take part again:"
        )
        yield from (f"  {person}: {describe_pay(person)}" for person in missing)
    if not record.lists_everyone:
        yield "Its record is from release 0.1.0, and does not say who joined after the backup."
    if unknown := {name for batch in record.batches for name, *_ in batch.payments} - people.keys():
        yield f"People who were put in batches are missing, and unknown: {len(unknown)}."
    with changing(study) as study:
        digests = id_digests(study)
        if record.ids_destroyed_at and not study.ids_destroyed_at:
            forget_ids(study, record.ids_destroyed_at)
            yield "Its recruiter ids were destroyed again."
        if record.scrubbed_at and not study.scrubbed_at:
            scrub(study, digests)
            study.scrubbed_at = record.scrubbed_at
        known_until = max(backup_until, record_until)
        study.restored_at, study.unchecked_since = timezone.now(), known_until
        yield (
            f"Anyone who was erased after {known_until:%F %R} UTC may be back, and later payments "
            "may be missing. Payments are on hold until you have checked that in the console."
        )
        if study.state == Study.State.OPEN:
            study.state = Study.State.PAUSED
            yield "It is paused. Open it in the console."


def _update_participants(record: Record, people: People, is_newer: bool) -> list[Participant]:
    """Give people the pay and the status in the record, and return those who finished since."""
    finished_since = []
    for entry in record.participants:
        if not (person := people.get(entry.key_digest)):
            continue
        if entry.finished_at or entry.key_digest in record.withdrawn:
            person.bonus = max(person.bonus, entry.bonus)
        if record.scrubbed_at:
            person.number = entry.number
        if is_newer:
            standing = {"recruiter_status", "is_confirmed", "decisions"}
            vars(person).update(entry.model_dump(include=standing, exclude_none=True))
        if entry.finished_at and not person.finished_at:
            person.finished_at, person.page = entry.finished_at, COMPLETION.name
            person.missing_key_digest = entry.key_digest
            finished_since.append(person)
        person.save()
    return finished_since


def _add_newcomers(study: Study, record: Record, people: People) -> list[Participant]:
    """Add a row to `people` for everyone whom the backup lacks, to hold their pseudonym and pay."""
    taken, newcomers = {(person.cohort, person.number) for person in people.values()}, []
    for entry in record.participants:
        if entry.key_digest not in people and (entry.cohort, entry.number) not in taken:
            known = entry.model_dump(exclude={"key_digest", "id_digest"}, exclude_none=True)
            known |= {"missing_key_digest": entry.key_digest, "missing_id_digest": entry.id_digest}
            person = study.participants.create(
                key=new_token(), page="missing", has_left=True, **known
            )
            people[entry.key_digest] = person
            newcomers.append(person)
    return newcomers


def _redo_batches(study: Study, record: Record, people: People) -> Iterator[str]:
    """Give each batch the state and the payments in the record, unless the backup's are newer."""
    payments = []
    for recorded in record.batches:
        batch = study.batches.filter(made_at=recorded.made_at).first()
        # The first release kept no history, and could only go from unpaid to paid.
        progress = len(recorded.history), bool(recorded.paid_at)
        if batch and (len(batch.history), bool(batch.paid_at)) >= progress:
            continue
        is_taken = study.batches.filter(number=recorded.number).exists()
        number = study.next_batch_number() if is_taken else recorded.number
        batch = batch or Batch(study=study, number=number)
        vars(batch).update(recorded.model_dump(exclude={"payments", "number"}))
        batch.save()
        batch.payments.all().delete()
        payments += [
            Payment(batch=batch, participant=people[name], part=part, amount=amount, state=state)
            for name, part, amount, state in recorded.payments
            if name in people
        ]
        unpaid = "sent to Prolific" if batch.sent_at else "unpaid"
        state = "marked as paid" if batch.paid_at else "cancelled" if batch.cancelled_at else unpaid
        yield f"Batch {batch.number} is {state} again, as the record has it."
    # All of the backup's lines go first, since nobody can wait in two batches at once.
    Payment.objects.bulk_create(payments, ignore_conflicts=True)
