"""Load a classifier together with its own preprocessing."""

import hashlib
from pathlib import Path
from typing import Any

import timm
import torch
from timm.data import resolve_model_data_config
from torchvision.models import Wide_ResNet101_2_Weights, wide_resnet101_2

from stimuli_pipeline.bundle import ModelIdentity
from stimuli_pipeline.datasets.classes import Classes
from stimuli_pipeline.errors import PipelineError
from stimuli_pipeline.notes import Notes
from stimuli_pipeline.scoring.models.adapter import Adapter
from stimuli_pipeline.scoring.models.checkpoints import Weights, load_weights, read_checkpoint
from stimuli_pipeline.scoring.models.classifier import Classifier
from stimuli_pipeline.scoring.models.devices import find_device
from stimuli_pipeline.scoring.models.own_model import load_own_model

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
    at_test_size: bool = False,
    notes: Notes | None = None,
) -> Classifier:
    """Load the paper's model, a timm model or a .py file, with its own weights or a file's."""
    classes, notes, code, adapter = classes or Classes(), notes or Notes(), b"", None
    checkpoint = read_checkpoint(weights) if weights else {}
    if at_test_size and (name.endswith(".py") or name == PAPER_MODEL):
        raise PipelineError("--input-size test is only for timm's models. Leave it out.")
    if name.endswith(".py"):
        adapter, preprocessing, code = load_own_model(Path(name), PAPER_PREPROCESSING, len(classes))
        name, module = Path(name).name, adapter.module
    else:
        module = _for_checkpoint(name, len(classes), checkpoint) if weights else _pretrained(name)
        preprocessing = _preprocessing(name, module, at_test_size, notes)
        if (count := getattr(module, "num_classes", 1000)) != len(classes) and not weights:
            raise PipelineError(
                f"{name} has {count:,} classes, and there are {len(classes):,}. For ImageNet, use "
                "a model whose name ends in in1k. For classes of your own, give its --weights."
            )
    if weights:
        load_weights(module, checkpoint, f"{name} with {len(classes):,} classes", weights, notes)
        if len(classes) == 2:
            adapter = adapter or Adapter(module, preprocessing["input_size"])
    identity = ModelIdentity(
        model=name,
        weights=_checksum(module, code),
        preprocessing=", ".join(f"{key}={value}" for key, value in sorted(preprocessing.items())),
        classes=classes.checksum,
    )
    changes = adapter.changes if adapter else []
    notes.add(" ".join([f"The scores are the logits of {name}.", *changes]))
    module = adapter if adapter and changes else module
    return Classifier(identity, module, preprocessing, device or find_device())


def _architecture(name: str, classes: int) -> torch.nn.Module:
    if name == PAPER_MODEL:
        # Random weights take seconds to draw, and a checkpoint replaces every one.
        with torch.device("meta"):
            return wide_resnet101_2(num_classes=classes).to_empty(device="cpu")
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


def _for_checkpoint(name: str, classes: int, checkpoint: dict[str, Weights]) -> torch.nn.Module:
    """Build the architecture, with one output if that is how the checkpoint tells two classes."""
    if classes == 2:
        binary = _architecture(name, 1)
        last, values = list(binary.state_dict().items())[-1]
        saved = (item for weights in checkpoint.values() for item in weights.items())
        if any(key.endswith(last) and theirs.shape == values.shape for key, theirs in saved):
            return binary
    return _architecture(name, classes)


def _preprocessing(
    name: str, module: torch.nn.Module, at_test_size: bool, notes: Notes
) -> dict[str, Any]:
    if name == PAPER_MODEL:
        return PAPER_PREPROCESSING
    training, test = (resolve_model_data_config(module, use_test_size=t) for t in (False, True))
    if training["input_size"] != test["input_size"]:
        sizes = {"training": training["input_size"][-1], "test": test["input_size"][-1]}
        used, other = ("test", "training") if at_test_size else ("training", "test")
        notes.add(
            f"{name} runs at its {used} size of {sizes[used]} pixels. Its accuracy is published at "
            f"its test size. For {sizes[other]} pixels, give --input-size {other}."
        )
    return test if at_test_size else training


def _checksum(module: torch.nn.Module, code: bytes) -> str:
    """Digest the numbers, so that a download and a local file of the same weights agree."""
    digest = hashlib.sha256(code)
    for key, values in sorted(module.state_dict().items()):
        if not key.endswith("num_batches_tracked"):
            digest.update(key.encode())
            digest.update(values.contiguous().numpy().data)
    return digest.hexdigest()
