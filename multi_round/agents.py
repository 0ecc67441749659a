"""The two sides of a dialogue. Either may raise `ReplyFailed`, and neither is given the truth."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Protocol

from multi_round.rules import Label, LabelSet


@dataclass(frozen=True)
class View:
    """What one side knows of a problem: as `text`, as coded `facts`, and as a PNG `picture`."""

    labels: Sequence[Label]
    question: str
    text: str = ""
    facts: tuple[str, ...] = ()
    picture: bytes | None = None


@dataclass(frozen=True)
class Proposal:
    """With `is_final`, the human ends the dialogue on this set."""

    labels: LabelSet
    message: str = ""
    is_final: bool = False


@dataclass(frozen=True)
class Advice:
    probabilities: Mapping[Any, float]
    message: str = ""


@dataclass(frozen=True)
class Round:
    proposal: Proposal
    ai_set: LabelSet
    ai_message: str = ""


class Human(Protocol):
    name: str

    def propose(self, view: View, rounds: Sequence[Round], size: int) -> Proposal: ...


class Assistant(Protocol):
    name: str

    def advise(self, view: View, rounds: Sequence[Round], proposal: Proposal | None) -> Advice:
        """Without a proposal, it works alone."""
