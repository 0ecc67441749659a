"""Either side of a dialogue, played by a chat model that replies in JSON."""

import base64
from collections.abc import Iterable, Sequence
from typing import Any, TypeVar

from pydantic import BaseModel, ValidationError

from multi_round.agents import Advice, Proposal, Round, View
from multi_round.calibration.probabilities import normalised
from multi_round.language import prompts
from multi_round.language.server import ChatServer

Form = TypeVar("Form", bound=BaseModel)


class _Proposal(BaseModel, coerce_numbers_to_str=True):
    answers: list[str]
    message: str = ""
    done: bool = False


class _Advice(BaseModel):
    probabilities: dict[str, float]
    message: str = ""


class ChatAgent:
    def __init__(self, server: ChatServer) -> None:
        self.server, self.name = server, server.name

    def propose(self, view: View, rounds: Sequence[Round], size: int) -> Proposal:
        def parse(text: str) -> Proposal:
            reply = _read(_Proposal, text)
            labels = frozenset(_labels(view, reply.answers))
            if None in labels or len(labels) != size:
                raise ValueError(f"It must have exactly {size} of the possible answers.")
            return Proposal(labels, prompts.one_line(reply.message), reply.done)

        system = f"{prompts.HUMAN_ROLE} {prompts.HUMAN_FORM % size}"
        return self.server.ask(_messages(system, view, prompts.situation(view, rounds)), parse)

    def advise(self, view: View, rounds: Sequence[Round], proposal: Proposal | None) -> Advice:
        def parse(text: str) -> Advice:
            reply = _read(_Advice, text)
            raw = zip(_labels(view, reply.probabilities), reply.probabilities.values(), strict=True)
            chances = zip(view.labels, normalised(view.labels, dict(raw)), strict=True)
            return Advice(dict(chances), prompts.one_line(reply.message))

        system = f"{prompts.AI_ROLE} {prompts.AI_FORM}"
        text = prompts.situation(view, rounds, proposal)
        return self.server.ask(_messages(system, view, text), parse)


def _messages(system: str, view: View, text: str) -> list[dict[str, Any]]:
    content: Any = text
    if view.picture:
        image = {"url": "data:image/png;base64," + base64.b64encode(view.picture).decode()}
        content = [{"type": "text", "text": text}, {"type": "image_url", "image_url": image}]
    return [{"role": "system", "content": system}, {"role": "user", "content": content}]


def _read(form: type[Form], text: str) -> Form:
    """Parse a reply's JSON, ignoring any code fence or sentence around it."""
    try:
        return form.model_validate_json(text[text.find("{") : text.rfind("}") + 1])
    except ValidationError as error:
        first = error.errors()[0]
        problem = f"{first['loc'][0]}: {first['msg']}." if first["loc"] else "It is not JSON."
        raise ValueError(problem) from None


def _labels(view: View, names: Iterable[str]) -> list[Any]:
    """Return the label that each name means, in any letter case and spacing, or else None."""
    known = {tuple(str(label).casefold().split()): label for label in view.labels}
    return [known.get(tuple(name.casefold().split())) for name in names]
