"""Make a model take RGB pictures and give one logit for each class, if it does not already."""

from typing import Any

import torch
from torch import Tensor

from stimuli_pipeline.scoring.score_kinds import MIN_PROBABILITY

LUMINANCE = (0.299, 0.587, 0.114)


class Adapter(torch.nn.Module):
    """Wraps a module. `changes` says what its input and output need, and is empty if nothing."""

    def __init__(self, module: torch.nn.Module, input_size: tuple[int, ...]) -> None:
        super().__init__()
        self.module, self._takes_grey = module.eval(), input_size[0] == 1
        with torch.no_grad():
            output = module(torch.zeros(2, *input_size))
        scores = _scores(output)
        self._has_one_output = scores.shape[1] == 1
        sums_to_1 = (scores >= 0).all() and torch.allclose(scores.sum(1), torch.ones(1), atol=1e-3)
        self.ends_in_softmax = bool(sums_to_1) and not self._has_one_output
        self.shape = (2, 2) if self._has_one_output else tuple(scores.shape)
        changes = {
            "It is given grey pictures.": self._takes_grey,
            "Its one output is read as the logit of the second class.": self._has_one_output,
            "It ends in a softmax, which is undone.": self.ends_in_softmax,
            "Its logits are taken out of what it returns.": not isinstance(output, Tensor),
        }
        self.changes = [change for change, is_needed in changes.items() if is_needed]

    def forward(self, pictures: Tensor) -> Tensor:
        if self._takes_grey:
            pictures = (pictures * pictures.new_tensor(LUMINANCE).view(3, 1, 1)).sum(1, True)
        scores = _scores(self.module(pictures)).reshape(len(pictures), -1).float()
        if self._has_one_output:
            return torch.cat([torch.zeros_like(scores), scores], dim=1)
        return scores.clamp(min=MIN_PROBABILITY).log() if self.ends_in_softmax else scores


def _scores(output: Any) -> Tensor:
    """Return a model's scores as (pictures, outputs). Hugging Face's models return a dict."""
    scores = output["logits"] if isinstance(output, dict) else output
    return scores if scores.ndim > 1 else scores.reshape(-1, 1)
