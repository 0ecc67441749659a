"""The paper's five corruptions (Hendrycks & Dietterich, 2019; Michaelis et al., 2019)."""

from pkgutil import resolve_name
from typing import Any

from stimuli_pipeline.errors import PipelineError

# Each is `function(image, severity, generator)`, from a float tensor (3, height, width) of 0 to 1
# to another. They are named, not imported, so that settings can be checked without torch.
CORRUPTIONS = {
    "defocus_blur": "stimuli_pipeline.corruptions.blur:defocus_blur",
    "snow": "stimuli_pipeline.corruptions.weather:snow",
    "frost": "stimuli_pipeline.corruptions.weather:frost",
    "zoom_blur": "stimuli_pipeline.corruptions.blur:zoom_blur",
    "glass_blur": "stimuli_pipeline.corruptions.blur:glass_blur",
}


def corrupt(pixels: Any, name: str, severity: int = 5, seed: int = 0) -> Any:
    """Corrupt a uint8 array (height, width, 3). The same seed gives the same result."""
    if name not in CORRUPTIONS:
        raise PipelineError(f'"{name}" is not a corruption. Choose from {", ".join(CORRUPTIONS)}.')
    if severity not in range(1, 6):
        raise PipelineError(f"severity must be from 1 to 5, not {severity}.")
    apply = resolve_name("stimuli_pipeline.corruptions.operations:apply")
    return apply(resolve_name(CORRUPTIONS[name]), pixels, severity, seed)
