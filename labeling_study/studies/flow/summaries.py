"""Keep each participant's summary in the database, so that the monitor reads one row for each."""

from collections.abc import Iterable
from datetime import datetime

from django.db.models import F, Q

from labeling_study.studies.locks import locked
from labeling_study.studies.models import Participant, StoredSummary, Study
from labeling_study.studies.tasks import Summary, task_of


def store_summary(participant: Participant) -> None:
    """Store the summary of someone who has finished or left. The participant must be locked."""
    study = participant.study
    (summary,) = task_of(study).summaries(study, study.participants.filter(pk=participant.pk))
    _save([_row(summary, None if participant.finished_at else participant.last_seen_at)])


def refresh_summaries(study: Study, cohort: str) -> None:
    """Store the summaries that are missing, and those of people who have been heard from since."""
    people = study.participants.filter(cohort=cohort, withdrawn_at=None)
    stale = people.filter(Q(stored_summary=None) | Q(stored_summary__seen_at__lt=F("last_seen_at")))
    summaries = task_of(study).summaries(study, stale)
    if rows := [_row(summary, summary.participant.last_seen_at) for summary in summaries]:
        # The lock keeps a summary from being stored for someone who was erased meanwhile.
        with locked(study):
            remaining = set(people.values_list("pk", flat=True))
            _save(row for row in rows if row.pk in remaining)


def _row(summary: Summary, seen_at: datetime | None) -> StoredSummary:
    return StoredSummary(
        participant_id=summary.participant.pk,
        seen_at=seen_at,
        response_ms=" ".join(map(str, summary.response_ms)),
        flags=" ".join(summary.flags),
        n_correct=summary.n_correct,
    )


def _save(rows: Iterable[StoredSummary]) -> None:
    fields = ["seen_at", "response_ms", "flags", "n_correct"]
    StoredSummary.objects.bulk_create(
        rows, update_conflicts=True, unique_fields=["participant"], update_fields=fields
    )
