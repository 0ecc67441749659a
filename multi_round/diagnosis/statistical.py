"""The default agents: naive Bayes, each fitted on its own side's view of other patients."""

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
    """A simulated human who weighs the AI's sets as evidence, by Bayes' rule.

    They believe that with probability `sway` a set was made to hold the truth, and that otherwise
    it says nothing. So a small set weighs more than a large one, and an empty one changes nothing.
    The dialogue ends when a reply leaves their own set as it was.
    """

    def __init__(self, training: Sequence[Problem], sway: float) -> None:
        self._model = NaiveBayes([p.human_view for p in training], [p.truth for p in training])
        self._sway = sway
        self.name = (
            f"naive Bayes fitted on {len(training):,} other patients, which weighs the AI’s set "
            f"as evidence with a sway of {sway:g}"
        )

    def propose(self, view: View, rounds: Sequence[Round], size: int) -> Proposal:
        belief = self._model.probabilities(view)
        likelihood = np.ones(len(view.labels))
        if rounds:
            # Every set comes from the same findings, so together they count as one.
            shares = np.mean([_evidence(view.labels, past) for past in rounds], axis=0)
            likelihood = 1 - self._sway + self._sway * shares
        ranking = [view.labels[i] for i in np.lexsort((-belief, -belief * likelihood))]
        labels = frozenset(ranking[:size])
        is_settled = bool(rounds) and labels == rounds[-1].proposal.labels
        return Proposal(labels, f"I lean towards {ranking[0]}.", is_settled)


def _evidence(labels: Sequence[Label], past: Round) -> Array:
    """Return how many times likelier than by chance the AI's set singled out each label.

    The human's own labels have their own threshold, so they are compared only with each other.
    """
    is_own, is_offered = (
        np.array([label in chosen for label in labels])
        for chosen in (past.proposal.labels, past.ai_set)
    )
    evidence = np.zeros(len(labels))
    for group in (is_own, ~is_own):
        evidence[group & is_offered] = group.sum() / max(1, (group & is_offered).sum())
    return evidence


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
