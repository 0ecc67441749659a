"""Baselines: online conformal sets with one threshold for all labels, on the same dialogues."""

from collections.abc import Iterator, Sequence

from multi_round.calibration.policy import Policy, Thresholds
from multi_round.calibration.probabilities import normalised
from multi_round.calibration.rules import LabelSet
from multi_round.conversation import Conversation


def same_guarantees(policy: Policy, played: Sequence[Conversation]) -> Iterator[list[LabelSet]]:
    """Yield sets from the larger of the two thresholds, which keeps both error bounds."""
    thresholds = Thresholds()
    for conversation in played:
        yield (sets := _sets(policy, conversation, max(thresholds)))
        outcome = policy.judge(conversation.dialogue.human_sets, sets, conversation.problem.truth)
        thresholds = policy.updated(thresholds, *outcome[:2])


def same_coverage(policy: Policy, played: Sequence[Conversation]) -> Iterator[list[LabelSet]]:
    """Yield sets by quantile tracking (Angelopoulos et al. 2023), aimed at the AI's coverage."""
    misses = [one.problem.truth not in one.rounds[-1].ai_set for one in played]
    threshold, target = 0.0, sum(misses) / max(1, len(misses))
    for conversation in played:
        yield (sets := _sets(policy, conversation, threshold))
        threshold += policy.step * ((conversation.problem.truth not in sets[-1]) - target)


def _sets(policy: Policy, one: Conversation, threshold: float) -> list[LabelSet]:
    labels, least = policy.labels, policy.least_probability(threshold)
    rounds = (zip(labels, normalised(labels, a.probabilities), strict=True) for a in one.advice)
    return [frozenset(y for y, p in pairs if p >= least) for pairs in rounds]
