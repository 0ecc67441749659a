"""A bundle whose advisers are measured on a study's trials, and not on all held-out items."""

from collections.abc import Callable, Sequence

import numpy as np

from stimuli_pipeline.bundle import Adviser, Bundle, Candidate


class DealtBundle(Bundle):
    """Each stimulus that is `in_use` counts by its share of the trials."""

    def __init__(self, bundle: Bundle, in_use: Sequence[Candidate], shares: list[float]) -> None:
        vars(self).update(vars(bundle))
        self.in_use, self.shares = in_use, np.array(shares)
        self.running_shares = self.shares.cumsum().tolist()
        advisers = {name: self._measured(name) for name in bundle.manifest.advisers}
        self.manifest = bundle.manifest.model_copy(update={"advisers": advisers})

    @property
    def is_uneven(self) -> bool:
        """Whether some stimuli are dealt clearly more often than others."""
        return bool(self.shares.min() < 0.8 * self.shares.max())

    def coverage(self, labels: Callable[[Candidate], list[int]]) -> float:
        """Return the share of the trials in which these labels hold the true one."""
        return round(float(self.shares @ [s.true_label in labels(s) for s in self.in_use]), 9)

    def _measured(self, name: str) -> Adviser:
        adviser, advice = self.manifest.advisers[name], [s.advice[name] for s in self.in_use]
        weights = self.shares * [adviser.has_scores or bool(each.labels) for each in advice]
        ranks = [each.true_rank or 0 for each in advice]
        right = np.bincount(ranks, weights, len(adviser.top_k_accuracy) + 1)[1:].cumsum()
        accuracy = (right[: len(adviser.top_k_accuracy)] / (weights.sum() or 1)).round(9)
        measured = {"top_k_accuracy": accuracy.tolist(), "answered": float(weights.sum().round(9))}
        return adviser.model_copy(update=measured)
