"""Online conformal sets with one threshold for every label, made for the same transcripts."""

from collections.abc import Iterator, Sequence

from multi_round.conversation import Conversation
from multi_round.policy import TIE, Policy, Thresholds
from multi_round.rules import LabelSet
from multi_round.scores import normalised


def same_guarantees(policy: Policy, talks: Sequence[Conversation]) -> Iterator[list[LabelSet]]:
    """The larger of two thresholds that are updated as ours are, so both bounds hold for it too."""
    thresholds = Thresholds()
    for talk in talks:
        yield (sets := _sets(policy, talk, max(thresholds)))
        outcome = policy.judge(talk.dialogue.human_sets, sets, talk.problem.truth)
        thresholds = policy.updated(thresholds, *outcome[:2])


def same_coverage(policy: Policy, talks: Sequence[Conversation]) -> Iterator[list[LabelSet]]:
    """Quantile tracking (Angelopoulos et al. 2023), aimed at the coverage of our last sets."""
    misses = [talk.problem.truth not in talk.rounds[-1].ai_set for talk in talks]
    threshold, target = 0.0, sum(misses) / max(1, len(misses))
    for talk in talks:
        yield (sets := _sets(policy, talk, threshold))
        threshold += policy.step * ((talk.problem.truth not in sets[-1]) - target)


def _sets(policy: Policy, talk: Conversation, threshold: float) -> list[LabelSet]:
    return [
        frozenset(
            label
            for label, p in zip(
                policy.labels, normalised(policy.labels, a.probabilities), strict=True
            )
            if 1 - p <= threshold + TIE
        )
        for a in talk.advice
    ]
