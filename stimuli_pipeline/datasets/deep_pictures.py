"""Scale pictures of more than 8 bits, or with signed values, to 8 bits: all of a dataset alike.

Pillow drops the low byte of 16-bit colour, and misreads many deep TIFFs without an error.
"""

import io
from collections.abc import Sequence
from typing import Any

import imagecodecs
import numpy as np
import tifffile
from numpy.typing import NDArray
from PIL import ExifTags, Image
from tifffile import EXTRASAMPLE, PHOTOMETRIC

TIFF_SIGNATURES = (b"II*\0", b"MM\0*", b"II+\0", b"MM\0+")
USUAL_RANGES = (1, 2**8, 2**10, 2**12, 2**14, 2**16)
# In grey levels: a dataset that would span fewer is stretched.
FAINT_SPAN = 32
# How many distinct values at each end of a picture's range may be padding or burned-in marks.
MAX_MARKS = 8
# The values that become black and white.
Scale = tuple[float, float]


def deep_values(content: bytes) -> NDArray[Any] | None:
    """Return a deep picture as (height, width, channels), or None for any other file."""
    if content.startswith(TIFF_SIGNATURES):
        return _tiff_values(content)
    is_png = content[1:4] == b"PNG" and content[24:25] == b"\x10"
    if not (is_png or imagecodecs.jpeg2k_check(content) or content[:1] == b"P"):
        return None
    # Opening a picture refuses one with too many pixels.
    opened: Any = Image.open(io.BytesIO(content), formats=["PNG", "JPEG2000", "PPM"])
    if opened.format != "PPM":
        values = (imagecodecs.png_decode if is_png else imagecodecs.jpeg2k_decode)(content)
    elif opened.mode == "RGB" and opened.tile[0].codec_name != "raw":
        # Pillow keeps every bit of a grey PPM, so the colours are read as one thrice as wide.
        kind, tile = 2 if content.startswith(b"P3") else 5, opened.tile[0]
        header = f"P{kind} {3 * opened.width} {opened.height} {tile.args[-1]}\n".encode()
        values = np.asarray(Image.open(io.BytesIO(header + content[tile.offset :])))
    else:
        values = np.asarray(opened)
    return None if values.dtype in (np.uint8, bool) else values.reshape(*opened.size[::-1], -1)


def _tiff_values(content: bytes) -> NDArray[Any] | None:
    with tifffile.TiffFile(io.BytesIO(content)) as tiff:
        page = tiff.pages.first if tiff.pages else None
        if not page or page.dtype in (np.uint8, bool) or page.photometric == PHOTOMETRIC.SEPARATED:
            return None
        colours = 3 if page.photometric == PHOTOMETRIC.RGB else 1
        channels = colours + (page.samplesperpixel == colours + 1 and page.extrasamples != (0,))
        if page.photometric > PHOTOMETRIC.RGB or (colours == 1 and page.samplesperpixel > channels):
            raise ValueError("a deep TIFF that is neither grey nor RGB. Save it as a PNG")
        if page.size > 2 * colours * (Image.MAX_IMAGE_PIXELS or page.size):
            raise ValueError(f"{page.imagewidth:,} × {page.imagelength:,} is too large. Shrink it")
        # The axes are planes, depth, height, width and samples. One of the outer two has length 1.
        return np.dstack([*page.asarray(squeeze=False, maxworkers=1)[:, 0]])[..., :channels]


def extent(values: NDArray[Any]) -> list[float]:
    """Return a picture's least value, its 0.5th and 99.5th percentiles, and its greatest value."""
    colours = values[..., : 3 if values.shape[2] > 2 else 1].astype(np.float64)
    if not len(levels := np.unique(colours[np.isfinite(colours)])):
        return [0.0] * 4
    # Padding and marks are the few values that lie further from the rest than the rest's range.
    count = min(MAX_MARKS, len(levels) // 8)
    low, high = levels[count], levels[-1 - count]
    known = colours[(colours >= low - (high - low)) & (colours <= high + (high - low))]
    return np.percentile(known, [0, 0.5, 99.5, 100]).tolist()


def scale_for(extents: Sequence[list[float]]) -> Scale:
    """Return the least usual range that holds the pictures' values, or else one that stretches."""
    varied = np.array([each for each in extents if each[0] < each[3]] or extents)
    (least, low), (high, most) = varied.min(axis=0)[:2].tolist(), varied.max(axis=0)[2:].tolist()
    low, high = (low, high) if low < high else (least, most)
    top = next((top for top in USUAL_RANGES if least >= 0 and most <= max(1, top - 1)), 0)
    return (0, top) if top and not 0 < 256 * (high - low) / top < FAINT_SPAN else (low, high)


def in_8_bits(content: bytes, scale: Scale | None) -> Image.Image | None:
    """Scale a deep picture, by default as if it were alone. A second or fourth channel is alpha."""
    if (values := deep_values(content)) is None:
        return None
    (low, high), values = scale or scale_for([extent(values)]), values.astype(np.float64)
    known = np.where(np.isfinite(values), values, low).clip(low, high)
    bands = ((known - low) * 256 / (high - low or 1)).clip(0, 255).astype(np.uint8)
    mode = ("L", "LA", "RGB", "RGBA")[bands.shape[2] - 1]
    if "A" in mode:
        alpha = np.nan_to_num(values[..., -1]).clip(0)
        top = next((max(1, top - 1) for top in USUAL_RANGES if alpha.max() < top + 1), alpha.max())
        bands[..., -1] = (255 * alpha / top).round().clip(0, 255)
    if not content.startswith(TIFF_SIGNATURES):
        return Image.frombytes(mode, bands.shape[1::-1], bands.tobytes())
    with tifffile.TiffFile(io.BytesIO(content)) as tiff:
        page = tiff.pages.first
        bands[..., 0] ^= 255 if page.photometric == PHOTOMETRIC.MINISWHITE else 0
        stored = mode.replace("A", "a") if EXTRASAMPLE.ASSOCALPHA in page.extrasamples else mode
        image = Image.frombytes(stored, bands.shape[1::-1], bands.tobytes()).convert(mode)
        image.info["icc_profile"] = page.iccprofile
        image.is_animated = len(tiff.pages) > 1  # type: ignore[attr-defined]
        image.getexif()[ExifTags.Base.Orientation] = page.tags.valueof(ExifTags.Base.Orientation, 1)
    return image
