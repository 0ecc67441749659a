"""A page of trials, in any task: the page asks which step is due, shows it, and sends a reply."""

from abc import ABC, abstractmethod
from base64 import b64encode
from collections.abc import Mapping
from typing import Any, Generic, TypeVar

from django.http import HttpResponse
from django.urls import URLPattern, path
from drf_spectacular.utils import extend_schema
from pydantic import BaseModel, Field
from rest_framework.decorators import api_view
from rest_framework.request import Request

from labeling_study.studies.flow.api import json_reply, parsed
from labeling_study.studies.flow.events import record_enclosed_events
from labeling_study.studies.flow.sequence import advance
from labeling_study.studies.locks import find_participant, mark_active
from labeling_study.studies.models import Participant
from labeling_study.studies.tasks import task_of

Json = dict[str, Any]
# Any task's trial, with its `position` and the `step` that is due.
Trial = TypeVar("Trial")


class Place(BaseModel):
    """The trial that a reply is for, and its step. A reply for any other changes nothing."""

    position: int = Field(ge=1, le=10**6)
    step: int | None = Field(None, ge=1, le=10**6)


class PageState(BaseModel):
    """The trial that is due. With no `trial`, the participant has moved to another page."""

    page: str
    earnings: str | None = None
    trial: Json | None


class Receipt(PageState):
    """What became of a reply, and the trial that is due now.

    `saved` is false for a reply that came again, or for a step that is not due. `out_of_date` is
    true if another tab came first. `events_saved` is true if the reply came with a list of
    `events`, and they were logged. The first reply to a look gets the `item`'s blocks.
    Answers to questions that can't be accepted get their `fields` back, with what is wrong.
    """

    saved: bool
    events_saved: bool
    out_of_date: bool
    item: list[Json] | None = None
    fields: str | None = None


class StepKind(ABC, Generic[Trial]):
    """One screen of a trial. Its page posts a `reply` to the address `action`.

    A step that `is_optional` may be taken in the middle of the one that is due.
    """

    action, is_optional = "onward", False
    reply: type[Place] = Place

    @abstractmethod
    def is_due(self, trial: Trial) -> bool: ...

    def state(self, trial: Trial) -> Json:
        """Return what the page may know in this step, and in no earlier one."""
        return {}

    @abstractmethod
    def save(self, trial: Trial, sent: Any) -> Json | None:
        """Act on a reply while the participant is locked, and return what the receipt gains."""

    def is_out_of_date(self, participant: Participant, sent: Any, due: Any) -> bool:
        """Tell whether a reply that was not saved comes from a tab that another has overtaken."""
        return due is not None and (due.position, due.step) > (sent.position + 1, 1)

    def simulate(self, trial: Trial, state: Json) -> Json:
        """Return what a simulated participant replies, besides the place."""
        return {}


class LookKind(StepKind[Trial]):
    """A timed look. The item comes inside the receipt, and so is served once."""

    action = "looks"

    def is_out_of_date(self, participant: Participant, sent: Place, due: Trial | None) -> bool:
        return due is None or not _is_at(due, sent)


def png_address(png: bytes) -> str:
    """Return an address that holds the picture itself."""
    return f"data:image/png;base64,{b64encode(png).decode()}"


def _is_at(trial: Any, place: Place) -> bool:
    return trial.position == place.position and place.step in (None, trial.step)


class Trials(ABC, Generic[Trial]):
    """A task's trials. Of the `steps`, a participant is in the first that is due."""

    task: str
    api: str
    steps: Mapping[str, StepKind[Trial]]

    @abstractmethod
    def due(self, participant: Participant) -> Trial | None:
        """Return the first unfinished trial, if it is on the page that the participant is on."""

    @abstractmethod
    def state(self, trial: Trial) -> Json:
        """Return what the page may know about a trial in every step."""

    def step_kind(self, trial: Trial) -> str:
        return next(name for name, step in self.steps.items() if step.is_due(trial))

    def _takes(self, step: StepKind[Trial], trial: Trial) -> bool:
        return step.is_due(trial) if step.is_optional else self.steps[self.step_kind(trial)] is step

    def simulated_step(self, trial: Trial, state: Json) -> StepKind[Trial]:
        """Return the step that a simulated participant replies to next."""
        return self.steps[state["step_kind"]]

    def page_state(self, participant: Participant, trial: Any) -> Json:
        if trial is None:
            return {"page": participant.page, "trial": None}
        kind = self.step_kind(trial)
        place = {"position": trial.position, "step": trial.step, "step_kind": kind}
        told = place | self.state(trial) | self.steps[kind].state(trial)
        return {"page": participant.page, "trial": told}

    def urls(self) -> list[URLPattern]:
        @extend_schema(summary="The trial that is due", responses=PageState)
        @api_view(["GET"])
        def trial(request: Request, slug: str, key: str) -> HttpResponse:
            participant = find_participant(slug, key, self.task)
            return json_reply(self.page_state(participant, self.due(participant)))

        views = {step.action: self._view(step) for step in self.steps.values()} | {"trial": trial}
        return [path(f"p/<slug:key>/{self.api}{name}/", view) for name, view in views.items()]

    def _view(self, step: StepKind[Trial]) -> Any:
        @extend_schema(summary="Reply to a step, once", request=step.reply, responses=Receipt)
        @api_view(["POST"])
        def reply(request: Request, slug: str, key: str) -> HttpResponse:
            sent = parsed(step.reply, request)
            with mark_active(slug, key, task=self.task) as participant:
                if task_of(participant.study).missing_kinds(participant.study):
                    # The page keeps its reply, and sends it again until the plug-in is back.
                    return HttpResponse(status=503)
                receipt: Json = {"events_saved": record_enclosed_events(participant, request)}
                due, saved = self.due(participant), False
                if due and _is_at(due, sent) and self._takes(step, due):
                    receipt |= step.save(due, sent) or {}
                    due, saved = self.due(participant), True
                    if due is None:
                        advance(participant)
            out_of_date = not saved and step.is_out_of_date(participant, sent, due)
            receipt |= {"saved": saved, "out_of_date": out_of_date}
            return json_reply(receipt | self.page_state(participant, due))

        return reply
