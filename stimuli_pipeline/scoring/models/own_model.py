"""A researcher's own classifier: a Python file with `model()`, and optionally `PREPROCESSING`."""

import hashlib
import sys
import traceback
from pathlib import Path
from types import ModuleType
from typing import Any

import torch

from stimuli_pipeline.errors import PipelineError
from stimuli_pipeline.scoring.models.adapter import Adapter

NAME = "own_model"


def load_own_model(
    path: Path, defaults: dict[str, Any], classes: int
) -> tuple[Adapter, dict[str, Any], bytes]:
    """Return the module in an adapter, its preprocessing, and a digest of its code."""
    if not path.is_file():
        raise PipelineError(f"There is no model file {path}.")
    source = sys.modules[NAME] = ModuleType(NAME)
    source.__file__ = str(path.absolute())
    # As when the file is run as a script, it may import its neighbours.
    sys.path.insert(0, str(path.resolve().parent))
    try:
        # An import would use its bytecode cache, which misses an edit in the same second.
        exec(compile(path.read_bytes(), path, "exec"), vars(source))
        module = source.model().cpu().float().eval()
        preprocessing = defaults | dict(getattr(source, "PREPROCESSING", {}))
        if unknown := preprocessing.keys() - defaults.keys():
            raise ValueError(f"PREPROCESSING takes {', '.join(defaults)}, not {min(unknown)}")
        adapter = Adapter(module, preprocessing["input_size"])
    # The researcher's code can fail in any way.
    except Exception as error:
        frames = traceback.extract_tb(error.__traceback__)
        lines = [f", line {frame.lineno}" for frame in frames if frame.filename == str(path)]
        raise PipelineError(
            f"{path}{lines[-1] if lines else ''}: {type(error).__name__}: {error}. The file must "
            "define model(), which returns a torch module from RGB pictures to logits."
        ) from None
    finally:
        sys.path.pop(0)
    if (shape := adapter.shape) != (2, classes):
        raise PipelineError(
            f"For 2 pictures the model in {path} gives the shape {shape}, not (2, {classes}). "
            "List its classes with --classes, in the order of its outputs."
        )
    # A run folder must not take the probabilities that it holds for this model's logits.
    undone = b"softmax undone" * adapter.ends_in_softmax
    return adapter, preprocessing, _code_digest(path, module) + undone


def _code_digest(path: Path, module: torch.nn.Module) -> bytes:
    """Digest the file, the layers' settings, and the files that define the researcher's layers."""
    homes = {type(layer).__module__ for layer in module.modules()}
    own = sorted(home for home in homes if home.partition(".")[0] not in ("torch", NAME))
    files = [getattr(sys.modules.get(home), "__file__", None) for home in own]
    code = [Path(file).read_bytes() for file in (path, *files) if file]
    return hashlib.sha256(b"".join([*code, str(module).encode()])).digest()
