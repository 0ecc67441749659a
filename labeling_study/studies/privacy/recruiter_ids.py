"""Destroy a study's recruiter ids, once everyone has been paid."""

import logging
from datetime import datetime

from django.utils import timezone

from labeling_study.errors import StudyError
from labeling_study.studies.enrolment.assignment import is_present
from labeling_study.studies.locks import changing
from labeling_study.studies.models import Cohort, Demographics, PastParticipant, Study
from labeling_study.studies.payments.batches import failed_approvals
from labeling_study.studies.payments.demographics import anonymous
from labeling_study.studies.payments.ledger import creditors
from labeling_study.studies.privacy.erasure import remove_traces
from labeling_study.studies.records import save_record

log = logging.getLogger(__name__)


def obstacle_to_destroying_ids(study: Study) -> str | None:
    if study.state != Study.State.CLOSED:
        return "Close the study first."
    real = study.participants.filter(cohort=Cohort.REAL).exclude(recruiter_id="")
    if real.filter(is_present(study), finished_at=None, withdrawn_at=None).exists():
        return "Someone is still taking part. Wait until they have finished, and pay them."
    unpaid = real.filter(payments__isnull=False, payments__batch__paid_at=None).exists()
    owed = creditors(study, Cohort.REAL).filter(is_confirmed=True).exclude(recruiter_id="")
    if unpaid or owed.exists():
        return "Money is still owed. Put it in batches, and mark each as paid."
    return None


def destroy_ids(study: Study, give_up_on_held: bool = False) -> None:
    with changing(study) as study:
        if obstacle := obstacle_to_destroying_ids(study):
            raise StudyError(f"The ids were not destroyed. {obstacle}")
        is_held = creditors(study, Cohort.REAL).filter(is_confirmed=False).exists()
        if not give_up_on_held and (is_held or failed_approvals(study)):
            raise StudyError(
                "The ids were not destroyed. Some people are unpaid, because their id is not "
                "confirmed or their approval failed. See Payments."
            )
        forget_ids(study, timezone.now())
    save_record(study)
    remove_traces()
    log.info("%s: the recruiter ids were destroyed", study)


def id_digests(study: Study) -> list[str]:
    real = study.participants.filter(cohort=Cohort.REAL)
    # Sorted, so that their order does not tell whose they were.
    return sorted({study.digest(p.recruiter_id) or p.missing_id_digest for p in real} - {""})


def remember_digests(digests: list[str]) -> None:
    PastParticipant.objects.bulk_create(map(PastParticipant, digests), ignore_conflicts=True)


def forget_ids(study: Study, at: datetime) -> None:
    """Delete all that ties a pseudonym to a recruiter's id. The study must be `changing`."""
    remember_digests(id_digests(study))
    study.participants.update(recruiter_id="", session_digest="", missing_id_digest="")
    # The first release stored the recruiter's exact times.
    for row in Demographics.objects.filter(participant__study=study):
        row.values = anonymous(study, row.values)
        row.save()
    study.ids_destroyed_at, study.state = at, Study.State.CLOSED
