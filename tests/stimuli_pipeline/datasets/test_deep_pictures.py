import io
import struct
import zlib

import cv2
import numpy as np
import pytest
import tifffile
from PIL import Image

from stimuli_pipeline.datasets.decoding import Treatment, decode
from stimuli_pipeline.datasets.photos import Photo, check_photos
from stimuli_pipeline.errors import PipelineError
from stimuli_pipeline.inputs import read_inputs
from stimuli_pipeline.job import Job, Source
from stimuli_pipeline.notes import Notes
from stimuli_pipeline.processes import SINGLE_PROCESS
from tests.stimuli_pipeline.lab import SWAPPED_PROFILE

GREY = np.tile(np.arange(256), (32, 1))
COLOUR = np.dstack([GREY, 255 - GREY, GREY // 2])
TOP_ROWS = np.arange(32)[:, None] < 8
KINDS = {
    "i1": GREY - 128,
    "u2": GREY * 16,
    "i2": GREY * 8 - 1024,
    "u4": GREY << 24,
    "i4": (GREY - 128) << 23,
    "f2": GREY / 255,
    "f4": GREY / 255,
    "f8": GREY / 255,
}


def tiff(values, dtype, **options):
    tifffile.imwrite(file := io.BytesIO(), values.astype(dtype), **options)
    return file.getvalue()


def by_opencv(values, suffix, *options, dtype="u2"):
    ordered = values[..., ::-1] if values.ndim == 3 else values
    return cv2.imencode(suffix, ordered.astype(dtype), options)[1].tobytes()


def error(content, expected):
    image, treatments, _ = decode(content, upright=True)
    assert Treatment.DEEP in treatments
    return np.abs(np.asarray(image) - np.atleast_3d(expected)).max()


@pytest.mark.parametrize("compression", [None, "zlib"])
@pytest.mark.parametrize("byteorder", "<>")
@pytest.mark.parametrize("dtype", KINDS)
def test_a_tiff_of_any_number_type_gives_the_same_picture(dtype, byteorder, compression):
    options = {"byteorder": byteorder, "compression": compression}
    assert error(tiff(KINDS[dtype], dtype, **options), GREY) <= 2
    assert error(tiff(KINDS[dtype], dtype, photometric="miniswhite", **options), 255 - GREY) <= 2


@pytest.mark.parametrize("options", [{}, {"compression": "zlib"}, {"tile": (16, 16)}])
@pytest.mark.parametrize(("dtype", "scale"), [("u2", 16), ("u2", 257), ("f4", 1 / 255)])
def test_deep_colour_may_be_interleaved_or_in_planes(dtype, scale, options):
    values, options = COLOUR * scale, options | {"photometric": "rgb"}
    assert error(tiff(values, dtype, **options), COLOUR) <= 1
    planes = values.transpose(2, 0, 1)
    assert error(tiff(planes, dtype, planarconfig="separate", **options), COLOUR) <= 1


@pytest.mark.parametrize("dtype", ["u2", "i2", "i4", "f4"])
def test_lzw_is_read(dtype):
    content = by_opencv(KINDS[dtype], ".tif", cv2.IMWRITE_TIFF_COMPRESSION, 5, dtype=dtype)
    assert error(content, GREY) <= 2


def test_white_is_zero_under_lzw_too():
    image = Image.fromarray((GREY * 257).astype("u2"))
    image.save(file := io.BytesIO(), "TIFF", compression="tiff_lzw", tiffinfo={262: 0})
    assert error(file.getvalue(), 255 - GREY) == 0


@pytest.mark.parametrize(
    ("suffix", "options"),
    [(".png", ()), (".tif", ()), (".ppm", ()), (".ppm", (cv2.IMWRITE_PXM_BINARY, 0))],
)
def test_12_bit_colour_in_a_16_bit_file_is_scaled(suffix, options):
    assert error(by_opencv(COLOUR * 16, suffix, *options), COLOUR) == 0


@pytest.mark.parametrize(
    ("values", "dtype", "mark", "shown"),
    [
        (GREY * 8 - 1024, "i2", -32768, 0),
        (GREY * 16, "u2", 65535, 255),
        (GREY * 16, "u2", 65535 - 3000 * (GREY % 3), 255),
        (GREY / 255, "f4", -9999, 0),
        (GREY / 255, "f8", np.finfo("f8").min, 0),
    ],
)
def test_padding_and_burned_in_marks_do_not_set_the_scale(values, dtype, mark, shown):
    content = tiff(np.where(TOP_ROWS, mark, values), dtype)
    assert error(content, np.where(TOP_ROWS, shown, GREY)) <= 2


def test_a_picture_of_two_values_keeps_both():
    assert error(tiff((GREY > 200) * 65535, "u2"), (GREY > 200) * 255) == 0


def test_deep_transparency_is_put_on_white():
    alpha, expected = np.where(TOP_ROWS, 0 * GREY, 4095), np.where(TOP_ROWS, 255, GREY)
    values = np.dstack([GREY * 16, alpha])
    assert error(tiff(values, "u2", extrasamples=["unassalpha"]), expected) == 0
    premultiplied = np.dstack([GREY * 16 * (alpha > 0)] * 3 + [alpha])
    assert error(tiff(premultiplied, "u2", extrasamples=["assocalpha"]), expected) == 0
    chunks = {
        b"IHDR": struct.pack(">IIBBBBB", 256, 32, 16, 4, 0, 0, 0),
        b"IDAT": zlib.compress(b"".join(b"\0" + row.tobytes() for row in values.astype(">u2"))),
        b"IEND": b"",
    }
    png = b"\x89PNG\r\n\x1a\n" + b"".join(
        struct.pack(f">I4s{len(data)}sI", len(data), kind, data, zlib.crc32(kind + data))
        for kind, data in chunks.items()
    )
    assert error(png, expected) == 0


def test_a_deep_tiff_keeps_its_rotation_profile_and_pages():
    assert error(tiff(GREY * 16, "u2", extratags=[(274, "H", 1, 6)]), np.rot90(GREY, -1)) == 0
    with_profile = tiff(COLOUR * 257, "u2", iccprofile=SWAPPED_PROFILE)
    assert error(with_profile, COLOUR[..., [1, 0, 2]]) <= 1
    stack = tiff(np.stack([GREY * 16, 0 * GREY]), "u2", photometric="minisblack")
    assert error(stack, GREY) == 0
    assert Treatment.FIRST_FRAME in decode(stack, upright=True)[1]


def test_what_can_t_be_read_rightly_is_named(tmp_path):
    bands = {"photometric": "minisblack", "planarconfig": "contig"}
    causes = {
        "neither grey nor RGB": tiff(np.dstack([GREY] * 5), "u2", **bands),
        "of an unusual kind": tiff(np.dstack([GREY] * 5), "u1", **bands),
        "Convert others to PNG": bytes(128) + b"DICM" + bytes(64),
    }
    for cause, content in causes.items():
        (path := tmp_path / "a.tif").write_bytes(content)
        with pytest.raises(PipelineError, match=cause):
            check_photos([Photo(path, 0, path.name, "")], "")


def test_compressed_deep_colour_is_read():
    content = by_opencv(COLOUR / 255, ".tif", cv2.IMWRITE_TIFF_COMPRESSION, 5, dtype="f4")
    assert error(content, COLOUR) <= 1
    lossless = cv2.IMWRITE_JPEG2000_COMPRESSION_X1000, 1000
    assert error(by_opencv(COLOUR * 16, ".jp2", *lossless), COLOUR) <= 1


def test_a_value_is_the_same_grey_in_every_picture_of_a_dataset(tmp_path):
    for name, top in (("a/dim.png", 1000), ("b/bright.tif", 4000), ("b/other.png", 2000)):
        (path := tmp_path / "scans" / name).parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(by_opencv(np.where(TOP_ROWS, 500, GREY * top // 255), path.suffix))
    (scores := tmp_path / "scores.csv").write_text("file,a,b\ndim,.9,.1\nbright,.2,.8\nother,.3,.7")
    job = Job(tmp_path / "scans", tmp_path / "run", sources=[Source("probabilities", scores)])
    photos = read_inputs(job, job.checked_settings(), SINGLE_PROCESS, notes := Notes()).items
    assert [photo.read().getpixel((0, 0)) for photo in photos] == [(500 // 16,) * 3] * 3
    assert "0 is black and 4096 is white" in " ".join(notes.lines)


def test_logits_are_not_filed_under_the_name_of_another_scaling_rule():
    assert "SCALED" not in Treatment.__members__
