"""The two sides of a dialogue. Either may raise `ReplyFailed`. Neither is told the true label."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Protocol

from multi_round.calibration.rules import Label, LabelSet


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
    """The human's set in one round. With `is_final`, it ends the dialogue."""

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
        """Return the AI's probabilities. Without a proposal, the AI works alone."""
