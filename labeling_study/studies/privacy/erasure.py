"""Exclude a participant from the analysis, or erase their data. Money owed stays owed."""

import logging
import shutil
import sqlite3
from contextlib import closing, suppress
from datetime import datetime

from django.conf import settings
from django.db import connection
from django.utils import timezone

from labeling_study.hosting.data_folder import analysis_folder
from labeling_study.hosting.scratch import sweep
from labeling_study.studies.flow.pages import WITHDRAWN
from labeling_study.studies.locks import locked
from labeling_study.studies.models import Demographics, Participant, StoredSummary
from labeling_study.studies.records import save_record
from labeling_study.studies.tasks import task_of

log = logging.getLogger(__name__)


def exclude(participant: Participant, reason: str) -> None:
    """Exclude a participant from the analysis, and keep their data. An empty reason undoes that."""
    _delete_report_with_their_reason(participant)
    Participant.objects.filter(pk=participant.pk, withdrawn_at=None).update(exclusion_reason=reason)


def withdraw(participant: Participant) -> None:
    """Erase a participant's data now, in a way that no restore undoes."""
    erase(participant, timezone.now())
    save_record(participant.study)
    remove_traces()
    log.info("%s: %s was withdrawn", participant.study, participant)


def erase(participant: Participant, at: datetime) -> None:
    with locked(participant.study) as study:
        # The row's lock keeps an answer that is on its way from being saved after the erasure.
        participant = study.participants.select_for_update().get(pk=participant.pk)
        if participant.withdrawn_at:
            return
        task_of(study).erase(participant)
        participant.events.all().delete()
        participant.question_answers.all().delete()
        Demographics.objects.filter(participant=participant).delete()
        StoredSummary.objects.filter(participant=participant).delete()
        _delete_report_with_their_reason(participant)
        participant.withdrawn_at, participant.page = at, WITHDRAWN.name
        participant.exclusion_reason, participant.comprehension_attempts = "", 0
        participant.save()


def _delete_report_with_their_reason(participant: Participant) -> None:
    """Delete the console's analysis if it may quote the reason why this person is excluded."""
    if participant.exclusion_reason:
        folder = analysis_folder(participant.study.token, participant.cohort)
        shutil.rmtree(folder, ignore_errors=True)


def remove_traces() -> None:
    """Remove the copies of deleted rows that temporary folders and SQLite's log may still hold."""
    sweep(settings.HOME)
    if connection.vendor == "sqlite" and not connection.in_atomic_block:
        # A checkpoint holds up everyone's answers while it waits for an export, so it waits little.
        # If it fails, as with a full disk, a later one overwrites the copies.
        file = connection.settings_dict["NAME"]
        with suppress(sqlite3.Error), closing(sqlite3.connect(file, timeout=0.2)) as database:
            database.execute("PRAGMA wal_checkpoint(TRUNCATE)")
