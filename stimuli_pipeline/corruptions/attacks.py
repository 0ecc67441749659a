"""Untargeted attacks on the true label, within a number of grey levels of every pixel.

They change the photo at its own size, with gradients through the model's resize and crop. All steps
are whole grey levels, so that the stored picture is the attack and not a rounding of it.
"""

from typing import Any

import numpy as np
import torch
from torch import Tensor

from stimuli_pipeline.corruptions.batches import Batch

GREY_LEVELS = (1, 2, 4, 6, 8)
PGD_STEPS = 10


def fgsm(batch: Batch, severity: int, classifier: Any, labels: list[int]) -> Tensor:
    """Attack in one step (Goodfellow et al., 2015)."""
    ascent = _ascent(batch.pixels, classifier, batch.beside(np.array(labels)))
    return batch.pixels + GREY_LEVELS[severity - 1] * ascent


def pgd(batch: Batch, severity: int, classifier: Any, labels: list[int]) -> Tensor:
    """Attack in projected steps from a random start (Madry et al., 2018)."""
    images, reach, truths = batch.pixels, GREY_LEVELS[severity - 1], batch.beside(np.array(labels))
    low, high = (images - reach).clamp(min=0), (images + reach).clamp(max=255)
    start = torch.stack([batch.random_bits() for _ in range(3)], dim=1) % (2 * reach + 1) - reach
    attacked = (images + start).clamp(low, high)
    for _ in range(PGD_STEPS):
        step = -(-reach // 4) * _ascent(attacked, classifier, truths)
        attacked = (attacked + step).clamp(low, high)
    return attacked


def _ascent(images: Tensor, classifier: Any, labels: Tensor) -> Tensor:
    """Return the sign of the gradient of each picture's own loss."""
    truths = labels[:, None]
    with torch.enable_grad():
        images = images.detach().requires_grad_()
        logits = classifier.differentiable_logits(images)
        # The gradient of the cross-entropy has this one's direction, but rounds to 0 where the
        # model is sure.
        places = torch.arange(logits.shape[1] - 1, device=logits.device)
        rivals = logits.gather(1, places + (places >= truths)).logsumexp(1, keepdim=True)
        return torch.autograd.grad((rivals - logits.gather(1, truths)).sum(), images)[0].sign()
