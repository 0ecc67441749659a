"""Decode a picture file to the pixels that both the model and the participant get."""

import io
from contextlib import suppress
from enum import StrEnum
from functools import lru_cache
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from PIL import ExifTags, Image, ImageCms, UnidentifiedImageError

from stimuli_pipeline.datasets import deep_pictures
from stimuli_pipeline.datasets.deep_pictures import CONVERT, TIFF_SIGNATURES, Scale

LONGEST_SIDE = 1024
# Pillow's name for each format, with its suffixes. EPS is not among them: it runs a program.
FORMATS = {
    "JPEG": ".jpg .jpeg .jfif .jpe",
    "PNG": ".png",
    "TIFF": ".tif .tiff",
    "BMP": ".bmp",
    "GIF": ".gif",
    "WEBP": ".webp",
    "AVIF": ".avif",
    "JPEG2000": ".jp2 .j2k",
    "PPM": ".ppm .pgm .pbm .pnm",
    "PCX": ".pcx",
    "TGA": ".tga",
}
SUFFIXES = tuple(suffix for suffixes in FORMATS.values() for suffix in suffixes.split())
# In grey levels: a picture that spans fewer is blank.
BLANK_SPAN = 8
BLACK = 16
_TURNS = {
    2: Image.Transpose.FLIP_LEFT_RIGHT,
    3: Image.Transpose.ROTATE_180,
    4: Image.Transpose.FLIP_TOP_BOTTOM,
    5: Image.Transpose.TRANSPOSE,
    6: Image.Transpose.ROTATE_270,
    7: Image.Transpose.TRANSVERSE,
    8: Image.Transpose.ROTATE_90,
}


class Treatment(StrEnum):
    """What decoding did that a researcher should know. Each value ends a note about photos.

    Stored logits are filed under these names. Rename a treatment when its pixels change.
    """

    DEEP = "of more than 8 bits or with signed values, scaled to 8 bits"
    CONVERTED = "with a colour profile, converted to sRGB"
    BAD_PROFILE = "with a colour profile that can't be applied, taken as sRGB"
    FIRST_FRAME = "with several pages or frames, of which the first is used"
    NOT_TURNED = "with an EXIF rotation, left unturned as the paper's authors left them"


class Decoded(NamedTuple):
    """A file's picture, what was done to it, and its width and height if it were no draft."""

    image: Image.Image
    treatments: list[Treatment]
    full_size: tuple[int, int]


def read_photo(
    path: Path, longest_side: int = LONGEST_SIDE, upright: bool = True, scale: Scale | None = None
) -> Image.Image:
    """Read a photo as 8-bit sRGB with no metadata, on white where it was transparent."""
    image = decode(path.read_bytes(), upright, scale=scale).image
    image.thumbnail((longest_side, longest_side), Image.Resampling.LANCZOS)
    return image


def decode(content: bytes, upright: bool, draft: int = 0, scale: Scale | None = None) -> Decoded:
    """Decode a picture file. With `draft`, a JPEG may shrink to that many pixels on a side."""
    values = deep_pictures.deep_values(content)
    scaled = None if values is None else deep_pictures.in_8_bits(values, scale, content)
    opened = scaled if scaled and content.startswith(TIFF_SIGNATURES) else _open(content)
    # A phone's JPEG may hold a preview as a second frame.
    has_frames = opened.format != "MPO" and getattr(opened, "is_animated", False)
    width, height = opened.size
    if draft:
        opened.draft(None, (draft, draft))
    image = scaled or opened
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
    if alpha:
        image = image.convert("RGBA")
        image.putalpha(alpha)
        image = Image.alpha_composite(Image.new("RGBA", image.size, "white"), image)
    image = image.convert("RGB")
    if (turn := _turn(opened)) is not None:
        image = image.transpose(turn) if upright else image
        treatments += [] if upright else [Treatment.NOT_TURNED]
    image.info.clear()
    is_on_its_side = image.size != opened.size
    return Decoded(image, treatments, (height, width) if is_on_its_side else (width, height))


def is_blank(image: Image.Image) -> bool:
    """Tell whether an RGB picture is all but one colour, or all but black."""
    extremes: Any = image.getextrema()
    is_black = all(high <= BLACK for _, high in extremes)
    return is_black or all(high - low < BLANK_SPAN for low, high in extremes)


def _open(content: bytes) -> Image.Image:
    Image.init()
    try:
        return Image.open(io.BytesIO(content), formats=[f for f in FORMATS if f in Image.OPEN])
    except UnidentifiedImageError:
        if content.startswith(TIFF_SIGNATURES):
            raise ValueError(f"a TIFF that is damaged, or of an unusual kind. {CONVERT}") from None
        if content[128:132] == b"DICM":
            raise ValueError("a DICOM file. Convert it to a PNG of the same name") from None
        raise


def _turn(opened: Image.Image) -> Image.Transpose | None:
    """Read the one EXIF tag that matters, so that a fault in another does no harm."""
    with suppress(SyntaxError, ValueError, TypeError):
        return _TURNS.get(opened.getexif().get(ExifTags.Base.Orientation, 1))
    return None


@lru_cache(maxsize=64)
def _to_srgb(profile: bytes, mode: str) -> ImageCms.ImageCmsTransform | None:
    """Return a profile's conversion to sRGB, or None if it is sRGB's in all but name."""
    transform = ImageCms.buildTransform(
        ImageCms.ImageCmsProfile(io.BytesIO(profile)), ImageCms.createProfile("sRGB"), mode, "RGB"
    )
    grid = np.mgrid[0:256:51, 0:256:51, 0:256:51].reshape(3, 1, -1).transpose(1, 2, 0)
    colours = Image.fromarray(grid.astype(np.uint8)).convert(mode)
    moved = np.asarray(transform.apply(colours), dtype=int) - np.asarray(colours.convert("RGB"))
    return transform if np.abs(moved).max() > 2 else None
