"""Decode a photo to the pixels that both the model and the participant get."""

import hashlib
import io
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np
from PIL import Image, ImageOps, UnidentifiedImageError

from stimuli_pipeline.datasets import Photo
from stimuli_pipeline.errors import PipelineError, bullets
from stimuli_pipeline.processes import SINGLE_PROCESS, ProcessGroup
from stimuli_pipeline.progress import track

LONGEST_SIDE = 1024
MINIATURE_SIDE = 16


@dataclass(frozen=True)
class CheckedPhoto(Photo):
    """Draws are keyed by `checksum`, so that renaming a photo changes none of them.

    `miniature` is the whole photo in 16 × 16 RGB pixels, by which its copies are found.
    """

    checksum: str
    miniature: bytes = field(repr=False, compare=False)


def read_photo(path: Path, longest_side: int = LONGEST_SIDE) -> Image.Image:
    """Upright 8-bit RGB with no metadata, on white where it was transparent."""
    with Image.open(path) as opened:
        image = _plain(opened)
    image.thumbnail((longest_side, longest_side), Image.Resampling.LANCZOS)
    return image


def _plain(opened: Image.Image) -> Image.Image:
    image = ImageOps.exif_transpose(opened)
    if image.mode.startswith("I;16"):
        # Pillow would clip 16-bit grey to white, where it has to be scaled.
        image = Image.fromarray((np.asarray(image) >> 8).astype(np.uint8))
    if image.has_transparency_data:
        image = Image.alpha_composite(Image.new("RGBA", image.size, "white"), image.convert("RGBA"))
    image = image.convert("RGB")
    image.info.clear()
    return image


def check_photos(
    photos: Sequence[Photo], title: str, processes: ProcessGroup = SINGLE_PROCESS
) -> list[CheckedPhoto]:
    """Read every photo to its end, and name all the broken ones at once."""
    share = processes.share(photos)
    with ThreadPoolExecutor(processes.cores) as pool:
        results = processes.merged(list(track(pool.map(_check, share), title, len(share))))
    if broken := [result for result in results if isinstance(result, str)]:
        raise PipelineError(
            "These photos can't be read. Replace them, or take them out of the folder and of "
            f"labels.csv:\n{bullets(broken)}"
        )
    return [result for result in results if isinstance(result, CheckedPhoto)]


def _check(photo: Photo) -> CheckedPhoto | str:
    try:
        content = photo.path.read_bytes()
        with Image.open(io.BytesIO(content)) as opened:
            # A JPEG is then unpacked at a fraction of its size, which still meets any damage.
            opened.draft(None, (4 * MINIATURE_SIDE,) * 2)
            miniature = _plain(opened).resize((MINIATURE_SIDE,) * 2, Image.Resampling.BILINEAR)
    except UnidentifiedImageError:
        return f"{photo.path}: empty, or not a picture"
    # Pillow reports damage with any of these.
    except (OSError, SyntaxError, ValueError, Image.DecompressionBombError) as error:
        return f"{photo.path}: {error}"
    checksum = hashlib.sha256(content).hexdigest()
    return CheckedPhoto(**vars(photo), checksum=checksum, miniature=miniature.tobytes())
