"""What the JSON endpoints share."""

from typing import Any, TypeVar

from django.http import HttpResponse
from pydantic import BaseModel, Field, ValidationError
from pydantic_core import to_json
from rest_framework import exceptions
from rest_framework.negotiation import BaseContentNegotiation
from rest_framework.request import Request

Body = TypeVar("Body", bound=BaseModel)
MAX_MS = 10**12


class Exposure(BaseModel, strict=True, allow_inf_nan=False):
    """How long an item was shown, and over how many frames, each of about `frame_ms`."""

    ms: float = Field(ge=0, le=MAX_MS)
    frames: int = Field(ge=0, le=10**6)
    frame_ms: float = Field(ge=0, le=MAX_MS)
    was_hidden: bool = False

    @property
    def look(self) -> str:
        return "hidden" if self.was_hidden else "whole"


class AlwaysJson(BaseContentNegotiation):
    """Reply in the API's one format, without the time that it takes to read an Accept header."""

    def select_renderer(self, request: Request, renderers: Any, format_suffix: Any = None) -> Any:
        return renderers[0], renderers[0].media_type


def json_reply(content: Any) -> HttpResponse:
    """Return a reply that no browser stores. pydantic writes it faster than a renderer does."""
    return HttpResponse(to_json(content), "application/json", headers={"Cache-Control": "no-store"})


def parsed(model: type[Body], request: Request) -> Body:
    """Validate a request's JSON body.

    pydantic takes a tenth of the time of a serializer, and limits how deep JSON may nest.
    """
    # A form on another site can send text/plain without asking, but not this type.
    if not request.content_type.startswith("application/json"):
        raise exceptions.UnsupportedMediaType(request.content_type)
    try:
        return model.model_validate_json(request._request.body)
    except ValidationError as error:
        first: Any = error.errors()[0]
        place = ".".join(map(str, first["loc"]))[:100] or "body"
        raise exceptions.ValidationError({place: [first["msg"]]}) from None
