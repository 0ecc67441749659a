"""Run a dialogue between two agents (the paper's appendix D)."""

from dataclasses import dataclass

from multi_round.agents import Advice, Assistant, Human, Round, View
from multi_round.calibration.calibrator import Calibrator, Dialogue
from multi_round.calibration.rules import Label, LabelSet


@dataclass(frozen=True)
class Problem:
    name: str
    human_view: View
    ai_view: View
    truth: Label


@dataclass(frozen=True)
class Conversation:
    """A finished dialogue, with the AI's `advice` in each round and the human's `final_set`."""

    problem: Problem
    dialogue: Dialogue
    rounds: list[Round]
    advice: list[Advice]
    final_set: LabelSet


def converse(
    calibrator: Calibrator,
    problem: Problem,
    human: Human,
    assistant: Assistant,
    set_size: int = 2,
    max_rounds: int = 6,
) -> Conversation:
    """Play one dialogue and update the thresholds. A `ReplyFailed` leaves them as they were."""
    dialogue = calibrator.begin()
    rounds: list[Round] = []
    replies: list[Advice] = []
    proposal = human.propose(problem.human_view, (), set_size)
    while not rounds or not (proposal.is_final or len(rounds) >= max_rounds):
        replies.append(advice := assistant.advise(problem.ai_view, tuple(rounds), proposal))
        ai_set = dialogue.respond(proposal.labels, advice.probabilities)
        rounds.append(Round(proposal, ai_set, advice.message))
        proposal = human.propose(problem.human_view, tuple(rounds), set_size)
    dialogue.finish(problem.truth)
    return Conversation(problem, dialogue, rounds, replies, proposal.labels)
