"""Delete a study with all of its participants' data, in a way that no restore undoes."""

import logging
import shutil
import time
from collections.abc import Iterator
from typing import Any

from django.conf import settings
from django.db import transaction
from django.db.models import QuerySet
from django.utils import timezone
from filelock import FileLock

from labeling_study.errors import StudyError
from labeling_study.hosting.data_folder import analysis_folder
from labeling_study.studies.locks import changing
from labeling_study.studies.models import Cohort, Participant, Payment, Study
from labeling_study.studies.payments.ledger import obstacle_to_closing_accounts
from labeling_study.studies.privacy.erasure import remove_traces
from labeling_study.studies.privacy.recruiter_ids import id_digests, remember_digests
from labeling_study.studies.records import Record, save_record
from labeling_study.studies.tasks import task_of

log = logging.getLogger(__name__)
PEOPLE_AT_ONCE, ROWS_AT_ONCE = 100, 5000


def obstacle_to_deleting(study: Study) -> str | None:
    if study.state == Study.State.OPEN and study.real_participants.exists():
        return "People have taken part, and more can join. Close the study first."
    return obstacle_to_closing_accounts(study)


def delete_study(study: Study) -> None:
    """Delete a study, a few people at a time, so that other studies can save answers meanwhile.

    A deletion that is cut off leaves a closed study with fewer people. Its payments are on hold.
    """
    with FileLock(settings.HOME / "deleting.lock"):
        # The second click of a double click finds its work done.
        if not Study.objects.filter(pk=study.pk).exists():
            return
        with changing(study) as study:
            if obstacle := obstacle_to_deleting(study):
                raise StudyError(f"Nothing was deleted. {obstacle}")
            refused = remember_digests(id_digests(study).values() if study.copies.exists() else [])
            study.state, study.unchecked_since = Study.State.CLOSED, timezone.now()
        for people in _in_turns(study.participants.all(), PEOPLE_AT_ONCE):
            _delete_people(people)
        for shared in task_of(study).shared_rows(study):
            for rows in _in_turns(shared, ROWS_AT_ONCE):
                rows.delete()
        delete_rows(study, refused)
        deleted = Record(slug=study.slug, deleted_at=timezone.now(), refused_by_copies=refused)
        save_record(study, deleted)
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
    _delete_people(study.participants.all())
    study.batches.all().delete()
    task_of(study).delete_materials(study)
    Study.objects.filter(pk=study.pk).delete()
    for cohort in Cohort.values:
        shutil.rmtree(folder := analysis_folder(study.token, cohort), ignore_errors=True)
        folder.with_suffix(".log").unlink(missing_ok=True)


@transaction.atomic
def _delete_people(people: QuerySet[Participant]) -> None:
    Payment.objects.filter(participant__in=people).delete()
    people.delete()


def _in_turns(rows: QuerySet[Any], size: int) -> Iterator[QuerySet[Any]]:
    """Yield the rows in groups, with a pause after each. The first group is left for the end."""
    keys = list(rows.values_list("pk", flat=True))
    for first in range(size, len(keys), size):
        yield rows.filter(pk__in=keys[first : first + size])
        # A writer that waits for SQLite tries again every tenth of a second.
        time.sleep(0.12)
