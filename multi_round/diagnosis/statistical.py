"""The default agents: naive Bayes, each fitted on its own side's view of other patients."""

import json
import random
from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from multi_round.agents import Advice, Proposal, Round, View
from multi_round.conversation import Problem
from multi_round.rules import Label

SMOOTHING, FOLDS = 0.1, 5
TEMPERATURES = np.geomspace(1, 32, 21)


class NaiveBayes:
    """Symptoms are far from independent, so its confidence is tempered by cross-validation."""

    def __init__(self, views: Sequence[View], truths: Sequence[Label]) -> None:
        self.labels = views[0].labels
        self._places = {f: i for i, f in enumerate(sorted({f for v in views for f in v.facts}))}
        facts = np.array([self._marks(view) for view in views])
        classes = np.eye(len(self.labels))[[self.labels.index(truth) for truth in truths]]
        logits, fold = np.empty_like(classes), np.arange(len(views)) % FOLDS
        for held in (fold == number for number in range(FOLDS)):
            weights, bias = _fitted(facts[~held], classes[~held])
            logits[held] = facts[held] @ weights + bias
        self._temperature = max(
            TEMPERATURES, key=lambda t: (_log_softmax(logits / t) * classes).sum()
        )
        self._weights, self._bias = _fitted(facts, classes)

    def probabilities(self, view: View) -> NDArray[np.floating]:
        logits = self._weights[self._marks(view)].sum(axis=0) + self._bias
        return np.exp(_log_softmax(logits / self._temperature))

    def _marks(self, view: View) -> NDArray[np.bool_]:
        marks = np.zeros(len(self._places), bool)
        marks[[self._places[fact] for fact in view.facts if fact in self._places]] = True
        return marks


def _fitted(
    facts: NDArray[np.bool_], classes: NDArray[np.floating]
) -> tuple[NDArray[np.floating], ...]:
    """Weights (facts, labels) and bias (labels), from (patients, facts) and (patients, labels)."""
    counts, overall = classes.sum(axis=0), (facts.sum(axis=0) + 1) / (len(facts) + 2)
    rates = (facts.T @ classes + SMOOTHING * overall[:, None]) / (counts + SMOOTHING)
    return np.log(rates / (1 - rates)), np.log1p(-rates).sum(axis=0) + np.log(counts + 0.5)


def _log_softmax(logits: NDArray[np.floating]) -> NDArray[np.floating]:
    return logits - np.logaddexp.reduce(logits, axis=-1, keepdims=True)


class StatisticalHuman:
    """In each round it heeds the AI's set with probability `sway`, and otherwise keeps its own.

    To heed a set is to put its labels first, and to give up those of one's own that it left out.
    It stops when its set, or the AI's, is the same as in the round before.
    """

    def __init__(self, training: Sequence[Problem], sway: float, seed: int) -> None:
        self._model = NaiveBayes([p.human_view for p in training], [p.truth for p in training])
        self._sway, self._seed = sway, seed
        self.name = (
            f"naive Bayes fitted on {len(training):,} other patients, with a sway of {sway:g}"
        )

    def propose(self, view: View, rounds: Sequence[Round], size: int) -> Proposal:
        ranking = [
            view.labels[i] for i in np.argsort(-self._model.probabilities(view), kind="stable")
        ]
        if not rounds:
            return Proposal(frozenset(ranking[:size]), f"I lean towards {ranking[0]}.")
        own, offered = rounds[-1].proposal.labels, rounds[-1].ai_set
        draws = random.Random(json.dumps([self._seed, view.text, len(rounds)]))
        if draws.random() >= self._sway:
            return Proposal(own, "I keep my view.", is_final=True)
        ranking.sort(key=lambda label: 0 if label in offered else 2 if label in own else 1)
        labels = frozenset(ranking[:size])
        is_settled = labels == own or (len(rounds) > 1 and offered == rounds[-2].ai_set)
        return Proposal(labels, f"Then I lean towards {ranking[0]}.", is_settled)


class StatisticalAssistant:
    """It takes each of the human's sets as a little evidence, and reads no messages."""

    TRUST = 2.0

    def __init__(self, training: Sequence[Problem]) -> None:
        self._model = NaiveBayes([p.ai_view for p in training], [p.truth for p in training])
        self.name = f"naive Bayes fitted on {len(training):,} other patients"

    def advise(self, view: View, rounds: Sequence[Round], proposal: Proposal | None) -> Advice:
        weights = self._model.probabilities(view)
        if proposal:
            sets = [*(past.proposal.labels for past in rounds), proposal.labels]
            shares = np.mean(
                [[label in labels for label in view.labels] for labels in sets], axis=0
            )
            weights = weights * self.TRUST**shares
        probabilities = dict(zip(view.labels, (weights / weights.sum()).tolist(), strict=True))
        return Advice(
            probabilities, f"I weighed {len(view.facts)} findings that you have not seen."
        )
