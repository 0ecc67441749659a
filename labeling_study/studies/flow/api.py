"""What the JSON endpoints share."""

from typing import Any, TypeVar

from pydantic import BaseModel, ValidationError
from rest_framework import exceptions
from rest_framework.request import Request

Body = TypeVar("Body", bound=BaseModel)
MAX_MS = 10**12


def parsed(model: type[Body], request: Request) -> Body:
    """Validate a request's JSON body.

    pydantic takes a tenth of the time of a serializer, and limits how deep JSON may nest.
    """
    # A form on another site can send text/plain without asking, but not this type.
    if not request.content_type.startswith("application/json"):
        raise exceptions.UnsupportedMediaType(request.content_type)
    try:
        return model.model_validate_json(request.body)
    except ValidationError as error:
        first: Any = error.errors()[0]
        place = ".".join(map(str, first["loc"]))[:100] or "body"
        raise exceptions.ValidationError({place: [first["msg"]]}) from None
