"""RAPS tuning and calibration, put together from TorchCP's parts."""

import torch
from torch import Tensor
from torchcp.classification.predictor import SplitPredictor
from torchcp.classification.score import RAPS
from torchcp.classification.utils.metrics import SSCV

from stimuli_pipeline.conformal.methods import PENALTIES

BANDS = [[0, 1], [2, 3], [4, 6], [7, 10], [11, 100], [101, 1000]]


def fit(logits: Tensor, labels: Tensor, alpha: float = 0.05) -> tuple[SplitPredictor, float]:
    """A calibrated predictor, and the temperature to divide its logits by."""
    cut = len(labels) * 3 // 10
    temperature = torch.ones(1, requires_grad=True)
    optimizer = torch.optim.LBFGS([temperature], line_search_fn="strong_wolfe")

    def loss() -> Tensor:
        optimizer.zero_grad()
        value = torch.nn.functional.cross_entropy(logits[:cut] / temperature, labels[:cut])
        value.backward()
        return value

    optimizer.step(loss)
    tuning, setting = (logits / temperature.item()).tensor_split([cut])
    ranks = (tuning > tuning.gather(1, labels[:cut, None])).sum(1) + 1
    k_reg = int(ranks.float().quantile(1 - alpha, interpolation="higher"))

    def violation(penalty: float) -> float:
        predictor = SplitPredictor(RAPS(penalty=penalty, kreg=k_reg), alpha=alpha)
        predictor.calculate_threshold(tuning, labels[:cut])
        return SSCV(predictor.predict_with_logits(tuning), labels[:cut], alpha, BANDS)

    penalty = min(PENALTIES["adaptiveness"], key=violation)
    predictor = SplitPredictor(RAPS(penalty=penalty, kreg=k_reg), alpha=alpha)
    predictor.calculate_threshold(setting, labels[cut:])
    return predictor, temperature.item()
