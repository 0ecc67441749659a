"""Decode a picture file to the pixels that both the model and the participant get."""

import io
from contextlib import suppress
from enum import StrEnum
from functools import lru_cache
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray
from PIL import ExifTags, Image, ImageCms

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
BIT_DEPTHS = (8, 10, 12, 14, 16)
# In grey levels: a picture that spans fewer is blank, and a deep one that does is stretched.
BLANK_SPAN, FAINT_SPAN = 8, 32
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
    """What decoding did that a researcher should know. Each value ends a note about photos."""

    SCALED = "of more than 8 bits, scaled to 8 by the rule in docs/stimuli.md"
    CONVERTED = "with a colour profile, converted to sRGB"
    BAD_PROFILE = "with a colour profile that can't be applied, taken as sRGB"
    FIRST_FRAME = "with several pages or frames, of which the first is used"
    NOT_TURNED = "with an EXIF rotation, left unturned as the paper's authors left them"


def read_photo(path: Path, longest_side: int = LONGEST_SIDE, upright: bool = True) -> Image.Image:
    """Read a photo as 8-bit sRGB with no metadata, on white where it was transparent."""
    image, _ = decode(path.read_bytes(), upright)
    image.thumbnail((longest_side, longest_side), Image.Resampling.LANCZOS)
    return image


def decode(content: bytes, upright: bool, draft: int = 0) -> tuple[Image.Image, list[Treatment]]:
    """Return a file's picture, and what was done to it. A JPEG may shrink to `draft` pixels."""
    opened, treatments = _open(content), []
    # A phone's JPEG may hold a preview as a second frame.
    if opened.format != "MPO" and getattr(opened, "is_animated", False):
        treatments.append(Treatment.FIRST_FRAME)
    if draft:
        opened.draft(None, (draft, draft))
    image = opened
    if (values := _deep_values(opened, content)) is not None:
        image = Image.fromarray(_to_8_bits(values))
        if opened.mode == "RGBA":
            image.putalpha(opened.getchannel("A"))
        treatments.append(Treatment.SCALED)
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
    return image, treatments


def is_blank(image: Image.Image) -> bool:
    """Tell whether an RGB picture is all but one colour, or all but black."""
    extremes: Any = image.getextrema()
    is_black = all(high <= BLACK for _, high in extremes)
    return is_black or all(high - low < BLANK_SPAN for low, high in extremes)


def _open(content: bytes) -> Any:
    Image.init()
    return Image.open(io.BytesIO(content), formats=[name for name in FORMATS if name in Image.OPEN])


def _turn(opened: Image.Image) -> Image.Transpose | None:
    """Read the one EXIF tag that matters, so that a fault in another does no harm."""
    with suppress(SyntaxError, ValueError, TypeError):
        return _TURNS.get(opened.getexif().get(ExifTags.Base.Orientation, 1))
    return None


def _deep_values(opened: Any, content: bytes) -> NDArray[Any] | None:
    """Return the picture's values if they have more than 8 bits."""
    if opened.mode[0] in "IF":
        return np.asarray(opened)
    arguments = opened.tile[0].args if opened.tile else None
    layout = str(arguments[0] if isinstance(arguments, tuple) and arguments else arguments)
    if not (layout.startswith("RGB") and ";16" in layout and opened.format in ("PNG", "TIFF")):
        return None
    # Pillow keeps the high byte of 16-bit colour. Told the other byte order, it gives the low one.
    swapped = layout[:-1] + ("L" if layout.endswith("B") else "B")
    again = _open(content)
    again.tile = [
        tile._replace(args=(swapped, *tile.args[1:]) if isinstance(tile.args, tuple) else swapped)
        for tile in again.tile
    ]
    return (np.asarray(opened).astype(np.uint16) << 8 | np.asarray(again))[..., :3]


def _to_8_bits(values: NDArray[Any]) -> NDArray[np.uint8]:
    """Scale by the least usual range that holds the values, or else stretch them."""
    is_finite = np.isfinite(values)
    known = values[is_finite] if is_finite.any() else np.zeros(1)
    least, most = float(known.min()), float(known.max())
    ranges = [1.0] * (values.dtype.kind == "f") + [2.0**bits for bits in BIT_DEPTHS]
    fitting = [top for top in ranges if least >= 0 and most <= max(1, top - 1)]
    # A few pixels far from the rest, such as a hot one, must not set the scale.
    low, high = np.percentile(known, [0.5, 99.5]).tolist()
    if low == high:
        low, high = least, most
    if fitting and not 0 < 256 * (high - low) / fitting[0] < FAINT_SPAN:
        low, high = 0, fitting[0]
    scaled = (np.where(is_finite, values, low).astype(np.float64) - low) * 256 / (high - low or 1)
    return scaled.clip(0, 255).astype(np.uint8)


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
