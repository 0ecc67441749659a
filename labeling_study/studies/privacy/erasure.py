"""Exclude a participant, erase one, or destroy a study's recruiter ids. Money owed stays owed."""

import logging
from datetime import datetime

from django.db import connection
from django.utils import timezone

from labeling_study.errors import StudyError
from labeling_study.hosting.scratch import sweep
from labeling_study.studies.enrolment.assignment import is_present
from labeling_study.studies.enrolment.prolific import digest_of
from labeling_study.studies.flow.pages import WITHDRAWN
from labeling_study.studies.locks import changing, locked
from labeling_study.studies.models import Cohort, Demographics, Participant, PastParticipant, Study
from labeling_study.studies.payments.ledger import debts
from labeling_study.studies.records import save_record
from labeling_study.studies.tasks import task_of

log = logging.getLogger(__name__)


def exclude(participant: Participant, reason: str) -> None:
    """Their data stays, with the reason beside it. An empty reason takes them back in."""
    Participant.objects.filter(pk=participant.pk, withdrawn_at=None).update(exclusion_reason=reason)


def withdraw(participant: Participant) -> None:
    erase(participant, timezone.now())
    save_record(participant.study)
    _leave_no_trace()
    log.info("%s: %s was withdrawn", participant.study, participant)


def erase(participant: Participant, at: datetime) -> None:
    with locked(participant.study) as study:
        # The row's lock keeps an answer that is on its way from being saved after the erasure.
        participant = study.participants.select_for_update().get(pk=participant.pk)
        if participant.withdrawn_at:
            return
        task_of(study).erase(participant)
        participant.events.all().delete()
        Demographics.objects.filter(participant=participant).delete()
        participant.withdrawn_at, participant.page = at, WITHDRAWN.name
        participant.exclusion_reason, participant.comprehension_attempts = "", 0
        participant.save()


def obstacle_to_destroying_ids(study: Study) -> str | None:
    if study.state != Study.State.CLOSED:
        return "Close the study first."
    real = study.participants.filter(cohort=Cohort.REAL).exclude(recruiter_id="")
    if real.filter(is_present(study), finished_at=None, withdrawn_at=None).exists():
        return "Someone is still taking part. Wait until they have finished, and pay them."
    unpaid = real.filter(payments__isnull=False, payments__batch__paid_at=None).exists()
    owed = (debt for debt in debts(study, Cohort.REAL) if debt.participant.recruiter_id)
    if unpaid or any(not debt.is_held for debt in owed):
        return "Money is still owed. Put it in batches, and mark each as paid."
    return None


def destroy_ids(study: Study, give_up_on_held: bool = False) -> None:
    with changing(study) as study:
        if obstacle := obstacle_to_destroying_ids(study):
            raise StudyError(f"The ids were not destroyed. {obstacle}")
        if not give_up_on_held and any(debt.is_held for debt in debts(study, Cohort.REAL)):
            raise StudyError("The ids were not destroyed. Some are not confirmed, and are unpaid.")
        forget_ids(study, timezone.now())
    save_record(study)
    _leave_no_trace()
    log.info("%s: the recruiter ids were destroyed", study)


def forget_ids(study: Study, at: datetime) -> None:
    """The study must be `changing`."""
    real = study.participants.filter(cohort=Cohort.REAL).exclude(recruiter_id="")
    # Sorted, so that their order does not tell whose they were.
    digests = sorted(digest_of(study, name) for name in real.values_list("recruiter_id", flat=True))
    PastParticipant.objects.bulk_create(map(PastParticipant, digests), ignore_conflicts=True)
    study.participants.update(recruiter_id="")
    study.ids_destroyed_at, study.state = at, Study.State.CLOSED


def _leave_no_trace() -> None:
    sweep()
    # SQLite overwrites deleted rows, but its log still has the old pages.
    if connection.vendor == "sqlite" and not connection.in_atomic_block:
        with connection.cursor() as cursor:
            # It would wait for an export that is reading, and hold up everyone's answers meanwhile.
            patience = cursor.execute("PRAGMA busy_timeout").fetchone()[0]
            cursor.execute("PRAGMA busy_timeout = 200")
            cursor.execute("PRAGMA wal_checkpoint(TRUNCATE)")
            cursor.execute(f"PRAGMA busy_timeout = {int(patience)}")
