"""A simulated person's eyes and judgement. The true label stands in for their eyes.

The rates are invented. They exercise the software, and tune a stream's first thresholds.
"""

import math
from collections.abc import Sequence
from random import Random

from labeling_study.labeling.design.dealt_bundle import DealtBundle
from labeling_study.labeling.design.displays import DialogueDisplay
from multi_round import Dialogue
from stimuli_pipeline.bundle import Bundle, Candidate
from wordnet_tree import LabelTree

# How often an item is recognised: less often where the model, too, found it hard.
RECOGNITION_IF_EASY, RECOGNITION_IF_HARD = 0.7, 0.25
# How often the true label of an item that is not recognised is their second guess.
SECOND_GUESS = 0.3
TRUST_IN_AI = 0.7


def recognises(candidate: Candidate, rng: Random) -> bool:
    ease = math.exp(-(candidate.advice_of().loss or 0))
    return rng.random() < RECOGNITION_IF_HARD + ease * (RECOGNITION_IF_EASY - RECOGNITION_IF_HARD)


def one_of(shown: Sequence[int], rng: Random) -> int:
    """Choose one of the AI's labels, most often the first."""
    return rng.choices(shown, [1 / place**2 for place in range(1, len(shown) + 1)])[0]


def near_misses(tree: LabelTree, item: Candidate, rng: Random) -> list[int]:
    """Return some wrong labels, with those nearest to the truth first."""
    labels, truth = item.options or range(len(tree)), item.true_label
    others = [label for label in rng.sample(labels, min(20, len(labels))) if label != truth]
    return sorted(others, key=lambda label: tree.distance(label, truth))


class Proposer:
    """Someone in a dialogue. `labels` is their proposal now, with their best guess first."""

    def __init__(
        self, bundle: Bundle, display: DialogueDisplay, item: Candidate, rng: Random
    ) -> None:
        self._rng, self._limit = rng, display.label_limit(bundle)
        self._is_sure = recognises(item, rng)
        labels = near_misses(bundle.tree, item, rng)
        if self._is_sure or rng.random() < SECOND_GUESS:
            labels.insert(0 if self._is_sure else 1, item.true_label)
        self.labels = labels[: rng.randint(1, self._limit)]

    def hear(self, reply: Sequence[int]) -> None:
        """Revise the proposal. Someone unsure may take up a label, and drop any not in the set."""
        if reply and not self._is_sure and self._rng.random() < TRUST_IN_AI:
            labels = one_of(reply, self._rng), *(label for label in self.labels if label in reply)
            self.labels = list(dict.fromkeys(labels))[: self._limit]


def simulate_dialogue(
    bundle: DealtBundle, display: DialogueDisplay, dialogue: Dialogue, rng: Random
) -> int:
    """Play a dialogue about a stimulus, drawn as often as it is dealt. Return its true label."""
    (item,) = rng.choices(bundle.in_use, cum_weights=bundle.running_shares)
    person = Proposer(bundle, display, item, rng)
    prediction = bundle.prediction(item, display.adviser)
    for _ in range(display.rounds):
        ai_set = dialogue.respond(person.labels, prediction.by_label)
        person.hear(prediction.in_order(ai_set))
    return item.true_label
