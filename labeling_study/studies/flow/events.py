"""The record of what participants did, which their browsers send in batches."""

import json
from collections.abc import Mapping
from datetime import datetime, timedelta
from operator import attrgetter
from typing import Annotated

from django.db import connection
from django.http import HttpResponse
from django.utils import timezone
from drf_spectacular.utils import extend_schema
from pydantic import AfterValidator, BaseModel, Field
from rest_framework import exceptions
from rest_framework.decorators import api_view
from rest_framework.request import Request

from labeling_study.studies.flow.api import MAX_MS, parsed
from labeling_study.studies.flow.summaries import store_summary
from labeling_study.studies.locks import mark_active
from labeling_study.studies.models import Participant, Study
from labeling_study.studies.sql import execute
from labeling_study.studies.tasks import task_of

MAX_PER_BATCH = 100
MAX_PER_MINUTE = 1_200
MAX_PER_PARTICIPANT = 30_000
# A page sends its events just after an absence begins, and just after it ends.
SENDING_TIME = timedelta(seconds=2)

SERVER_KINDS = {
    "page_done": "The participant went on from this page.",
    "comprehension_failed": "The comprehension questions listed were answered wrongly.",
}
BROWSER_KINDS = {
    "window": "The window's width, height and pixel ratio, when a page opens or is resized.",
    "away": "The window lost focus, was hidden or was closed, for duration_ms.",
}

_COUNT = (
    "SELECT COUNT(*), COUNT(CASE WHEN received_at >= %s THEN 1 END) FROM studies_event "
    "WHERE participant_id = %s"
)
_FIELDS = ("token", "kind", "page", "trial", "step", "time_ms", "duration_ms")
_INSERT = (
    f"INSERT INTO studies_event (participant_id, received_at, detail, {', '.join(_FIELDS)}) "
    f"VALUES (%s, %s, %s{', %s' * len(_FIELDS)}) ON CONFLICT DO NOTHING"
)

Milliseconds = Annotated[int, Field(ge=0, le=MAX_MS)]
DetailName = Annotated[str, Field(pattern=r"^[a-z_]{1,20}$")]
# PostgreSQL stores no NUL.
DetailText = Annotated[
    str, Field(max_length=200), AfterValidator(lambda s: s.replace("\0", "\ufffd"))
]
DetailNumber = (
    Annotated[int, Field(ge=-MAX_MS, le=MAX_MS)] | Annotated[float, Field(ge=-MAX_MS, le=MAX_MS)]
)


def event_kinds(study: Study) -> Mapping[str, str]:
    return {**SERVER_KINDS, **BROWSER_KINDS, **task_of(study).event_kinds}


class SentEvent(BaseModel, strict=True):
    """An event. `token` is the browser's name for it, and `ago_ms` how long it waited there."""

    token: str = Field(pattern=r"^[a-zA-Z0-9_-]{8,40}$")
    kind: str
    page: str = Field(pattern=r"^[A-Za-z][A-Za-z0-9_-]{0,39}$")
    trial: int | None = Field(None, ge=1, le=10**6)
    step: int | None = Field(None, ge=1, le=100)
    time_ms: Milliseconds | None = None
    duration_ms: Milliseconds | None = None
    ago_ms: Milliseconds = 0
    detail: dict[DetailName, DetailText | bool | DetailNumber | None] = Field({}, max_length=8)


class EventBatch(BaseModel):
    """Events to save. Even an empty batch says that the participant is there, or `leaving`."""

    events: list[SentEvent] = Field(max_length=MAX_PER_BATCH)
    leaving: bool = False


def record_events(participant: Participant, events: list[SentEvent]) -> None:
    """Save events while the participant is locked. An event that is sent again adds nothing."""
    if participant.withdrawn_at or not events:
        return
    task = task_of(participant.study)
    if any(e.kind not in BROWSER_KINDS and e.kind not in task.event_kinds for e in events):
        raise exceptions.ValidationError("This study logs no such kind of event.")
    now, adapt = timezone.now(), connection.ops.adapt_datetimefield_value
    ((total, lately),) = execute(_COUNT, [adapt(now - timedelta(minutes=1)), participant.pk])
    if total + len(events) > MAX_PER_PARTICIPANT:
        raise exceptions.ValidationError(f"A participant may log {MAX_PER_PARTICIPANT} events.")
    if lately + len(events) > MAX_PER_MINUTE:
        raise exceptions.Throttled(wait=60)
    for event in events:
        at = now - timedelta(milliseconds=event.ago_ms)
        if event.kind == "away" and event.duration_ms:
            _count_absence_once(participant, event, at)
        task.notice(participant, event.kind, event.detail, at)
    shared, own = (participant.pk, adapt(now)), attrgetter(*_FIELDS)
    with connection.cursor() as cursor:
        cursor.executemany(_INSERT, [(*shared, json.dumps(e.detail), *own(e)) for e in events])
    # The last trial's events can arrive after the finish, and may raise a flag.
    if participant.finished_at and any(event.trial for event in events):
        store_summary(participant)


def _count_absence_once(participant: Participant, event: SentEvent, end: datetime) -> None:
    """Shorten an `away` event by the time that a page in another browser has already logged.

    A page logs all absence up to the moment that it sends events. So if another page sent some in
    the meantime, this absence began only then, and at the trial that they came from.
    """
    page_load = event.token.partition("-")[0]
    start = end - timedelta(milliseconds=event.duration_ms or 0)
    others = participant.events.exclude(token="").exclude(token__startswith=page_load)
    meanwhile = others.filter(received_at__range=(start + SENDING_TIME, end - SENDING_TIME))
    if last := meanwhile.order_by("received_at", "pk").last():
        event.page, event.trial, event.step, event.time_ms = last.page, last.trial, last.step, None
        event.duration_ms = (end - last.received_at) // timedelta(milliseconds=1)


def record_enclosed_events(participant: Participant, request: Request) -> bool:
    """Save the events that came with an answer, and return whether they were saved.

    Events never cost an answer. The browser sends any that are not saved to `events` later.
    """
    try:
        record_events(participant, parsed(EventBatch, request).events)
    except exceptions.APIException:
        return False
    return True


@extend_schema(summary="Log events", request=EventBatch, responses={204: None})
@api_view(["POST"])
def events(request: Request, slug: str, key: str) -> HttpResponse:
    batch = parsed(EventBatch, request)
    with mark_active(slug, key, batch.leaving) as participant:
        record_events(participant, batch.events)
        if batch.leaving and participant.status == "unfinished":
            store_summary(participant)
    return HttpResponse(status=204)
