"""The ten corruptions that come from the reference package, imagecorruptions-imaug."""

from threading import Lock

import numpy as np
from numpy.typing import NDArray
from torch import Tensor

from stimuli_pipeline.corruptions.batches import Batch
from stimuli_pipeline.errors import PipelineError

SHORTEST_SIDE = 32
# The reference draws from NumPy's global generator, which two threads must not seed at once.
_GLOBAL_GENERATOR = Lock()


def corrupt(name: str, batch: Batch, severity: int) -> Tensor:
    pairs = zip(batch.pixels, batch.generators, strict=True)
    results = np.stack([_one(name, image, severity, generator) for image, generator in pairs])
    return batch.beside(results).permute(0, 3, 1, 2).float()


def _one(
    name: str, image: Tensor, severity: int, generator: np.random.Generator
) -> NDArray[np.uint8]:
    try:
        import imagecorruptions
    except ImportError as error:
        raise PipelineError(
            f"{name} needs OpenCV, which does not load here ({error}). On Debian or Ubuntu, run: "
            "apt-get install libgl1 libglib2.0-0"
        ) from None
    _, height, width = image.shape
    margins = [(0, max(0, SHORTEST_SIDE - side)) for side in (height, width)]
    pixels = np.pad(image.byte().permute(1, 2, 0).cpu().numpy(), [*margins, (0, 0)], "edge")
    seed = int(generator.integers(2**32))
    own_seed = {"seed": seed} if name == "impulse_noise" else {}
    with _GLOBAL_GENERATOR:
        state = np.random.get_state()
        np.random.seed(seed)
        try:
            result = imagecorruptions.corrupt(pixels, severity, name, **own_seed)
        finally:
            np.random.set_state(state)
    return result[:height, :width]
