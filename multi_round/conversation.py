"""Let two agents talk a problem through (appendix D)."""

from dataclasses import dataclass

from multi_round.agents import Advice, Assistant, Human, Round, View
from multi_round.calibrator import Calibrator, Dialogue
from multi_round.rules import Label, LabelSet


@dataclass(frozen=True)
class Problem:
    name: str
    human_view: View
    ai_view: View
    truth: Label


@dataclass(frozen=True)
class Conversation:
    """`advice` has the AI's reply in each round. `final_set` is the human's last word."""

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
    most_rounds: int = 6,
) -> Conversation:
    """If a reply fails, `ReplyFailed` is raised and the thresholds stay as they were."""
    dialogue = calibrator.begin()
    rounds: list[Round] = []
    replies: list[Advice] = []
    proposal = human.propose(problem.human_view, (), set_size)
    while not rounds or not (proposal.is_final or len(rounds) >= most_rounds):
        replies.append(advice := assistant.advise(problem.ai_view, tuple(rounds), proposal))
        ai_set = dialogue.respond(proposal.labels, advice.probabilities)
        rounds.append(Round(proposal, ai_set, advice.message))
        proposal = human.propose(problem.human_view, tuple(rounds), set_size)
    dialogue.finish(problem.truth)
    return Conversation(problem, dialogue, rounds, replies, proposal.labels)
