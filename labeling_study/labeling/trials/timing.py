"""A trial's clock: its timed look, its time limit, and the waits before the advice and an answer.

An attention check has none of these.
"""

from collections.abc import Mapping
from datetime import datetime, timedelta

from django.db import connection
from django.utils import timezone

from labeling_study.labeling.models import Trial
from labeling_study.studies.models import Cohort, Participant
from labeling_study.studies.sql import execute

# An answer that is sent at the limit takes a moment to arrive.
GRACE = timedelta(seconds=3)
# A page's clock may run a little ahead of the server's.
TOLERANCE_MS = 200
MILLISECOND = timedelta(milliseconds=1)

_START_CLOCK = (
    "UPDATE labeling_trial SET shown_at = %s "
    "WHERE participant_id = %s AND position = %s AND shown_at IS NULL"
)


def start_clock(participant: Participant, kind: str, detail: Mapping, at: datetime) -> None:
    """Note when the page says that a step was first shown. A reload does not move that moment."""
    position, step = detail.get("position"), detail.get("step")
    if kind == "painted" and type(position) is int:
        moment = connection.ops.adapt_datetimefield_value(at)
        execute(_START_CLOCK, [moment, participant.pk, position])
    elif kind == "step_shown" and type(position) is int and type(step) is int:
        due = participant.trials.filter(position=position, step=step, step_shown_at=None)
        due.update(step_shown_at=at)


def mark_served(trial: Trial) -> None:
    """Note when an item was first handed over, if anything is timed from then."""
    has_wait = trial.design.trials.minimum_seconds or trial.condition_settings.delay_seconds
    if not trial.served_at and (has_wait or look_ms(trial) or time_limit(trial)):
        Trial.objects.filter(pk=trial.pk, served_at=None).update(served_at=timezone.now())


def look_ms(trial: Trial) -> int | None:
    """Return for how long the item is shown, or None if it stays."""
    return trial.design.trials.exposure_ms if trial.candidate else None


def awaits_look(trial: Trial) -> bool:
    return bool(look_ms(trial)) and not trial.served_at


def is_held(trial: Trial) -> bool:
    """Tell whether the advice still waits for a request or a delay."""
    return trial.advice_ms is None and bool(trial.candidate) and trial.condition_settings.is_held


def time_limit(trial: Trial) -> timedelta | None:
    """Return the time for the answer that is due. There is no limit while a search is taught."""
    seconds = trial.design.trials.time_limit_seconds
    return timedelta(seconds=seconds) if seconds and trial.candidate and not trial.lessons else None


def _served_at(trial: Trial) -> datetime | None:
    return trial.previous_answer.saved_at if trial.previous_answer else trial.served_at


def _shown_at(trial: Trial) -> datetime | None:
    return trial.shown_at if trial.step == 1 else trial.step_shown_at


def waits(trial: Trial) -> dict[str, int]:
    """Return what is left of the delay, and of the time in which no answer is taken.

    Both count from when the server handed the step over. A simulated participant never waits.
    """
    delay = (trial.step == trial.steps and trial.condition_settings.delay_seconds) or 0
    wait = max(delay, trial.design.trials.minimum_seconds or 0)
    if not (wait and trial.candidate) or trial.participant.cohort == Cohort.SIMULATED:
        return {"delay_ms": 0, "wait_ms": 0}
    passed = (timezone.now() - start).total_seconds() if (start := _served_at(trial)) else 0
    left = {"delay_ms": delay - passed, "wait_ms": wait - passed}
    return {name: max(0, round(1000 * seconds)) for name, seconds in left.items()}


def clock_state(trial: Trial) -> dict[str, int | None]:
    """Return the times for the page. A limit does not run until the page has shown the step."""
    now = timezone.now()
    left = limit = time_limit(trial)
    if limit and (start := _shown_at(trial)):
        left = max(timedelta(0), min(limit, start + limit - now))
    elapsed = now - trial.shown_at if trial.shown_at else None
    times = {"elapsed_ms": elapsed, "limit_ms": limit, "left_ms": left}
    return {name: None if time is None else time // MILLISECOND for name, time in times.items()}


def is_late(trial: Trial, limit: timedelta) -> bool:
    """Tell whether an answer that arrives now has missed the limit, by the server's clock."""
    # A page that has not said when it showed the step must gain nothing by that.
    start = _shown_at(trial) or _served_at(trial)
    return start is not None and timezone.now() > start + limit + GRACE
