"""The ten corruptions that come from the reference package, imagecorruptions-imaug."""

from contextlib import ExitStack
from threading import Lock

import numpy as np
from torch import Tensor

from stimuli_pipeline.corruptions.batches import Batch
from stimuli_pipeline.errors import PipelineError

SHORTEST_SIDE = 32
# The reference draws from NumPy's global generator, which two threads must not seed at once.
_GLOBAL_GENERATOR = Lock()


def corrupt(name: str, batch: Batch, severity: int) -> Tensor:
    try:
        import imagecorruptions
    except ImportError as error:
        raise PipelineError(
            f"{name} needs OpenCV, which does not load here ({error}). On Debian or Ubuntu, run: "
            "apt-get install libgl1 libglib2.0-0"
        ) from None
    (height, width), results = batch.pixels.shape[2:], []
    margins = [(0, max(0, SHORTEST_SIDE - side)) for side in (height, width)]
    pictures = np.pad(batch.pixels.byte().cpu().numpy(), [(0, 0), (0, 0), *margins], "edge")
    for planes, generator in zip(pictures, batch.generators, strict=True):
        pixels, seed = np.stack(planes, axis=-1), int(generator.integers(2**32))
        own_seed = {"seed": seed} if name == "impulse_noise" else {}
        with _GLOBAL_GENERATOR, ExitStack() as afterwards:
            afterwards.callback(np.random.set_state, np.random.get_state())
            np.random.seed(seed)
            results.append(imagecorruptions.corrupt(pixels, severity, name, **own_seed))
    return batch.beside(np.stack(results)).permute(0, 3, 1, 2)[..., :height, :width].float()
