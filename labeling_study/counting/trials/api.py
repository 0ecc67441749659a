"""The trial page's API."""

from typing import Any

from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404
from django.views.decorators.cache import never_cache
from django.views.decorators.http import require_safe
from drf_spectacular.utils import extend_schema
from pydantic import BaseModel
from rest_framework.decorators import api_view
from rest_framework.request import Request
from rest_framework.response import Response

from labeling_study.counting.models import SUMMARY, Trial
from labeling_study.counting.settings import TASK
from labeling_study.counting.trials.guesses import (
    Course,
    Guess,
    Place,
    leave_summary,
    record_guess,
    take_look,
)
from labeling_study.counting.trials.replies import seek_reply
from labeling_study.studies.flow.api import parsed
from labeling_study.studies.locks import find_participant, mark_active


class CountingState(BaseModel):
    """With no `trial`, the participant's page has changed."""

    page: str
    trial: dict[str, Any] | None


@extend_schema(summary="Where the trial stands", request=None, responses=CountingState)
@api_view(["POST"])
def state(request: Request, slug: str, key: str) -> Response:
    with mark_active(slug, key, task=TASK) as participant:
        course = Course(participant)
    return _told(course)


@extend_schema(
    summary="A look at the picture, served once",
    request=Place,
    responses={(200, "image/png"): bytes, 204: None},
)
@api_view(["POST"])
def looks(request: Request, slug: str, key: str) -> HttpResponse:
    place = parsed(Place, request)
    # It is painted first, so that a crash while painting does not cost the look.
    owner = find_participant(slug, key, TASK)
    response = _picture(get_object_or_404(owner.counts, position=place.position))
    with mark_active(slug, key) as participant:
        trial = take_look(Course(participant), place)
    return response if trial else HttpResponse(status=204)


@extend_schema(summary="Save a guess, once", request=Guess, responses=CountingState)
@api_view(["POST"])
def guesses(request: Request, slug: str, key: str) -> Response:
    guess = parsed(Guess, request)
    with mark_active(slug, key, task=TASK) as participant:
        record_guess(Course(participant), guess)
        course = Course(participant)
    return _told(course)


@extend_schema(summary="Go on from a trial's summary", request=Place, responses=CountingState)
@api_view(["POST"])
def onward(request: Request, slug: str, key: str) -> Response:
    place = parsed(Place, request)
    with mark_active(slug, key, task=TASK) as participant:
        leave_summary(Course(participant), place)
        course = Course(participant)
    return _told(course)


@never_cache
@require_safe
def picture(request: HttpRequest, slug: str, key: str, position: int) -> HttpResponse:
    """Only once the final guess is saved."""
    answered = find_participant(slug, key, TASK).counts.filter(step__gte=SUMMARY)
    return _picture(get_object_or_404(answered, position=position))


def _told(course: Course) -> Response:
    if course.trial and course.stage == "reply":
        seek_reply(course.participant, course.trial, course.rounds)
        course.read_reply()
    return Response(course.state())


def _picture(trial: Trial) -> HttpResponse:
    from multi_round.shapes.pictures import picture

    return HttpResponse(picture(trial.scene), "image/png", headers={"Cache-Control": "no-store"})
