"""When the AI's set must hold the truth (4.2). To add a rule, add it to `RULES`."""

import random
from collections.abc import Callable, Hashable, Iterator, Sequence
from dataclasses import dataclass
from itertools import product
from typing import Any

Label = Hashable
LabelSet = frozenset[Any]
Transcript = Sequence[LabelSet]
# R(y, H, r): the label, all of the human's sets, and a round, counted from 1.
RuleFunction = Callable[[Any, Transcript, int], object]

LONGEST_TRIED, RANDOM_TRIES = 8, 500


class RuleError(ValueError):
    """A rule is unknown, or breaks Assumption 5.1."""


@dataclass(frozen=True)
class Rule:
    """`fires(labels, human_sets, round)` gives those of the labels for which R is 1."""

    name: str
    fires: Callable[[LabelSet, Transcript, int], LabelSet]

    def active(self, labels: LabelSet, so_far: Transcript) -> LabelSet:
        """The online activation: the rule, were this round the last."""
        return self.fires(labels, so_far, len(so_far))

    def rounds(self, label: Label, human_sets: Transcript) -> list[int]:
        """Those in which it fires. In each, it must have been active (Assumption 5.1)."""
        one = frozenset([label])
        fired = [r for r in range(1, len(human_sets) + 1) if self.fires(one, human_sets, r)]
        for r in fired:
            if not self.fires(one, human_sets[:r], r):
                shown = [sorted(labels, key=repr) for labels in human_sets]
                raise RuleError(
                    f"The rule {self.name} breaks Assumption 5.1. For the label {label!r} and the "
                    f"human's sets {shown}, it fires in round {r}, but would not if the dialogue "
                    "ended there. The AI could not know in time that its set needed the label."
                )
        return fired


# fmt: off
RULES = {rule.name: rule for rule in (
    Rule("in_current_set", lambda labels, sets, r: labels & sets[r - 1]),
    Rule("in_last_two_sets",
         lambda labels, sets, r: labels & sets[r - 1] & sets[r - 2] if r > 1 else frozenset()),
    Rule("ever_proposed", lambda labels, sets, r: labels & frozenset().union(*sets[:r])),
    Rule("missing_at_end",
         lambda labels, sets, r: labels - sets[r - 1] if r == len(sets) else frozenset()),
)}
# fmt: on
HARM_RULE, COMPLEMENTARITY_RULE = "in_current_set", "missing_at_end"


def as_rule(given: str | RuleFunction, labels: Sequence[Label]) -> Rule:
    """A function is tried on many transcripts now, and on each real one as it ends."""
    if isinstance(given, str):
        if given not in RULES:
            raise RuleError(f'There is no rule "{given}". There are: {", ".join(RULES)}.')
        return RULES[given]
    rule = Rule(
        f"{getattr(given, '__name__', 'function')}()",
        lambda labels, sets, r: frozenset(y for y in labels if given(y, sets, r)),
    )
    for label, transcript in trial_transcripts(labels):
        rule.rounds(label, transcript)
    return rule


def trial_transcripts(labels: Sequence[Label]) -> Iterator[tuple[Label, Transcript]]:
    """Short ones first, so that a counterexample is easy to read."""
    for length in range(2, LONGEST_TRIED + 1):
        for place, label in enumerate(labels if length <= 3 else labels[:2]):
            with_and_without = [frozenset([label]), frozenset([labels[place - 1]])]
            for transcript in product(with_and_without, repeat=length):
                yield label, transcript
    draws = random.Random(0)
    for _ in range(RANDOM_TRIES):
        few = draws.sample(labels, min(6, len(labels)))
        sizes = [draws.randint(0, len(few)) for _ in range(draws.randint(2, LONGEST_TRIED))]
        yield few[0], tuple(frozenset(draws.sample(few, size)) for size in sizes)
