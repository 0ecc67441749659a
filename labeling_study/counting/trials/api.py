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

from labeling_study.counting.models import SUMMARY, Trial
from labeling_study.counting.settings import TASK
from labeling_study.counting.trials.guesses import (
    Guess,
    Progress,
    TrialStep,
    leave_summary,
    record_guess,
    take_look,
)
from labeling_study.counting.trials.replies import request_reply
from labeling_study.studies.flow.api import json_reply, parsed
from labeling_study.studies.locks import find_participant, mark_active


class CountingState(BaseModel):
    """The trial that is due. With no `trial`, the participant has moved to another page.

    `out_of_date` is true if the request changed nothing because another tab had gone on.
    """

    page: str
    trial: dict[str, Any] | None
    out_of_date: bool


@extend_schema(summary="Where the trial stands", request=None, responses=CountingState)
@api_view(["POST"])
def state(request: Request, slug: str, key: str) -> HttpResponse:
    with mark_active(slug, key, task=TASK) as participant:
        progress = Progress(participant)
    return _state_response(progress)


@extend_schema(
    summary="A look at the picture, served once",
    request=TrialStep,
    responses={(200, "image/png"): bytes, 204: None},
)
@api_view(["POST"])
def looks(request: Request, slug: str, key: str) -> HttpResponse:
    sent = parsed(TrialStep, request)
    # The picture is painted first, so that a crash while painting does not cost the look.
    owner = find_participant(slug, key, TASK)
    response = _picture(get_object_or_404(owner.counts, position=sent.position))
    with mark_active(slug, key) as participant:
        trial = take_look(Progress(participant), sent)
    return response if trial else HttpResponse(status=204)


@extend_schema(summary="Save a guess, once", request=Guess, responses=CountingState)
@api_view(["POST"])
def guesses(request: Request, slug: str, key: str) -> HttpResponse:
    guess = parsed(Guess, request)
    with mark_active(slug, key, task=TASK) as participant:
        is_recorded = record_guess(Progress(participant), guess)
        progress = Progress(participant)
    return _state_response(progress, out_of_date=not is_recorded)


@extend_schema(summary="Go on from a trial's summary", request=TrialStep, responses=CountingState)
@api_view(["POST"])
def onward(request: Request, slug: str, key: str) -> HttpResponse:
    sent = parsed(TrialStep, request)
    with mark_active(slug, key, task=TASK) as participant:
        was_current = leave_summary(Progress(participant), sent)
        progress = Progress(participant)
    return _state_response(progress, out_of_date=not was_current)


@never_cache
@require_safe
def picture(request: HttpRequest, slug: str, key: str, position: int) -> HttpResponse:
    """Serve a trial's picture for its summary, once the final guess is saved."""
    answered = find_participant(slug, key, TASK).counts.filter(step__gte=SUMMARY)
    return _picture(get_object_or_404(answered, position=position))


def _state_response(progress: Progress, out_of_date: bool = False) -> HttpResponse:
    if progress.trial and progress.stage == "reply":
        request_reply(progress.participant, progress.trial, progress.rounds)
        progress.read_reply()
    return json_reply(progress.state() | {"out_of_date": out_of_date})


def _picture(trial: Trial) -> HttpResponse:
    from multi_round.shapes.pictures import picture

    return HttpResponse(picture(trial.scene), "image/png", headers={"Cache-Control": "no-store"})
