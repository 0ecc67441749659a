"""What a simulated participant sees and answers. The true label stands in for their eyes.

The rates are invented. They exercise the software, and tune a stream's first thresholds.
"""

import math
import secrets
from collections.abc import Sequence
from random import Random
from typing import TYPE_CHECKING

from labeling_study.labeling.design.dealt_bundle import DealtBundle
from labeling_study.labeling.design.displays import DialogueDisplay
from labeling_study.studies.flow.steps import Json
from multi_round import Dialogue
from stimuli_pipeline.bundle import Candidate
from wordnet_tree import LabelTree

if TYPE_CHECKING:
    from labeling_study.labeling.trials.screen import Screen

# How often an item is recognised: less often where the model, too, found it hard.
RECOGNITION_IF_EASY, RECOGNITION_IF_HARD = 0.7, 0.25
# How often the true label of an item that is not recognised is their second guess.
SECOND_GUESS = 0.3
TRUST_IN_AI = 0.7
TIMEOUT_RATE = 0.05
USUAL_MAX_MS = 40_000


def one_of(shown: Sequence[int], rng: Random) -> int:
    """Choose one of the AI's labels, most often the first."""
    return rng.choices(shown, [1 / place**2 for place in range(1, len(shown) + 1)])[0]


class Person:
    """Someone who looks at an item. `labels` are their guesses now, with the best one first."""

    def __init__(self, tree: LabelTree, limit: int, item: Candidate, rng: Random) -> None:
        ease, truth = math.exp(-(item.advice_of().loss or 0)), item.true_label
        chance = RECOGNITION_IF_HARD + ease * (RECOGNITION_IF_EASY - RECOGNITION_IF_HARD)
        self._rng, self._limit, self._is_sure = rng, limit, rng.random() < chance
        # Their wrong guesses are those of a few labels that are nearest to the truth.
        options = item.options or range(len(tree))
        few = [label for label in rng.sample(options, min(20, len(options))) if label != truth]
        labels = sorted(few, key=lambda label: tree.distance(label, truth))
        if self._is_sure or rng.random() < SECOND_GUESS:
            labels.insert(0 if self._is_sure else 1, truth)
        self.labels = labels[: rng.randint(1, limit)]

    def hear(self, reply: Sequence[int]) -> None:
        """Hear the AI's labels. Someone unsure may take one up, and drop any not among them."""
        if reply and not self._is_sure and self._rng.random() < TRUST_IN_AI:
            labels = one_of(reply, self._rng), *(label for label in self.labels if label in reply)
            self.labels = list(dict.fromkeys(labels))[: self._limit]


def simulate_dialogue(
    bundle: DealtBundle, display: DialogueDisplay, dialogue: Dialogue, rng: Random
) -> int:
    """Play a dialogue about a stimulus, drawn as often as it is dealt. Return its true label."""
    (item,) = rng.choices(bundle.in_use, cum_weights=bundle.running_shares)
    person = Person(bundle.tree, display.label_limit(bundle), item, rng)
    prediction = bundle.prediction(item, display.adviser)
    for _ in range(display.rounds):
        ai_set = dialogue.respond(person.labels, prediction.by_label)
        person.hear(prediction.in_order(ai_set))
    return item.true_label


def simulated_answer(screen: "Screen", dialogue: DialogueDisplay | None, state: Json) -> Json:
    """Return what the page would send for the answer that is due, with its events."""
    trial, limit = screen.trial, state["limit_ms"]
    rng = trial.participant.rng_for("simulated answer", trial.position, trial.step)
    label, *others = _guesses(screen, dialogue, rng)
    others = others if trial.step < trial.steps else []
    taken, answer = limit, Json(label=None, found_by="timeout")
    if not limit or rng.random() >= TIMEOUT_RATE:
        waits = trial.design.trials.minimum_seconds, trial.condition_settings.delay_seconds
        least = 1000 * max(seconds or 0 for seconds in waits)
        taken = round(least + rng.uniform(0.2, 1) * min((limit or math.inf) - least, USUAL_MAX_MS))
        answer = trial.design.answer_kind.simulate(screen, label, rng) | {"other_labels": others}
        answer["confidence"] = rng.randint(1, 5) if state["asks_confidence"] else None
    elapsed = max(taken + (limit or USUAL_MAX_MS) * (trial.step - 1), trial.advice_ms or 0)
    events = [Json(kind="painted", time_ms=0, detail={"again": False, "position": trial.position})]
    if answer["found_by"] == "dropdown":
        typed = {"text": trial.bundle.tree.leaf(label).name}
        events.append({"kind": "query", "time_ms": max(0, elapsed - 1000), "detail": typed})
    place = {"page": trial.page, "trial": trial.number, "step": trial.step}
    return answer | {
        "response_ms": elapsed,
        "drawn_width": 0,
        "drawn_height": 0,
        "pixel_ratio": 1,
        "exposure": state["look_ms"] and {"ms": state["look_ms"], "frames": 0, "frame_ms": 0},
        "events": [event | place | {"token": secrets.token_hex(8)} for event in events],
    }


def _guesses(screen: "Screen", dialogue: DialogueDisplay | None, rng: Random) -> list[int]:
    """Return the labels that the person believes in, after all that the AI has shown."""
    trial, limit, heard = screen.trial, 1, [screen.shown]
    if not trial.stimulus:
        return [trial.true_label]
    if dialogue:
        # Every step repeats the same draws, so a proposal changes only by what the AI has said.
        rng = trial.participant.rng_for("simulated dialogue", trial.position)
        limit = dialogue.label_limit(trial.bundle)
        heard = trial.dialogue.ai_sets if trial.step > 1 else []
    person = Person(trial.bundle.tree, limit, trial.stimulus, rng)
    for reply in heard:
        person.hear(reply)
    is_ruled_out = screen.is_strict and person.labels[0] not in screen.shown
    return [one_of(screen.shown, rng)] if is_ruled_out else person.labels
