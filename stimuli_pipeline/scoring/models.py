"""Load a classifier together with its own preprocessing."""

import hashlib
from pathlib import Path

import timm
import torch
from timm.data import resolve_model_data_config
from timm.models import load_state_dict
from torchvision.models import Wide_ResNet101_2_Weights, wide_resnet101_2

from stimuli_pipeline.bundle import ModelIdentity
from stimuli_pipeline.datasets.classes import Classes
from stimuli_pipeline.errors import PipelineError
from stimuli_pipeline.scoring.classifier import Classifier
from stimuli_pipeline.scoring.own_model import load_own_model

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


def load_classifier(
    name: str = PAPER_MODEL,
    weights: Path | None = None,
    device: torch.device | None = None,
    classes: Classes | None = None,
) -> Classifier:
    """The paper's model, a timm name or a .py file, with its own weights or those in a file."""
    classes, code = classes or Classes(), b""
    if weights and not weights.is_file():
        raise PipelineError(f"There is no weights file {weights}.")
    if name.endswith(".py"):
        module, preprocessing, code = load_own_model(Path(name), PAPER_PREPROCESSING, len(classes))
        name = Path(name).name
    else:
        module = _architecture(name, len(classes)) if weights else _pretrained(name)
        is_paper_s = name == PAPER_MODEL
        preprocessing = PAPER_PREPROCESSING if is_paper_s else resolve_model_data_config(module)
        if (count := getattr(module, "num_classes", 1000)) != len(classes) and not weights:
            raise PipelineError(
                f"{name} has {count:,} classes, and there are {len(classes):,}. For ImageNet, use "
                "a model whose name ends in in1k. For classes of your own, give its --weights."
            )
    if weights:
        _load_weights(module, name, weights, len(classes))
    identity = ModelIdentity(
        model=name,
        weights=_checksum(module, code),
        preprocessing=", ".join(f"{key}={value}" for key, value in sorted(preprocessing.items())),
        classes=classes.checksum,
    )
    return Classifier(identity, module, preprocessing, device or find_device())


def find_device(name: str | None = None, local_rank: int = 0) -> torch.device:
    """CUDA if there is one. Each process that torchrun starts on a machine takes the next GPU."""
    if name in (None, "cuda") and torch.cuda.is_available():
        name = f"cuda:{local_rank % torch.cuda.device_count()}"
    try:
        device = torch.empty(0, device=name or "cpu").device
    # A build of torch without CUDA raises AssertionError.
    except (RuntimeError, AssertionError):
        raise PipelineError(f'There is no device "{name}" here. Leave out --device.') from None
    if device.type == "cuda":
        torch.cuda.set_device(device)
    return device


def _architecture(name: str, classes: int) -> torch.nn.Module:
    if name == PAPER_MODEL:
        return wide_resnet101_2(num_classes=classes)
    try:
        return timm.create_model(name, num_classes=classes)
    except (RuntimeError, ValueError, OSError):
        raise PipelineError(
            f'timm knows no model "{name}". Use {PAPER_MODEL}, a name such as resnet50.a1_in1k, '
            "or a .py file."
        ) from None


def _pretrained(name: str) -> torch.nn.Module:
    try:
        if name == PAPER_MODEL:
            return wide_resnet101_2(weights=PAPER_WEIGHTS)
        return timm.create_model(name, pretrained=True)
    # Each hub's client has its own family of errors.
    except Exception as error:
        _architecture(name, classes=1)
        source = PAPER_WEIGHTS.url if name == PAPER_MODEL else f"https://huggingface.co/timm/{name}"
        raise PipelineError(
            f"The weights of {name} could not be downloaded ({error}). Fetch them from {source} "
            "on another machine, and pass the file with --weights FILE."
        ) from None


def _load_weights(module: torch.nn.Module, name: str, path: Path, classes: int) -> None:
    try:
        module.load_state_dict(load_state_dict(str(path), weights_only=True))
    # A file of the wrong kind fails in the unpickler or in safetensors, with any type of error.
    except Exception:
        raise PipelineError(
            f"{path} does not hold the weights of {name} with {classes:,} classes. Give its state "
            "dict, as a .pth or .safetensors file, or name the right --model and --classes."
        ) from None


def _checksum(module: torch.nn.Module, code: bytes) -> str:
    """Of the numbers, so that a download and a local file of the same weights agree."""
    digest = hashlib.sha256(code)
    for key, values in sorted(module.state_dict().items()):
        if not key.endswith("num_batches_tracked"):
            digest.update(key.encode() + values.numpy().tobytes())
    return digest.hexdigest()
