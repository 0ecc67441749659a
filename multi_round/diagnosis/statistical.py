"""The default agents: naive Bayes, each fitted on its own side's view of other patients."""

import json
import random
from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from multi_round.agents import Advice, Proposal, Round, View
from multi_round.calibration.rules import Label
from multi_round.conversation import Problem

Array = NDArray[np.floating]
SMOOTHING, FOLDS = 0.1, 5
TEMPERATURES = np.geomspace(1, 32, 21)


class NaiveBayes:
    """Naive Bayes with a cross-validated temperature, because symptoms are not independent."""

    def __init__(self, views: Sequence[View], truths: Sequence[Label]) -> None:
        self.labels = views[0].labels
        self._places = {f: i for i, f in enumerate(sorted({f for v in views for f in v.facts}))}
        facts = np.array([self._one_hot(view) for view in views])
        classes = np.eye(len(self.labels))[[self.labels.index(truth) for truth in truths]]
        logits, fold = np.empty_like(classes), np.arange(len(views)) % FOLDS
        for held in (fold == number for number in range(FOLDS)):
            weights, bias = _fitted(facts[~held], classes[~held])
            logits[held] = facts[held] @ weights + bias
        likelihoods = [(_log_softmax(logits / t) * classes).sum() for t in TEMPERATURES]
        self._temperature = TEMPERATURES[np.argmax(likelihoods)]
        self._weights, self._bias = _fitted(facts, classes)

    def probabilities(self, view: View) -> Array:
        logits = self._weights[self._one_hot(view)].sum(axis=0) + self._bias
        return np.exp(_log_softmax(logits / self._temperature))

    def _one_hot(self, view: View) -> NDArray[np.bool_]:
        present = np.zeros(len(self._places), bool)
        present[[self._places[fact] for fact in view.facts if fact in self._places]] = True
        return present


def _fitted(facts: NDArray[np.bool_], classes: Array) -> tuple[Array, Array]:
    """Fit weights (facts, labels) and a bias (labels) to (patients, facts), (patients, labels)."""
    counts, overall = classes.sum(axis=0), (facts.sum(axis=0) + 1) / (len(facts) + 2)
    rates = (facts.T @ classes + SMOOTHING * overall[:, None]) / (counts + SMOOTHING)
    return np.log(rates / (1 - rates)), np.log1p(-rates).sum(axis=0) + np.log(counts + 0.5)


def _log_softmax(logits: Array) -> Array:
    return logits - np.logaddexp.reduce(logits, axis=-1, keepdims=True)


class StatisticalHuman:
    """A simulated human who follows the AI's set with probability `sway` in each round.

    Following it ranks its labels first, and the human's own labels that it left out last. The
    dialogue ends when the human does not follow, or either set is the same as the round before.
    """

    def __init__(self, training: Sequence[Problem], sway: float, seed: int) -> None:
        self._model = NaiveBayes([p.human_view for p in training], [p.truth for p in training])
        self._sway, self._seed = sway, seed
        self.name = (
            f"naive Bayes fitted on {len(training):,} other patients, with a sway of {sway:g}"
        )

    def propose(self, view: View, rounds: Sequence[Round], size: int) -> Proposal:
        order = np.argsort(-self._model.probabilities(view), kind="stable")
        ranking = [view.labels[i] for i in order]
        if not rounds:
            return Proposal(frozenset(ranking[:size]), f"I lean towards {ranking[0]}.")
        own, offered = rounds[-1].proposal.labels, rounds[-1].ai_set
        rng = random.Random(json.dumps([self._seed, view.text, len(rounds)]))
        if rng.random() >= self._sway:
            return Proposal(own, "I keep my view.", is_final=True)
        ranking.sort(key=lambda label: 0 if label in offered else 2 if label in own else 1)
        labels = frozenset(ranking[:size])
        is_settled = labels == own or (len(rounds) > 1 and offered == rounds[-2].ai_set)
        return Proposal(labels, f"Then I lean towards {ranking[0]}.", is_settled)


class StatisticalAssistant:
    """An AI that counts the human's sets as weak evidence, and reads no messages."""

    TRUST = 2.0

    def __init__(self, training: Sequence[Problem]) -> None:
        self._model = NaiveBayes([p.ai_view for p in training], [p.truth for p in training])
        self.name = f"naive Bayes fitted on {len(training):,} other patients"

    def advise(self, view: View, rounds: Sequence[Round], proposal: Proposal | None) -> Advice:
        weights = self._model.probabilities(view)
        if proposal:
            sets = [*(past.proposal.labels for past in rounds), proposal.labels]
            shares = np.mean([[y in labels for y in view.labels] for labels in sets], axis=0)
            weights = weights * self.TRUST**shares
        probabilities = dict(zip(view.labels, (weights / weights.sum()).tolist(), strict=True))
        message = f"I weighed {len(view.facts)} findings that you have not seen."
        return Advice(probabilities, message)
