"""Load an ImageNet classifier together with its own preprocessing."""

import hashlib
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import timm
import torch
from numpy.typing import NDArray
from PIL import Image
from timm.data import create_transform, resolve_model_data_config
from timm.models import load_state_dict
from torchvision.models import Wide_ResNet101_2_Weights, wide_resnet101_2

from stimuli_pipeline.bundle import ModelIdentity
from stimuli_pipeline.errors import PipelineError
from wordnet_tree import LabelTree

PAPER_MODEL = "wide_resnet101_2"
PAPER_WEIGHTS = Wide_ResNet101_2_Weights.IMAGENET1K_V2
# The paper resized to 256 and cropped 224, where these weights' own recipe resizes to 232.
PAPER_PREPROCESSING = {
    "input_size": (3, 224, 224),
    "interpolation": "bilinear",
    "mean": (0.485, 0.456, 0.406),
    "std": (0.229, 0.224, 0.225),
    "crop_pct": 224 / 256,
    "crop_mode": "center",
}

Preprocess = Callable[[Image.Image], torch.Tensor]


@dataclass(frozen=True)
class Classifier:
    identity: ModelIdentity
    preprocess: Preprocess
    module: torch.nn.Module
    device: torch.device

    def logits(self, batch: torch.Tensor) -> NDArray[np.float32]:
        """From preprocessed pictures (images, 3, height, width) to (images, classes)."""
        # By default CUDA convolves in TF32, whose 10-bit fractions would move set sizes.
        with (
            torch.inference_mode(),
            torch.backends.cudnn.flags(enabled=True, deterministic=True, allow_tf32=False),
        ):
            inputs = batch.to(self.device, memory_format=torch.channels_last)
            return self.module(inputs).cpu().numpy()


def load_classifier(
    name: str = PAPER_MODEL, weights: Path | None = None, device: str | None = None
) -> Classifier:
    """The paper's model or a timm name, with its published weights or those in a file."""
    chosen_device = _device(device)
    if weights and not weights.is_file():
        raise PipelineError(f"There is no weights file {weights}.")
    module, preprocessing = _architecture(name)
    if weights:
        _load_weights(module, name, weights)
    else:
        module = _pretrained(name)
    synsets = " ".join(leaf.synset for leaf in LabelTree.imagenet().leaves)
    identity = ModelIdentity(
        model=name,
        weights=_checksum(module),
        preprocessing=", ".join(f"{key}={value}" for key, value in sorted(preprocessing.items())),
        classes=hashlib.sha256(synsets.encode()).hexdigest(),
    )
    module.eval().to(chosen_device, memory_format=torch.channels_last)  # type: ignore[call-overload]
    return Classifier(identity, create_transform(**preprocessing), module, chosen_device)


def _device(name: str | None) -> torch.device:
    try:
        return torch.empty(
            0, device=name or ("cuda" if torch.cuda.is_available() else "cpu")
        ).device
    # A build of torch without CUDA raises AssertionError.
    except (RuntimeError, AssertionError):
        raise PipelineError(f'There is no device "{name}" here. Leave out --device.') from None


def _architecture(name: str) -> tuple[torch.nn.Module, dict[str, Any]]:
    if name == PAPER_MODEL:
        return wide_resnet101_2(), PAPER_PREPROCESSING
    try:
        module = timm.create_model(name)
    except (RuntimeError, ValueError, OSError):
        raise PipelineError(
            f'timm knows no model "{name}". Use {PAPER_MODEL}, or a name such as resnet50.a1_in1k.'
        ) from None
    if module.num_classes != len(LabelTree.imagenet()):
        raise PipelineError(
            f"{name} has {module.num_classes} classes. Use a model of ImageNet's 1,000, whose name "
            "ends in in1k."
        )
    return module, resolve_model_data_config(module)


def _pretrained(name: str) -> torch.nn.Module:
    try:
        if name == PAPER_MODEL:
            return wide_resnet101_2(weights=PAPER_WEIGHTS)
        return timm.create_model(name, pretrained=True)
    # Each hub's client has its own family of errors.
    except Exception as error:
        source = PAPER_WEIGHTS.url if name == PAPER_MODEL else f"https://huggingface.co/timm/{name}"
        raise PipelineError(
            f"The weights of {name} could not be downloaded ({error}). Fetch them from {source} "
            "on another machine, and pass the file with --weights FILE."
        ) from None


def _load_weights(module: torch.nn.Module, name: str, path: Path) -> None:
    try:
        module.load_state_dict(load_state_dict(str(path), weights_only=True))
    # A file of the wrong kind fails in the unpickler or in safetensors, with any type of error.
    except Exception:
        raise PipelineError(
            f"{path} does not hold the weights of {name}. Give that model's state dict, as a .pth "
            "or .safetensors file, or name the right --model."
        ) from None


def _checksum(module: torch.nn.Module) -> str:
    """Of the numbers, so that a download and a local file of the same weights agree."""
    digest = hashlib.sha256()
    for key, values in sorted(module.state_dict().items()):
        if values.is_floating_point():
            digest.update(key.encode() + values.numpy().tobytes())
    return digest.hexdigest()
