"""Untargeted attacks on the true label, within a number of grey levels of every pixel.

They change the photo at its own size, with gradients through the model's resize and crop. All steps
are whole grey levels, so that the stored picture is the attack and not a rounding of it.
"""

from typing import Protocol

import numpy as np
import torch
from torch import Tensor

from stimuli_pipeline.corruptions.operations import beside

GREY_LEVELS = (1, 2, 4, 6, 8)
PGD_STEPS = 10


class Classifier(Protocol):
    def differentiable_logits(self, image: Tensor) -> Tensor: ...


def fgsm(
    image: Tensor, severity: int, generator: np.random.Generator, classifier: Classifier, label: int
) -> Tensor:
    """Attack in one step (Goodfellow et al., 2015)."""
    return image + GREY_LEVELS[severity - 1] * _ascent(image, classifier, label)


def pgd(
    image: Tensor, severity: int, generator: np.random.Generator, classifier: Classifier, label: int
) -> Tensor:
    """Attack in projected steps from a random start (Madry et al., 2018)."""
    reach = GREY_LEVELS[severity - 1]
    low, high = (image - reach).clamp(min=0), (image + reach).clamp(max=255)
    start = generator.integers(-reach, reach + 1, size=image.shape, dtype=np.int8)
    attacked = (image + beside(image, start)).clamp(low, high)
    for _ in range(PGD_STEPS):
        step = -(-reach // 4) * _ascent(attacked, classifier, label)
        attacked = (attacked + step).clamp(low, high)
    return attacked


def _ascent(image: Tensor, classifier: Classifier, label: int) -> Tensor:
    """Return the sign of the loss's gradient."""
    with torch.enable_grad():
        image = image.detach().requires_grad_()
        logits = classifier.differentiable_logits(image)
        # The gradient of the cross-entropy has this one's direction, but rounds to 0 where the
        # model is sure.
        rivals = torch.cat([logits[:label], logits[label + 1 :]]).logsumexp(0)
        return torch.autograd.grad(rivals - logits[label], image)[0].sign()
