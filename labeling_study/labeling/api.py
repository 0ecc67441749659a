"""The trial page's JSON API."""

from typing import Any

from django.views.decorators.cache import never_cache
from rest_framework import serializers
from rest_framework.decorators import api_view
from rest_framework.request import Request
from rest_framework.response import Response

from labeling_study.labeling.models import Answer
from labeling_study.labeling.trials import AnswerError, page_state, record_answer, start_clock
from labeling_study.studies.events import MOST_MS
from labeling_study.studies.sequence import find_participant


class PaintSerializer(serializers.Serializer[Any]):
    position = serializers.IntegerField(min_value=1, max_value=10**6)
    ago_ms = serializers.IntegerField(min_value=0, max_value=MOST_MS)


class AnswerSerializer(serializers.Serializer[Any]):
    position = serializers.IntegerField(min_value=1)
    step = serializers.IntegerField(min_value=1)
    label = serializers.IntegerField(min_value=0)  # type: ignore[assignment]
    found_by = serializers.ChoiceField(Answer.FoundBy.values)
    confidence = serializers.IntegerField(min_value=1, max_value=5, allow_null=True, default=None)
    response_ms = serializers.IntegerField(min_value=0, max_value=MOST_MS)
    drawn_width = serializers.FloatField(min_value=0, max_value=10**5)
    drawn_height = serializers.FloatField(min_value=0, max_value=10**5)
    pixel_ratio = serializers.FloatField(min_value=0, max_value=100)


@never_cache
@api_view(["GET"])
def trial(request: Request, slug: str, key: str) -> Response:
    return Response(page_state(find_participant(slug, key)))


@api_view(["POST"])
def painted(request: Request, slug: str, key: str) -> Response:
    participant, paint = find_participant(slug, key), PaintSerializer(data=request.data)
    paint.is_valid(raise_exception=True)
    start_clock(participant, **paint.validated_data)
    return Response({})


@api_view(["POST"])
def answers(request: Request, slug: str, key: str) -> Response:
    participant, answer = find_participant(slug, key), AnswerSerializer(data=request.data)
    answer.is_valid(raise_exception=True)
    try:
        saved = record_answer(participant, **answer.validated_data)
    except AnswerError as error:
        raise serializers.ValidationError(str(error)) from None
    return Response({"saved": saved, **page_state(participant)})
