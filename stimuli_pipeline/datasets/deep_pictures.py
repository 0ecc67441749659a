"""Read pictures of more than 8 bits, or with signed values, and scale them to 8 bits.

Pillow drops the low byte of 16-bit colour, and misreads many deep TIFFs without an error.
"""

import io
from typing import Any

import numpy as np
import tifffile
from numpy.typing import NDArray
from PIL import ExifTags, Image, UnidentifiedImageError
from tifffile import EXTRASAMPLE, PHOTOMETRIC, PLANARCONFIG

TIFF_SIGNATURES = (b"II*\0", b"MM\0*", b"II+\0", b"MM\0+")
BIT_DEPTHS = (8, 10, 12, 14, 16)
# In grey levels: a picture that would span fewer is stretched.
FAINT_SPAN = 32
# How many distinct values at each end of a picture's range may be padding or burned-in marks.
MAX_MARKS = 8
_COLOUR_CHANNELS = {PHOTOMETRIC.MINISBLACK: 1, PHOTOMETRIC.MINISWHITE: 1, PHOTOMETRIC.RGB: 3}
CONVERT = "Save it as a grey or RGB PNG"


def read_deep_tiff(content: bytes) -> tuple[Image.Image, bool] | None:
    """If a file is a deep TIFF, return its first page in 8 bits, and whether it has more pages."""
    if not content.startswith(TIFF_SIGNATURES):
        return None
    with tifffile.TiffFile(io.BytesIO(content)) as tiff:
        if not tiff.pages or np.max((page := tiff.pages.first).bitspersample) < 8:
            return None
        is_cmyk = page.photometric == PHOTOMETRIC.SEPARATED and _suits_pillow(page)
        if page.dtype == np.uint8 or is_cmyk:
            return None
        colours = _COLOUR_CHANNELS.get(page.photometric)  # type: ignore[call-overload]
        has_alpha = page.samplesperpixel - 1 == colours and page.extrasamples != (0,)
        if not colours or (colours == 1 and page.samplesperpixel > 1 + has_alpha):
            raise ValueError(f"a deep TIFF whose channels are neither grey nor RGB. {CONVERT}")
        if page.size > 2 * colours * (Image.MAX_IMAGE_PIXELS or page.size):
            raise ValueError(f"{page.imagewidth:,} × {page.imagelength:,} is too large. Shrink it")
        values, orientation = _tiff_values(page, content)
        bands = _bands(values[..., : colours + has_alpha])
        if page.photometric == PHOTOMETRIC.MINISWHITE:
            bands[..., 0] = 255 - bands[..., 0]
        image = _image(bands, page.extrasamples == (EXTRASAMPLE.ASSOCALPHA,))
        image.info["icc_profile"] = page.iccprofile
        image.getexif()[ExifTags.Base.Orientation] = orientation
        return image, len(tiff.pages) > 1


def scaled_if_deep(opened: Any, content: bytes) -> Image.Image | None:
    """Return a picture that Pillow has opened in 8 bits, or None if it has no more than that."""
    if opened.format == "JPEG2000" and opened.mode[0] != "I":
        _check_jpeg_2000(opened, content)
    values = _deep_values(opened, content)
    return None if values is None else _image(_bands(np.atleast_3d(values)))


def to_8_bits(values: NDArray[Any]) -> NDArray[np.uint8]:
    """Scale by the least usual range that holds the values, or else stretch them."""
    ranges = [1.0] * (values.dtype.kind == "f") + [2.0**bits for bits in BIT_DEPTHS]
    values = values.astype(np.float64)
    is_finite = np.isfinite(values)
    known = _without_marks(values[is_finite]) if is_finite.any() else np.zeros(1)
    least, most = float(known.min()), float(known.max())
    fitting = [top for top in ranges if least >= 0 and most <= max(1, top - 1)]
    # A few pixels far from the rest, such as hot ones, must not set the scale.
    low, high = np.percentile(known, [0.5, 99.5]).tolist()
    if low == high:
        low, high = least, most
    if fitting and not 0 < 256 * (high - low) / fitting[0] < FAINT_SPAN:
        low, high = 0, fitting[0]
    scaled = (np.where(is_finite, values, low).clip(low, high) - low) * 256 / (high - low or 1)
    return scaled.clip(0, 255).astype(np.uint8)


def _without_marks(values: NDArray[np.float64]) -> NDArray[np.float64]:
    """Drop the few values that lie further from the rest than the rest's whole range."""
    levels = np.unique(values)
    count = min(MAX_MARKS, len(levels) // 8)
    low, high = levels[count], levels[-1 - count]
    return values[(values >= low - (high - low)) & (values <= high + (high - low))]


def _bands(values: NDArray[Any]) -> NDArray[np.uint8]:
    """Scale (height, width, channels). A second or fourth channel is alpha, with its own range."""
    if values.shape[2] % 2:
        return to_8_bits(values)
    alpha = np.nan_to_num(values[..., -1].astype(np.float64))
    top = next((2**bits - 1 for bits in (1, *BIT_DEPTHS) if alpha.max() < 2**bits), alpha.max())
    opacity = (255 * alpha / top).round().clip(0, 255).astype(np.uint8)
    return np.dstack([to_8_bits(values[..., :-1]), opacity])


def _image(bands: NDArray[np.uint8], is_premultiplied: bool = False) -> Image.Image:
    mode = ("L", "LA", "RGB", "RGBA")[bands.shape[2] - 1]
    stored = mode.replace("A", "a") if is_premultiplied else mode
    return Image.frombytes(stored, bands.shape[1::-1], bands.tobytes()).convert(mode)


def _tiff_values(page: tifffile.TiffPage, content: bytes) -> tuple[NDArray[Any], int]:
    """Return a page as (height, width, channels), and the EXIF orientation still to apply."""
    try:
        # The axes are planes, depth, height, width and samples. One of the outer two has length 1.
        values = np.concatenate(page.asarray(squeeze=False, maxworkers=1)[:, 0], axis=-1)
        return values, page.tags.valueof(ExifTags.Base.Orientation, 1)
    # Alone, tifffile lacks some compressions, such as LZW. It says so in several types of error.
    except Exception as error:
        if not isinstance(error, ImportError) and "imagecodecs" not in str(error):
            raise
    try:
        opened = Image.open(io.BytesIO(content), formats=["TIFF"]) if _suits_pillow(page) else None
    except UnidentifiedImageError:
        opened = None
    if opened is None or (read := _deep_values(opened, content)) is None:
        raise ValueError(
            "a deep TIFF whose compression needs another package. Run pip install imagecodecs"
        )
    # Pillow has turned the picture, and has taken unsigned 32-bit values for signed ones.
    return np.atleast_3d(read.astype(page.dtype)), 1


def _suits_pillow(page: tifffile.TiffPage) -> bool:
    """Tell whether Pillow gives a deep page's values as they are stored."""
    return (
        (page.samplesperpixel == 1 or page.planarconfig == PLANARCONFIG.CONTIG)
        and (page.parent.byteorder == "<" or page.dtype == np.uint16)
        and EXTRASAMPLE.ASSOCALPHA not in page.extrasamples
    )


def _deep_values(opened: Any, content: bytes) -> NDArray[Any] | None:
    """Return all the bits of a picture that Pillow has opened, if it has more than 8."""
    if opened.mode[0] in "IF":
        return np.asarray(opened)
    if opened.format not in ("PNG", "TIFF", "PPM") or not opened.tile:
        return None
    tile = opened.tile[0]
    layout, *more = tile.args if isinstance(tile.args, tuple) else [tile.args]
    if opened.format == "PPM" and layout == "RGB" and more and more[-1] > 255:
        # Pillow keeps every bit of a grey picture, so the colours are read as one thrice as wide.
        kind = 2 if content.startswith(b"P3") else 5
        header = f"P{kind} {3 * opened.width} {opened.height} {more[-1]}\n".encode()
        grey = Image.open(io.BytesIO(header + content[tile.offset :]), formats=["PPM"])
        return np.asarray(grey).reshape(opened.height, opened.width, 3)
    if layout == "LA;16B":
        return _unpacked_as("RGBA", opened, content).view(">u2")
    if not (layout.startswith("RGB") and ";16" in layout):
        return None
    # Pillow keeps the high byte of 16-bit colour. Told the other byte order, it gives the low one.
    low = _unpacked_as(layout[:-1] + ("L" if layout.endswith("B") else "B"), opened, content)
    return np.asarray(opened).astype(np.uint16) << 8 | low


def _unpacked_as(layout: str, opened: Any, content: bytes) -> NDArray[np.uint8]:
    again: Any = Image.open(io.BytesIO(content), formats=[opened.format])
    again.tile = [
        tile._replace(args=(layout, *tile.args[1:]) if isinstance(tile.args, tuple) else layout)
        for tile in again.tile
    ]
    return np.asarray(again)


def _check_jpeg_2000(opened: Image.Image, content: bytes) -> None:
    """Refuse 16-bit colour whose picture is in the low bits, as Pillow gives only the high 8."""
    # The first channel's depth, less one, is at this place in the codestream's SIZ segment.
    bits = (content[content.index(b"\xff\x4f\xff\x51") + 42] & 0x7F) + 1
    if bits >= 16 and 0 < np.asarray(opened.convert("RGB")).max() <= 2 ** (14 - 8):
        raise ValueError(
            "a 16-bit colour JPEG 2000 that uses 14 bits or fewer, which can't be read in full. "
            "Save it as a 16-bit PNG or TIFF"
        )
