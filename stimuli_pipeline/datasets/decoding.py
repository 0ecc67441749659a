"""Decode a picture file to the pixels that both the model and the participant get."""

import io
from contextlib import suppress
from enum import StrEnum
from functools import lru_cache
from pathlib import Path
from typing import Any

import numpy as np
from PIL import ExifTags, Image, ImageCms, ImageOps

from stimuli_pipeline.datasets.deep_pictures import TIFF_SIGNATURES, Scale, in_8_bits

LONGEST_SIDE = 1024
# Pillow's names. EPS is not among them, as reading it runs a program.
FORMATS = ("JPEG", "PNG", "TIFF", "BMP", "GIF", "WEBP", "AVIF", "JPEG2000", "PPM", "PCX", "TGA")
SUFFIXES = tuple(end for end, name in Image.registered_extensions().items() if name in FORMATS)
# In grey levels: a picture is blank if it spans fewer than the first, or stays below the second.
BLANK_SPAN, BLACK = 8, 16


class Treatment(StrEnum):
    """What decoding did that a researcher should know. Each value ends a note about photos.

    Stored logits are filed under these names. Rename a treatment when its pixels change.
    """

    DEEP = "of more than 8 bits or with signed values, scaled to 8 bits"
    CONVERTED = "with a colour profile, converted to sRGB"
    BAD_PROFILE = "with a colour profile that can't be applied, taken as sRGB"
    FIRST_FRAME = "with several pages or frames, of which the first is used"
    NOT_TURNED = "with an EXIF rotation, left unturned as the paper's authors left them"


def is_picture(name: str) -> bool:
    return name.lower().endswith(SUFFIXES)


def read_photo(path: Path, longest_side: int = LONGEST_SIDE, **options: Any) -> Image.Image:
    """Read a photo, and shrink it if it is large. The options are those of `decode`."""
    image = decode(path.read_bytes(), **options)[0]
    image.thumbnail((longest_side, longest_side), Image.Resampling.LANCZOS)
    return image


def decode(
    content: bytes,
    upright: bool = True,
    draft: int = 0,
    scale: Scale | None = None,
    on_white: bool = True,
) -> tuple[Image.Image, list[Treatment], tuple[int, int]]:
    """Return a picture as 8-bit sRGB with no metadata, what was done to it, and its full size.

    With `draft`, a JPEG may shrink to that many pixels on a side.
    """
    scaled, formats = in_8_bits(content, scale), [name for name in FORMATS if name in Image.OPEN]
    is_deep_tiff = scaled and content.startswith(TIFF_SIGNATURES)
    opened: Any = scaled if is_deep_tiff else Image.open(io.BytesIO(content), formats=formats)
    # A phone's JPEG may hold a preview as a second frame.
    has_frames = opened.format != "MPO" and getattr(opened, "is_animated", False)
    image, size = scaled or opened, opened.size
    if draft:
        opened.draft(None, (draft, draft))
    treatments = [Treatment.FIRST_FRAME] * has_frames + [Treatment.DEEP] * bool(scaled)
    alpha = image.convert("RGBA").getchannel("A") if image.has_transparency_data else None
    if (profile := opened.info.get("icc_profile")) and image.mode != "LAB":
        try:
            is_grey = image.mode in ("L", "LA") and profile[16:20] == b"GRAY"
            mode = "L" if is_grey else "CMYK" if image.mode == "CMYK" else "RGB"
            if transform := _to_srgb(profile, mode):
                image = transform.apply(image.convert(mode))
                treatments.append(Treatment.CONVERTED)
        except (ImageCms.PyCMSError, OSError, TypeError):
            treatments.append(Treatment.BAD_PROFILE)
    (image := image.convert("RGBA" if alpha else "RGB")).info.clear()
    if alpha:
        image.putalpha(alpha)
    if alpha and on_white:
        image = Image.alpha_composite(Image.new("RGBA", image.size, "white"), image).convert("RGB")
    # Only the one EXIF tag that matters is copied, so that a fault in another does no harm.
    with suppress(SyntaxError, ValueError, TypeError):
        if (turn := opened.getexif().get(ExifTags.Base.Orientation)) in range(2, 9):
            image.getexif()[ExifTags.Base.Orientation] = turn if upright else 1
            ImageOps.exif_transpose(image, in_place=True)
            treatments += [] if upright else [Treatment.NOT_TURNED]
    return image, treatments, size if image.size == opened.size else size[::-1]


def is_blank(image: Image.Image) -> bool:
    """Tell whether an RGB picture is all but one colour, or all but black."""
    lows, highs = np.transpose(image.getextrema())
    return bool(highs.max() <= BLACK or (highs - lows).max() < BLANK_SPAN)


@lru_cache(maxsize=64)
def _to_srgb(profile: bytes, mode: str) -> ImageCms.ImageCmsTransform | None:
    """Return a profile's conversion to sRGB, or None if it is sRGB's in all but name."""
    own, srgb = ImageCms.ImageCmsProfile(io.BytesIO(profile)), ImageCms.createProfile("sRGB")
    transform = ImageCms.buildTransform(own, srgb, mode, "RGB")
    grid = np.mgrid[0:256:51, 0:256:51, 0:256:51].reshape(3, 1, -1).transpose(1, 2, 0)
    colours = Image.fromarray(grid.astype(np.uint8)).convert(mode)
    moved = np.asarray(transform.apply(colours), dtype=int) - np.asarray(colours.convert("RGB"))
    return transform if np.abs(moved).max() > 2 else None
