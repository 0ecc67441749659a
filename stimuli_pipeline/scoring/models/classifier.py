"""From a picture to the model's input, and on to its logits."""

from collections.abc import Callable
from contextlib import AbstractContextManager, nullcontext
from functools import cache
from typing import Any

import numpy as np
import timm
import torch
import torchvision
from numpy.typing import NDArray
from PIL import Image
from timm.data import create_transform
from torch import Tensor
from torchvision.transforms import Compose

from stimuli_pipeline.bundle import ModelIdentity
from stimuli_pipeline.errors import PipelineError
from stimuli_pipeline.scoring.models.devices import fetching
from stimuli_pipeline.scoring.models.folding import folded
from stimuli_pipeline.scoring.scorer import Logits, Precision

RESNETS = (timm.models.ResNet, torchvision.models.ResNet)


class Cropper:
    """Resizes and crops pictures for a model. A crop is its input before normalising, as uint8."""

    def __init__(self, preprocessing: dict[str, Any]) -> None:
        self.shape = (*preprocessing["input_size"][1:], 3)
        # torch resizes as Pillow does only with these filters.
        self.works_on_device = preprocessing["interpolation"] in ("bilinear", "bicubic")
        # The last two steps make a tensor and normalise it, which is done a batch at a time.
        self.resize_and_crop = Compose(create_transform(**preprocessing).transforms[:-2])

    def __call__(self, picture: Image.Image) -> NDArray[np.uint8]:
        return np.array(self.resize_and_crop(picture))

    def on_device(self, pixels: Tensor) -> Tensor:
        """Crop uint8 (pictures, 3, height, width) where they are, close to how Pillow does."""
        crops = self.resize_and_crop(pixels.float())
        return crops.round().clamp_(0, 255).to(torch.uint8).permute(0, 2, 3, 1)


class Classifier:
    """A model on its device, with its preprocessing."""

    def __init__(
        self,
        identity: ModelIdentity,
        module: torch.nn.Module,
        preprocessing: dict[str, Any],
        device: torch.device,
    ) -> None:
        self.identity, self.device, self.crop = identity, device, Cropper(preprocessing)
        self.module = module.eval().requires_grad_(False)
        self.module.to(device, memory_format=torch.channels_last)  # type: ignore[call-overload]
        self.fast_module = cache(self._fast_module)
        self._mean, self._std = (
            torch.tensor(preprocessing[name], device=device).view(-1, 1, 1)
            for name in ("mean", "std")
        )

    def exactly(self) -> AbstractContextManager[object]:
        """Return a context in which the model gives the same numbers in every run."""
        # By default CUDA convolves in TF32, whose 10-bit fractions would move set sizes.
        return torch.backends.cudnn.flags(enabled=True, deterministic=True, allow_tf32=False)

    def differentiable_logits(self, images: Tensor) -> Tensor:
        """Return the logits of whole pictures, float (pictures, 3, height, width) of 0 to 255."""
        # CUDA would add up a resize's gradients in another order each time.
        crops = self.crop.resize_and_crop(images.cpu()).to(self.device)
        return self.module(self.normalised(crops))

    def logits(self, crops: Tensor, precision: Precision = "full") -> Logits:
        """Return the logits (pictures, classes) of crops (pictures, height, width, 3)."""
        return self.start(crops, precision)()

    def start(self, crops: Tensor, precision: Precision) -> Callable[[], Logits]:
        """Queue crops on the device, and return a function that waits for their logits."""
        module, dtype = self.fast_module(precision), self._dtype(precision)
        # Only a ResNet is known to be safe with all of its steps in 16 bits.
        casts_itself = precision == "mixed" and module is self.module
        with torch.inference_mode(), self.exactly():
            inputs = self.normalised(crops.to(self.device).contiguous().permute(0, 3, 1, 2))
            with torch.autocast(self.device.type, dtype) if casts_itself else nullcontext():
                wait = fetching(module(inputs if casts_itself else inputs.to(dtype)).float())

        def checked() -> Logits:
            if not np.isfinite(logits := wait()).all():
                remedy = "Add --precision full." if precision == "mixed" else "Check its weights."
                raise PipelineError(f"{self.identity.model} gave NaN or infinite logits. {remedy}")
            return logits

        return checked

    def _fast_module(self, precision: Precision) -> torch.nn.Module:
        """Return a folded copy of a ResNet, or any other model as it is."""
        is_resnet = type(self.module) in RESNETS
        return (
            folded(self.module, self._dtype(precision), self.device) if is_resnet else self.module
        )

    def _dtype(self, precision: Precision) -> torch.dtype:
        half = torch.bfloat16 if self.device.type == "cpu" else torch.float16
        return half if precision == "mixed" else torch.float32

    def normalised(self, inputs: Tensor) -> Tensor:
        return (inputs / 255).sub_(self._mean).div_(self._std)
