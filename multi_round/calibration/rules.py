"""Rules that say when the AI's set must hold the true label (the paper's section 4.2)."""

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

MAX_TEST_ROUNDS, RANDOM_TESTS = 8, 500


class RuleError(ValueError):
    """A rule is unknown, or breaks Assumption 5.1."""


@dataclass(frozen=True)
class Rule:
    """A rule. `fires(labels, human_sets, round)` returns the labels for which R is 1."""

    name: str
    fires: Callable[[LabelSet, Transcript, int], LabelSet]

    def rounds(self, label: Label, human_sets: Transcript) -> list[int]:
        """Return the rounds in which the rule fires, and check Assumption 5.1 for each."""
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
    """Look a rule up by name, or make one from a function and test it on many transcripts."""
    if isinstance(given, str):
        if given not in RULES:
            raise RuleError(f'There is no rule "{given}". There are: {", ".join(RULES)}.')
        return RULES[given]
    rule = Rule(
        f"{getattr(given, '__name__', 'function')}()",
        lambda labels, sets, r: frozenset(y for y in labels if given(y, sets, r)),
    )
    for label, transcript in example_transcripts(labels):
        rule.rounds(label, transcript)
    return rule


def example_transcripts(labels: Sequence[Label]) -> Iterator[tuple[Label, Transcript]]:
    """Yield labels and transcripts, shortest first, so that a counterexample is easy to read."""
    for length in range(2, MAX_TEST_ROUNDS + 1):
        for place, label in enumerate(labels if length <= 3 else labels[:2]):
            with_and_without = [frozenset([label]), frozenset([labels[place - 1]])]
            for transcript in product(with_and_without, repeat=length):
                yield label, transcript
    rng = random.Random(0)
    for _ in range(RANDOM_TESTS):
        few = rng.sample(labels, min(6, len(labels)))
        sizes = [rng.randint(0, len(few)) for _ in range(rng.randint(2, MAX_TEST_ROUNDS))]
        yield few[0], tuple(frozenset(rng.sample(few, size)) for size in sizes)
