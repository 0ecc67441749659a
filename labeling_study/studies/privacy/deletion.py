"""Delete a study with all of its participants' data, in a way that no restore undoes."""

import logging
import shutil

from django.db import transaction

from labeling_study.errors import StudyError
from labeling_study.hosting.data_folder import analysis_folder
from labeling_study.studies.enrolment.assignment import is_present
from labeling_study.studies.locks import changing, locked
from labeling_study.studies.models import Cohort, Payment, Study
from labeling_study.studies.payments.batches import failed_approvals
from labeling_study.studies.payments.ledger import balance
from labeling_study.studies.payments.money import format_money
from labeling_study.studies.privacy.erasure import remove_traces
from labeling_study.studies.privacy.recruiter_ids import id_digests, remember_digests
from labeling_study.studies.records import record_deletion

log = logging.getLogger(__name__)


def obstacle_to_deleting(study: Study) -> str | None:
    real = study.participants.filter(cohort=Cohort.REAL)
    if study.state == Study.State.OPEN and real.exists():
        return "People have taken part, and more can join. Close the study first."
    if real.filter(is_present(study), finished_at=None, withdrawn_at=None).exists():
        return "Someone is still taking part. Wait until they have finished."
    money = balance(study, Cohort.REAL)
    # Whoever destroyed the ids has chosen to leave the unconfirmed ones unpaid.
    failed = sum(payment.amount for payment in failed_approvals(study))
    if owed := money.owed - money.held if study.ids_destroyed_at else money.owed + failed:
        return f"Participants are still owed {format_money(owed, study)}. Pay them first."
    return None


def delete_study(study: Study) -> None:
    with locked(study) as study:
        if obstacle := obstacle_to_deleting(study):
            raise StudyError(f"Nothing was deleted. {obstacle}")
        refused = id_digests(study) if study.copies.exists() else []
        delete_rows(study, refused)
    record_deletion(study, refused)
    remove_traces()
    log.info("%s was deleted", study)


@transaction.atomic
def delete_rows(study: Study, refused: list[str]) -> None:
    """Delete a study. Its copies go on refusing the ids that have the `refused` digests."""
    remember_digests(refused)
    for copy in study.copies.all():
        with changing(copy) as copy:
            copy.pilot_id = study.pilot_id
            copy.deleted_pilots += [study.token, *study.deleted_pilots]
    Payment.objects.filter(batch__study=study).delete()
    study.batches.all().delete()
    study.participants.all().delete()
    Study.objects.filter(pk=study.pk).delete()
    for cohort in Cohort.values:
        shutil.rmtree(folder := analysis_folder(study.token, cohort), ignore_errors=True)
        folder.with_suffix(".log").unlink(missing_ok=True)
