"""Tuning, calibration and prediction, put together from TorchCP's parts."""

from collections.abc import Callable

import torch
from torch import Tensor
from torchcp.classification import score
from torchcp.classification.predictor import ClassConditionalPredictor, SplitPredictor
from torchcp.classification.utils.metrics import SSCV

from stimuli_pipeline.conformal.methods import PENALTIES, WEIGHTS

BANDS = [[0, 1], [2, 3], [4, 6], [7, 10], [11, 100], [101, 1000]]
ALPHA = 0.1


class SapsWithoutRandomness(score.SAPS):
    """TorchCP's SAPS, calibrated with the scores that it predicts with.

    Without randomisation, version 1.2.1 scores a top label 0 to calibrate, but p₁ to predict.
    """

    def _calculate_single_label(self, probs: Tensor, label: Tensor) -> Tensor:
        return self._calculate_all_label(probs).gather(1, label[:, None])[:, 0]


def predict(
    function: object, logits: Tensor, labels: Tensor, new: Tensor, part: str, groups: Tensor
) -> Tensor:
    """The sets for `new`. Row i of both is in `groups[i]`, for which TorchCP has no predictor."""
    if part == "group":
        sets = torch.empty(new.shape, dtype=torch.bool)
        for group in groups.unique():
            rows = groups == group
            known = rows[-len(labels) :]
            sets[rows] = predict(function, logits[known], labels[known], new[rows], "all", groups)
        return sets
    kind = ClassConditionalPredictor if part == "class" else SplitPredictor
    predictor = kind(function, alpha=ALPHA)
    predictor.calculate_threshold(logits, labels)
    return predictor.predict_with_logits(new).bool()


def fit_and_predict(
    method: str, logits: Tensor, labels: Tensor, new: Tensor, part: str, groups: Tensor
) -> Tensor:
    """Tune on the first 30% of the rows, calibrate on the others, and predict."""
    cut = len(labels) * 3 // 10
    temperature = _temperature(logits[:cut], labels[:cut])
    tuning, setting = (logits / temperature).tensor_split([cut])

    def violation(function: object) -> float:
        sets = predict(function, tuning, labels[:cut], tuning, "all", groups)
        return SSCV(sets.int(), labels[:cut], ALPHA, BANDS)

    options = OPTIONS[method](tuning, labels[:cut])
    best = min(options, key=violation) if len(options) > 1 else options[0]
    return predict(best, setting, labels[cut:], new / temperature, part, groups)


def _temperature(logits: Tensor, labels: Tensor) -> float:
    temperature = torch.ones(1, requires_grad=True)
    optimizer = torch.optim.LBFGS([temperature], line_search_fn="strong_wolfe")

    def loss() -> Tensor:
        optimizer.zero_grad()
        value = torch.nn.functional.cross_entropy(logits / temperature, labels)
        value.backward()
        return value

    optimizer.step(loss)
    return temperature.item()


def _raps_options(logits: Tensor, labels: Tensor) -> list[object]:
    ranks = (logits > logits.gather(1, labels[:, None])).sum(1) + 1
    k_reg = int(ranks.float().quantile(1 - ALPHA, interpolation="higher"))
    return [score.RAPS(penalty=penalty, kreg=k_reg) for penalty in PENALTIES["adaptiveness"]]


OPTIONS: dict[str, Callable[[Tensor, Tensor], list[object]]] = {
    "Raps": _raps_options,
    "Saps": lambda *_: [score.SAPS(weight=weight) for weight in WEIGHTS],
    "Aps": lambda *_: [score.APS()],
    "Lac": lambda *_: [score.LAC()],
}
