"""The prompts for language models. Changing one makes the saved replies to it useless."""

from collections.abc import Sequence

from multi_round.agents import Proposal, Round, View
from multi_round.calibration.rules import LabelSet

HUMAN_ROLE = (
    "You are an expert who must answer a question, and an AI assistant helps you. It knows things "
    "that you do not. After each of your proposals it gives a set of answers worth considering. "
    "Its set may be empty, which means that it vouches for no answer yet."
)
AI_ROLE = (
    "You are an AI assistant who helps a person to answer a question. They know things that you "
    "do not. Your probabilities are turned into a set of answers that they are shown, which may "
    "be empty."
)
AI_FORM = (
    'Reply with JSON only: {"probabilities": {"<answer>": <number from 0 to 1>, ...}, '
    '"message": "<one or two sentences for the person>"}. Give every answer that has a chance.'
)
HUMAN_FORM = (
    'Reply with JSON only: {"answers": [<exactly %d different answers>], "message": '
    '"<one or two sentences for the AI>", "done": <true if more talk would not change them>}.'
)


def situation(view: View, rounds: Sequence[Round], proposal: Proposal | None = None) -> str:
    def listed(labels: LabelSet) -> str:
        return "; ".join(str(label) for label in view.labels if label in labels) or "empty"

    lines = [f"Question: {view.question}", f"Possible answers: {listed(frozenset(view.labels))}"]
    if view.text:
        lines += ["What you know:", view.text]
    for number, past in enumerate(rounds, start=1):
        lines += [
            f"Round {number}, the person's set: {listed(past.proposal.labels)}. "
            + past.proposal.message,
            f"Round {number}, the AI's set: {listed(past.ai_set)}. {past.ai_message}",
        ]
    if proposal:
        lines.append(f"Now the person's set is: {listed(proposal.labels)}. {proposal.message}")
    return "\n".join(line.strip() for line in lines)


def one_line(message: str) -> str:
    return "".join(filter(str.isprintable, " ".join(message.split())))[:600]
