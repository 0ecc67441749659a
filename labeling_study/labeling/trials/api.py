"""The trial page's JSON API."""

from typing import Any

from django.http import HttpResponse
from drf_spectacular.utils import extend_schema
from pydantic import BaseModel, Field
from rest_framework.decorators import api_view
from rest_framework.exceptions import ValidationError
from rest_framework.request import Request

from labeling_study.labeling.design.settings import TASK
from labeling_study.labeling.trials.answers import (
    AnswerError,
    SentAnswer,
    due_trial,
    is_recorded,
    record_answer,
)
from labeling_study.labeling.trials.files import serve_item
from labeling_study.labeling.trials.phases import leave_feedback, page_state
from labeling_study.labeling.trials.timing import awaits_look
from labeling_study.studies.flow.api import json_reply, parsed
from labeling_study.studies.flow.events import record_enclosed_events
from labeling_study.studies.locks import find_participant, mark_active


class TrialPosition(BaseModel):
    position: int = Field(ge=1)


class PageState(BaseModel):
    """The trial that is due. With no `trial`, the participant has moved to another page."""

    page: str
    earnings: str | None = None
    trial: dict[str, Any] | None


class AnswerReceipt(PageState):
    """What became of an answer, and the trial that is due now.

    `saved` is false for an answer that came again, or for a step that is not due. `out_of_date` is
    true if the study does not hold this answer, as when another tab's came first. `events_saved`
    is true if the answer came with a list of `events`, and they were logged.
    """

    saved: bool
    events_saved: bool
    out_of_date: bool


class OnwardReceipt(PageState):
    """The trial that is due now. `out_of_date` is true if another tab has answered further on."""

    out_of_date: bool


@extend_schema(summary="The trial that is due", responses=PageState)
@api_view(["GET"])
def trial(request: Request, slug: str, key: str) -> HttpResponse:
    participant = find_participant(slug, key, TASK)
    return json_reply(page_state(participant, due_trial(participant)))


@extend_schema(summary="Save an answer, once", request=SentAnswer, responses=AnswerReceipt)
@api_view(["POST"])
def answers(request: Request, slug: str, key: str) -> HttpResponse:
    answer = parsed(SentAnswer, request)
    try:
        with mark_active(slug, key, task=TASK) as participant:
            events_saved = record_enclosed_events(participant, request)
            saved, due = record_answer(participant, answer)
    except AnswerError as error:
        raise ValidationError(str(error)) from None
    out_of_date = not (saved or is_recorded(participant, answer))
    receipt = {"saved": saved, "out_of_date": out_of_date, "events_saved": events_saved}
    return json_reply(receipt | page_state(participant, due))


@extend_schema(
    summary="A timed look at the item, served once",
    request=TrialPosition,
    responses={(200, "image/png"): bytes, (200, "text/plain"): str, 204: None},
)
@api_view(["POST"])
def looks(request: Request, slug: str, key: str) -> HttpResponse:
    position = parsed(TrialPosition, request).position
    with mark_active(slug, key, task=TASK) as participant:
        due = due_trial(participant)
        if due and due.position == position and awaits_look(due):
            return serve_item(due)
    return HttpResponse(status=204)


@extend_schema(summary="Go on from the feedback", request=TrialPosition, responses=OnwardReceipt)
@api_view(["POST"])
def onward(request: Request, slug: str, key: str) -> HttpResponse:
    position = parsed(TrialPosition, request).position
    with mark_active(slug, key, task=TASK) as participant:
        due = leave_feedback(participant, position)
    out_of_date = due is not None and (due.position, due.step) > (position + 1, 1)
    return json_reply({"out_of_date": out_of_date, **page_state(participant, due)})
