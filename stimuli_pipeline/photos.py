"""Decode a photo to the pixels that both the model and the participant get."""

import hashlib
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
from PIL import Image, ImageOps, UnidentifiedImageError

from stimuli_pipeline.errors import PipelineError, bullets
from stimuli_pipeline.progress import track

LONGEST_SIDE = 1024


def read_photo(path: Path, longest_side: int = LONGEST_SIDE) -> Image.Image:
    """Upright 8-bit RGB with no metadata, on white where it was transparent."""
    with Image.open(path) as opened:
        image = ImageOps.exif_transpose(opened)
    if image.mode.startswith("I;16"):
        # Pillow would clip 16-bit grey to white, where it has to be scaled.
        image = Image.fromarray((np.asarray(image) >> 8).astype(np.uint8))
    if image.has_transparency_data:
        image = Image.alpha_composite(Image.new("RGBA", image.size, "white"), image.convert("RGBA"))
    image = image.convert("RGB")
    image.thumbnail((longest_side, longest_side), Image.Resampling.LANCZOS)
    image.info.clear()
    return image


def check_photos(paths: Sequence[Path], description: str) -> list[str]:
    """Decode every photo and return its SHA-256, or name all the broken ones at once."""
    with ThreadPoolExecutor() as pool:
        results = list(track(pool.map(_check, paths), description, len(paths)))
    if broken := [problem for _, problem in results if problem]:
        raise PipelineError(
            "These photos can't be read. Replace them, or take them out of the folder and of "
            f"labels.csv:\n{bullets(broken)}"
        )
    return [checksum for checksum, _ in results]


def _check(path: Path) -> tuple[str, str]:
    try:
        read_photo(path)
    except UnidentifiedImageError:
        return "", f"{path}: empty, or not a picture"
    # Pillow reports damage with any of these.
    except (OSError, SyntaxError, ValueError, Image.DecompressionBombError) as error:
        return "", f"{path}: {error}"
    return hashlib.sha256(path.read_bytes()).hexdigest(), ""
