"""From a picture to the model's input, and on to its logits."""

from functools import cached_property
from typing import Any

import numpy as np
import timm
import torch
import torchvision
from numpy.typing import NDArray
from PIL import Image
from timm.data import create_transform
from torch import Tensor
from torch.fx.experimental.optimization import fuse
from torchvision.transforms import Compose

from stimuli_pipeline.bundle import ModelIdentity
from stimuli_pipeline.errors import PipelineError
from stimuli_pipeline.scoring.scorer import Precision

RESNETS = (timm.models.ResNet, torchvision.models.ResNet)


class Classifier:
    """A model with its preprocessing. A crop is its input before normalising, as uint8 RGB."""

    def __init__(
        self,
        identity: ModelIdentity,
        module: torch.nn.Module,
        preprocessing: dict[str, Any],
        device: torch.device,
    ) -> None:
        self.identity, self.device = identity, device
        self.module = module.eval().requires_grad_(False)
        self.module.to(device, memory_format=torch.channels_last)  # type: ignore[call-overload]
        self.crop_shape = (*preprocessing["input_size"][1:], 3)
        # The last two steps make a tensor and normalise it, which is done here a batch at a time.
        self._resize_and_crop = Compose(create_transform(**preprocessing).transforms[:-2])
        self._mean, self._std = (
            torch.tensor(preprocessing[name], device=device).view(-1, 1, 1)
            for name in ("mean", "std")
        )

    def crop(self, picture: Image.Image) -> NDArray[np.uint8]:
        return np.array(self._resize_and_crop(picture))

    def crop_tensor(self, pixels: Tensor) -> Tensor:
        """Crop uint8 (3, height, width) on its device. The result is only close to `crop`'s."""
        crop = self._resize_and_crop(pixels.float())
        return crop.round().clamp(0, 255).to(torch.uint8).permute(1, 2, 0)

    def differentiable_logits(self, image: Tensor) -> Tensor:
        """Return the logits of a whole picture, float (3, height, width) of 0 to 255."""
        return self.module(self._normalised(self._resize_and_crop(image)[None]))[0]

    def logits(self, crops: Tensor, precision: Precision = "full") -> NDArray[np.float32]:
        """Return the logits (pictures, classes) of crops (pictures, height, width, 3)."""
        half = torch.float16 if self.device.type == "cuda" else torch.bfloat16
        module = self.fast_module
        # By default CUDA convolves in TF32, whose 10-bit fractions would move set sizes.
        with (
            torch.inference_mode(),
            torch.backends.cudnn.flags(enabled=True, deterministic=True, allow_tf32=False),
            torch.autocast(self.device.type, half, enabled=precision == "mixed"),
        ):
            inputs = crops.to(self.device, non_blocking=True).permute(0, 3, 1, 2)
            logits = module(self._normalised(inputs.float())).float().cpu().numpy()
        if not np.isfinite(logits).all():
            remedy = "Add --precision full." if precision == "mixed" else "Check its weights."
            raise PipelineError(f"{self.identity.model} gave NaN or infinite logits. {remedy}")
        return logits

    @cached_property
    def fast_module(self) -> torch.nn.Module:
        """A ResNet with its batch norms folded into its convolutions, or any other model as is."""
        if type(self.module) not in RESNETS:
            return self.module
        return fuse(self.module).to(memory_format=torch.channels_last)

    def _normalised(self, inputs: Tensor) -> Tensor:
        return (inputs / 255).sub_(self._mean).div_(self._std)
