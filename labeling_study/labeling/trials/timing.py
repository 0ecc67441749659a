"""A trial's clock, its timed look and its time limit. An attention check has no look or limit."""

from datetime import datetime, timedelta

from django.db import connection
from django.utils import timezone

from labeling_study.labeling.models import Answer, Trial
from labeling_study.labeling.trials.practice import lessons
from labeling_study.studies.models import Participant
from labeling_study.studies.sql import execute

# An answer that is sent at the limit takes a moment to arrive.
GRACE = timedelta(seconds=3)
MILLISECOND = timedelta(milliseconds=1)

_START_CLOCK = (
    "UPDATE labeling_trial SET shown_at = %s "
    "WHERE participant_id = %s AND position = %s AND shown_at IS NULL"
)


def start_clock(participant: Participant, position: int, at: datetime) -> None:
    """Note when a trial could first be answered. A reload does not move that moment."""
    execute(_START_CLOCK, [connection.ops.adapt_datetimefield_value(at), participant.pk, position])


def start_later_step(participant: Participant, position: int, step: int, at: datetime) -> None:
    """Note when a step after the first could be answered. A reload does not move that moment."""
    due = participant.trials.filter(position=position, step=step, step_shown_at=None)
    due.update(step_shown_at=at)


def mark_served(trial: Trial) -> None:
    """Note when an item was first handed over, if anything is timed from then."""
    minimum = trial.participant.study.materials.design.trials.minimum_seconds
    has_wait = minimum or trial.condition_settings.delay_seconds
    if not trial.served_at and (has_wait or look_ms(trial) or time_limit(trial)):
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


def _counted_from(trial: Trial) -> datetime | None:
    return trial.shown_at if trial.step == 1 else trial.step_shown_at


def clock_state(trial: Trial) -> dict[str, int | None]:
    """Return the times for the page. A limit does not run until the page has shown the step."""
    now, limit = timezone.now(), time_limit(trial)
    left = limit
    if limit and (start := _counted_from(trial)):
        left = max(timedelta(0), min(limit, start + limit - now))
    elapsed = now - trial.shown_at if trial.shown_at else None
    times = {"elapsed_ms": elapsed, "limit_ms": limit, "left_ms": left}
    return {name: None if time is None else time // MILLISECOND for name, time in times.items()}


def is_late(trial: Trial, previous: Answer | None, limit: timedelta) -> bool:
    """Return whether an answer that arrives now has missed the limit, by the server's clock."""
    # A page that has not said when it showed the step must gain nothing by that.
    start = _counted_from(trial) or (previous.saved_at if previous else trial.served_at)
    return start is not None and timezone.now() > start + limit + GRACE
