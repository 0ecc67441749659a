"""The record of what participants did, which their browsers send in batches."""

import re
from collections.abc import Mapping
from datetime import timedelta
from typing import Any

from django.utils import timezone
from rest_framework import exceptions, serializers
from rest_framework.decorators import api_view
from rest_framework.request import Request
from rest_framework.response import Response

from labeling_study.studies.models import Event, Participant, Study
from labeling_study.studies.sequence import find_participant, locked
from labeling_study.studies.tasks import task_of

MOST_PER_BATCH = 100
MOST_PER_MINUTE = 1_200
MOST_PER_PARTICIPANT = 30_000
MOST_DETAILS = 8
MOST_CHARACTERS = 200
MOST_MS = 10**12

SERVER_KINDS = {
    "page_done": "The participant went on from this page.",
    "comprehension_failed": "The comprehension questions listed were answered wrongly.",
}
BROWSER_KINDS = {
    "window": "The window's width, height and pixel ratio, when a page opens or is resized.",
    "away": "The window lost focus, was hidden or was closed, for duration_ms.",
}


def event_kinds(study: Study) -> Mapping[str, str]:
    return {**SERVER_KINDS, **BROWSER_KINDS, **task_of(study).event_kinds}


class EventSerializer(serializers.Serializer[Any]):
    token = serializers.RegexField(r"^[\w-]{8,40}$")
    kind = serializers.SlugField(max_length=40)
    page = serializers.RegexField(r"^[a-z][a-z0-9-]{0,39}$")
    trial = serializers.IntegerField(min_value=1, max_value=10**6, allow_null=True, default=None)
    step = serializers.IntegerField(min_value=1, max_value=100, allow_null=True, default=None)
    time_ms = serializers.IntegerField(
        min_value=0, max_value=MOST_MS, allow_null=True, default=None
    )
    duration_ms = serializers.IntegerField(
        min_value=0, max_value=MOST_MS, allow_null=True, default=None
    )
    detail = serializers.DictField(default=dict)

    def validate_kind(self, kind: str) -> str:
        if kind not in self.context["kinds"]:
            raise serializers.ValidationError("This study logs no such event.")
        return kind

    def validate_detail(self, detail: dict[str, Any]) -> dict[str, Any]:
        if len(detail) > MOST_DETAILS or not all(re.fullmatch(r"[a-z_]{1,20}", k) for k in detail):
            raise serializers.ValidationError(f"At most {MOST_DETAILS} short, lower-case names.")
        for value in detail.values():
            if isinstance(value, dict | list) or len(str(value)) > MOST_CHARACTERS:
                raise serializers.ValidationError(
                    f"Only numbers, and text of at most {MOST_CHARACTERS} characters."
                )
        return {name: _storable(value) for name, value in detail.items()}


def _storable(value: Any) -> Any:
    """PostgreSQL stores no NUL, and UTF-8 no half of an emoji."""
    return re.sub("[\0\ud800-\udfff]", "\ufffd", value) if isinstance(value, str) else value


class BatchSerializer(serializers.Serializer[Any]):
    events = serializers.ListField(child=EventSerializer())

    def to_internal_value(self, data: Any) -> Any:
        # Checked first, because a ListField validates every child before it counts them.
        events = data.get("events") if isinstance(data, dict) else None
        if isinstance(events, list) and len(events) > MOST_PER_BATCH:
            raise serializers.ValidationError({"events": [f"At most {MOST_PER_BATCH} per batch."]})
        return super().to_internal_value(data)


def record_events(participant: Participant, events: list[dict[str, Any]]) -> None:
    """Save a batch. One that is sent again adds nothing."""
    with locked(participant):
        if participant.events.count() + len(events) > MOST_PER_PARTICIPANT:
            raise exceptions.ValidationError(f"At most {MOST_PER_PARTICIPANT} events each.")
        lately = participant.events.filter(received_at__gte=timezone.now() - timedelta(minutes=1))
        if lately.count() + len(events) > MOST_PER_MINUTE:
            raise exceptions.Throttled(wait=60)
        rows = [Event(participant=participant, **event) for event in events]
        Event.objects.bulk_create(rows, ignore_conflicts=True)


@api_view(["POST"])
def events(request: Request, slug: str, key: str) -> Response:
    participant = find_participant(slug, key)
    kinds = event_kinds(participant.study).keys() - SERVER_KINDS.keys()
    batch = BatchSerializer(data=request.data, context={"kinds": kinds})
    batch.is_valid(raise_exception=True)
    record_events(participant, batch.validated_data["events"])
    return Response({})
