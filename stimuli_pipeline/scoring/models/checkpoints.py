"""Find a model's weights in a checkpoint, however its training loop wrapped them."""

from collections import OrderedDict
from collections.abc import Iterator, Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any

import torch
from safetensors.torch import load_file

from stimuli_pipeline.errors import PipelineError, bullets, first_few
from stimuli_pipeline.notes import Notes

Weights = dict[str, torch.Tensor]
# Where a checkpoint holds several models, timm's order decides.
PREFERRED = ("state_dict_ema", "model_ema", "state_dict", "model")
MAX_DEPTH = 3


def read_checkpoint(path: Path) -> dict[str, Weights]:
    """Return each set of tensors in a file, by the keys that lead to it. No code in it is run."""
    if not path.is_file():
        raise PipelineError(f"There is no weights file {path}.")
    # A file of the wrong kind fails in the unpickler or in safetensors, with any type of error.
    with suppress(Exception):
        content = load_file(path) if path.suffix == ".safetensors" else _unpickled(path)
        if found := dict(_state_dicts(content, "", MAX_DEPTH)):
            return found
    raise PipelineError(
        f"{path} does not hold a state dict that can be read without running code. Save one with "
        "torch.save(model.state_dict(), FILE), or as a .safetensors file."
    )


def load_weights(
    module: torch.nn.Module, checkpoint: Mapping[str, Weights], what: str, path: Path, notes: Notes
) -> None:
    """Load the first weights that fit the module exactly, under any prefix to their keys."""
    expected = {key: list(value.shape) for key, value in module.state_dict().items()}
    first = next(iter(expected), "")
    options = {
        place + prefix: {
            k.removeprefix(prefix): v for k, v in weights.items() if k.startswith(prefix)
        }
        for place, weights in checkpoint.items()
        for prefix in [key.removesuffix(first) for key in weights if key.endswith(first)] or [""]
    }
    faults = {place: _faults(weights, expected) for place, weights in options.items()}
    if not (fitting := [place for place in options if not faults[place]]):
        raise PipelineError(
            f"{path} does not hold the weights of {what}. Name the right --model and --classes, or "
            "give the right file.",
            details=bullets(min(faults.values(), key=len)[:5]),
        )
    module.load_state_dict(options[fitting[0]], strict=False)
    if fitting[0]:
        others = f", and not those under {first_few(fitting[1:])}" if fitting[1:] else ""
        notes.add(f'The weights are those under "{fitting[0]}" in {path.name}{others}.')


def _faults(weights: Weights, expected: Mapping[str, list[int]]) -> list[str]:
    shapes = {key: list(value.shape) for key, value in weights.items()}
    return [
        f"{key} is {shapes.get(key, 'absent')} here, and {expected.get(key, 'absent')} in the model"
        for key in {**expected, **shapes}
        if shapes.get(key) != expected.get(key) and not key.endswith("num_batches_tracked")
    ]


class _Ignored:
    """Stands in for any object that was saved beside the weights, such as a NumPy number."""

    def __init__(self, *arguments: Any) -> None:
        pass

    def __setstate__(self, state: Any) -> None:
        pass


class _PlainDict:
    """Stands in for a kind of dict, such as Lightning's hyperparameters, which torch can't fill."""

    def __new__(cls, *arguments: Any) -> Any:
        return OrderedDict()


def _unpickled(path: Path) -> Any:
    names: list[str] = []
    # Files from before torch 1.6 are not zips, and can't be looked through.
    with suppress(ValueError):
        names = torch.serialization.get_unsafe_globals_in_checkpoint(path)
    stand_ins: Any = [(_PlainDict if n.lower().endswith("dict") else _Ignored, n) for n in names]
    with torch.serialization.safe_globals(stand_ins):
        return torch.load(path, map_location="cpu", weights_only=True)


def _state_dicts(content: Any, place: str, depth: int) -> Iterator[tuple[str, Weights]]:
    if not isinstance(content, dict) or not depth:
        return
    for key in dict.fromkeys([*PREFERRED, *content]):
        yield from _state_dicts(content.get(key), f"{place}{key}/", depth - 1)
    if weights := {str(k): v for k, v in content.items() if isinstance(v, torch.Tensor)}:
        yield place, weights
