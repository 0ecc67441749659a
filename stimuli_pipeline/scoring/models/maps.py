"""Make a model's saliency maps, such as Grad-CAM (Selvaraju et al., 2017), with Captum."""

import io
import math
from collections.abc import Iterator, Sequence
from functools import cache
from pathlib import Path

import captum.attr
import numpy as np
import torch
from matplotlib import colormaps
from numpy.typing import NDArray
from PIL import Image
from torch import Tensor, nn

from stimuli_pipeline.errors import PipelineError
from stimuli_pipeline.scoring.models.classifier import Classifier

BATCH_SIZE = 16
PALETTE = colormaps["turbo"](np.arange(256), alpha=0.5, bytes=True).tobytes()
Box = tuple[float, float, float, float]


class Mapper:
    """Makes one kind of map, at the last layer of a model that still has a height and a width."""

    def __init__(self, classifier: Classifier, method: str) -> None:
        self._classifier, resize = classifier, classifier.crop.resize_and_crop.transforms[0]
        # A picture's size once it is resized. The model takes the middle of that.
        self._resized = cache(lambda size: resize(Image.new("L", size)).size)
        self.attribution = getattr(captum.attr, method)(self._logits, _last_map(classifier))

    def maps(self, pictures: Sequence[Path], labels: Sequence[int]) -> Iterator[tuple[bytes, Box]]:
        """Yield each picture's map for its label as a PNG, with the part that the model saw."""
        for start in range(0, len(pictures), BATCH_SIZE):
            batch = slice(start, start + BATCH_SIZE)
            images = [Image.open(io.BytesIO(path.read_bytes())) for path in pictures[batch]]
            with self._classifier.exactly():
                heat = self.attribution.attribute(
                    self.inputs(images), list(labels[batch]), relu_attributions=True
                )
            for image, values in zip(images, heat.detach().cpu().numpy()[:, 0], strict=True):
                yield self._overlay(values, image.size)

    def inputs(self, images: Sequence[Image.Image]) -> Tensor:
        crops = torch.from_numpy(np.array([self._classifier.crop(image) for image in images]))
        return self._classifier.normalised(crops.to(self._classifier.device).permute(0, 3, 1, 2))

    def _logits(self, inputs: Tensor) -> Tensor:
        logits = self._classifier.module(inputs)
        # A model with one output gives its first class a logit of 0, which has no gradient.
        return logits - logits.flip(1) if logits.shape[1] == 2 else logits

    def _overlay(self, heat: NDArray[np.float32], size: tuple[int, int]) -> tuple[bytes, Box]:
        """Colour a map of the model's crop, and cut off any padding that the crop had."""
        height, width, _ = self._classifier.crop.shape
        full_width, full_height = self._resized(size)
        levels = Image.fromarray(np.rint(255 * heat / (heat.max() or 1)).astype(np.uint8))
        left, top = round((full_width - width) / 2), round((full_height - height) / 2)
        x, y = max(0, -left), max(0, -top)
        seen = min(width, full_width), min(height, full_height)
        image = levels.resize((width, height), Image.Resampling.BILINEAR)
        image = image.crop((x, y, x + seen[0], y + seen[1]))
        image.putpalette(PALETTE, "RGBA")
        image.save(file := io.BytesIO(), "PNG", compress_level=1)
        corner = (left + x) / full_width, (top + y) / full_height
        return file.getvalue(), (*corner, seen[0] / full_width, seen[1] / full_height)


def _last_map(classifier: Classifier) -> nn.Module:
    """Return the last layer whose output is not flat, if that is (channels, height, width)."""
    shapes: dict[nn.Module, Sequence[int]] = {}

    def record(layer: nn.Module, _: object, output: object) -> None:
        shapes.pop(layer, None)
        if isinstance(output, Tensor) and sum(side > 1 for side in output.shape[1:]) > 1:
            shapes[layer] = output.shape[1:]

    height, width, _ = classifier.crop.shape
    with nn.modules.module.register_module_forward_hook(record):
        classifier.module(torch.zeros(1, 3, height, width, device=classifier.device))
    for layer, shape in [*shapes.items()][-1:]:
        if len(shape) == 3 and math.isclose(shape[1] / height, shape[2] / width, rel_tol=0.3):
            return layer
    raise PipelineError(
        f"stimuli.explain needs a model that ends in convolutional features, as a ResNet does, and "
        f"{classifier.identity.model} does not. Take it out, and list maps of your own under "
        "[stimuli.explanations]."
    )
