"""From a picture to the model's input, and on to its logits."""

import warnings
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


class Cropper:
    """Resizes and crops pictures for a model. A crop is its input before normalising, as uint8."""

    def __init__(self, preprocessing: dict[str, Any]) -> None:
        self.shape = (*preprocessing["input_size"][1:], 3)
        # The last two steps make a tensor and normalise it, which is done a batch at a time.
        self.resize_and_crop = Compose(create_transform(**preprocessing).transforms[:-2])

    def __call__(self, picture: Image.Image) -> NDArray[np.uint8]:
        return np.array(self.resize_and_crop(picture))

    def on_device(self, pixels: Tensor) -> Tensor:
        """Crop uint8 (pictures, 3, height, width) where they are, close to how Pillow does."""
        crops = self.resize_and_crop(pixels.float())
        return crops.round().clamp(0, 255).to(torch.uint8).permute(0, 2, 3, 1)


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
        self._fast: dict[bool, torch.nn.Module] = {}
        self._mean, self._std = (
            torch.tensor(preprocessing[name], device=device).view(-1, 1, 1)
            for name in ("mean", "std")
        )

    def moved(self, pixels: Tensor) -> Tensor:
        """Put pixels on the model's device. Only CUDA may go on before the copy is done."""
        return pixels.to(self.device, non_blocking=self.device.type == "cuda")

    def differentiable_logits(self, images: Tensor) -> Tensor:
        """Return the logits of whole pictures, float (pictures, 3, height, width) of 0 to 255."""
        return self.module(self._normalised(self.crop.resize_and_crop(images)))

    def logits(self, crops: Tensor, precision: Precision = "full") -> NDArray[np.float32]:
        """Return the logits (pictures, classes) of crops (pictures, height, width, 3)."""
        half = torch.bfloat16 if self.device.type == "cpu" else torch.float16
        module = self.fast_module(precision)
        # By default CUDA convolves in TF32, whose 10-bit fractions would move set sizes.
        with (
            torch.inference_mode(),
            torch.backends.cudnn.flags(enabled=True, deterministic=True, allow_tf32=False),
            torch.autocast(self.device.type, half, enabled=precision == "mixed"),
        ):
            inputs = self.moved(crops).permute(0, 3, 1, 2)
            logits = module(self._normalised(inputs.float())).float().cpu().numpy()
        if not np.isfinite(logits).all():
            remedy = "Add --precision full." if precision == "mixed" else "Check its weights."
            raise PipelineError(f"{self.identity.model} gave NaN or infinite logits. {remedy}")
        return logits

    def fast_module(self, precision: Precision = "full") -> torch.nn.Module:
        """Return a ResNet with its norms folded into its convolutions, or any other model as is."""
        if type(self.module) not in RESNETS:
            return self.module
        on_x86 = self.device.type == "cpu" and "AVX" in torch.backends.cpu.get_cpu_capability()
        if (freeze := on_x86 and precision == "full") not in self._fast:
            self._fast[freeze] = (_frozen if freeze else _folded)(self.module)
        return self._fast[freeze]

    def _normalised(self, inputs: Tensor) -> Tensor:
        return (inputs / 255).sub_(self._mean).div_(self._std)


def _folded(module: torch.nn.Module) -> torch.nn.Module:
    return fuse(module).to(memory_format=torch.channels_last)


def _frozen(module: torch.nn.Module) -> torch.nn.Module:
    """Fold the norms, and keep the weights and activations in oneDNN's own layout.

    On one thread, torch would give 1 × 1 convolutions to MKL, which uses no AVX-512 on AMD's CPUs.
    """
    # TorchScript is deprecated for torch.compile, which needs a C++ compiler and a long warm-up.
    with warnings.catch_warnings(action="ignore"):
        return torch.jit.optimize_for_inference(torch.jit.script(module))
