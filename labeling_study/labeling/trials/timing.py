"""A trial's clock, its timed look and its time limit. An attention check has no look or limit."""

from datetime import datetime, timedelta

from django.db import connection
from django.utils import timezone

from labeling_study.labeling.models import Answer, Trial
from labeling_study.labeling.trials.practice import lessons
from labeling_study.studies.models import Participant
from labeling_study.studies.sql import execute

# An answer that was given in time can be this late on a poor connection.
GRACE = timedelta(seconds=10)
TIME_TO_PAINT = timedelta(seconds=1)

_START_CLOCK = (
    "UPDATE labeling_trial SET shown_at = %s "
    "WHERE participant_id = %s AND position = %s AND shown_at IS NULL"
)


def start_clock(participant: Participant, position: int, at: datetime) -> None:
    """Note when a trial could first be answered. A reload does not move that moment."""
    execute(_START_CLOCK, [connection.ops.adapt_datetimefield_value(at), participant.pk, position])


def mark_served(trial: Trial) -> None:
    """Note when an item was first handed over, if a look or a limit depends on that."""
    if not trial.served_at and (look_ms(trial) or time_limit(trial)):
        Trial.objects.filter(pk=trial.pk, served_at=None).update(served_at=timezone.now())


def look_ms(trial: Trial) -> int | None:
    """Return for how long the item is shown, or None if it stays."""
    return trial.participant.study.materials.design.trials.exposure_ms if trial.candidate else None


def awaits_look(trial: Trial) -> bool:
    return bool(look_ms(trial)) and not trial.served_at


def time_limit(trial: Trial) -> timedelta | None:
    """Return the time for the answer that is due. There is no limit while a search is taught."""
    seconds = trial.participant.study.materials.design.trials.time_limit_seconds
    if seconds and trial.candidate and not lessons(trial):
        return timedelta(seconds=seconds)
    return None


def time_left(trial: Trial, previous: Answer | None) -> timedelta | None:
    """Return what is left of the limit, which is negative once it is over."""
    if (limit := time_limit(trial)) is None:
        return None
    started_at = previous.saved_at if previous else trial.shown_at
    if not started_at and trial.served_at:
        # The page has not said when it painted the item, and must gain nothing by that.
        started_at = trial.served_at + TIME_TO_PAINT + timedelta(milliseconds=look_ms(trial) or 0)
    return min(limit, started_at + limit - timezone.now()) if started_at else limit
