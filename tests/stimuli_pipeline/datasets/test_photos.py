import struct
import zlib

import numpy as np
import pytest
from PIL import ExifTags, Image

from stimuli_pipeline.datasets import Photo
from stimuli_pipeline.datasets.decoding import Treatment, read_photo
from stimuli_pipeline.datasets.photos import check_photos
from stimuli_pipeline.errors import PipelineError
from stimuli_pipeline.notes import Notes
from tests.stimuli_pipeline.lab import SRGB_PROFILE, SWAPPED_PROFILE, smooth_picture


@pytest.mark.parametrize(
    ("image", "kind", "colour"),
    [
        (Image.new("CMYK", (40, 40), (0, 255, 255, 0)), "JPEG", (255, 0, 0)),
        (Image.new("L", (40, 40), 90), "JPEG", (90, 90, 90)),
        (Image.new("RGB", (40, 40), "red"), "PNG", (255, 0, 0)),
        (Image.new("RGB", (40, 40), "red").quantize(), "PNG", (255, 0, 0)),
        (Image.new("RGBA", (40, 40), (255, 0, 0, 0)), "PNG", (255, 255, 255)),
        (Image.new("I;16", (40, 40), 90 * 256), "PNG", (90, 90, 90)),
    ],
)
def test_any_kind_of_photo_is_read_as_rgb(tmp_path, image, kind, colour):
    image.save(tmp_path / "photo.JPEG", kind)
    photo = read_photo(tmp_path / "photo.JPEG")
    assert photo.mode == "RGB"
    assert photo.getpixel((5, 5)) == pytest.approx(colour, abs=2)


def test_a_rotated_photo_is_upright_and_keeps_no_metadata(tmp_path):
    image, exif = Image.new("RGB", (60, 40)), Image.Exif()
    image.paste("white", (0, 0, 30, 40))
    exif[ExifTags.Base.Orientation], exif[ExifTags.Base.ImageDescription] = 6, "the answer"
    image.save(tmp_path / "photo.jpg", exif=exif)
    photo = read_photo(tmp_path / "photo.jpg")
    assert (photo.size, photo.info) == ((40, 60), {})
    assert np.asarray(photo)[:25].mean() > 250


def test_a_large_photo_is_shrunk_to_1024(tmp_path):
    Image.new("RGB", (4000, 1000)).save(tmp_path / "photo.jpg")
    assert read_photo(tmp_path / "photo.jpg").size == (1024, 256)


def test_all_broken_photos_are_named_at_once(tmp_path, demo_photos):
    whole = (demo_photos / "imagenet_00_243.jpg").read_bytes()
    contents = {"fine.jpg": whole, "cut.jpg": whole[:9000], "empty.jpg": b"", "text.jpg": b"hello"}
    for name, content in contents.items():
        (tmp_path / name).write_bytes(content)
    with pytest.raises(PipelineError) as refusal:
        check_photos([Photo(path, 0, path.name, "") for path in tmp_path.iterdir()], "Checking")
    assert [name for name in contents if name not in str(refusal.value)] == ["fine.jpg"]


def checked(path, **options):
    return check_photos([Photo(path, 0, path.name, "")], "", **options)


def test_a_mistyped_exif_tag_does_no_harm_and_the_authors_photos_are_not_turned(tmp_path):
    orientation = struct.pack("<HHIHH", 274, 3, 1, 6, 0)
    resolution_as_text = struct.pack("<HHI4s", 282, 2, 3, b"72")
    exif = b"Exif\0\0II*\0" + struct.pack("<IH", 8, 2) + orientation + resolution_as_text + bytes(4)
    smooth_picture(0).resize((60, 40)).save(path := tmp_path / "a.jpg", exif=exif)
    assert checked(path)[0].read().size == (40, 60)
    assert checked(path, upright=False)[0].read().size == (60, 40)


@pytest.mark.parametrize("suffix", [".jfif", ".avif", ".ppm", ".jp2", ".webp", ".tga", ".pcx"])
def test_the_usual_formats_are_read(tmp_path, suffix):
    smooth_picture(0).save(path := tmp_path / f"a{suffix}")
    assert np.abs(np.asarray(checked(path)[0].read(), int) - smooth_picture(0)).mean() < 8


def test_postscript_is_never_opened(tmp_path):
    smooth_picture(0).save(tmp_path / "a.jpg", "EPS")
    with pytest.raises(PipelineError, match="not in one of those formats"):
        checked(tmp_path / "a.jpg")


RAMP = np.tile(np.arange(256), (16, 1))


@pytest.mark.parametrize(
    ("values", "suffix"),
    [
        *(((RAMP << shift).astype(np.uint16), ".png") for shift in (0, 2, 4, 6, 8)),
        ((RAMP * 16).astype(">u2"), ".tif"),
        ((RAMP * 257).astype(np.uint16), ".pgm"),
        ((RAMP * 16).astype(np.int32), ".tif"),
        ((RAMP << 22).astype(np.int32), ".tif"),
        ((RAMP * 8 - 1024).astype(np.int32), ".tif"),
        ((RAMP * 8 + 31744).astype(np.uint16), ".png"),
        (np.where(np.eye(16, 256, 255), 65535, RAMP * 16).astype(np.uint16), ".png"),
        *(((RAMP * scale).astype(np.float32), ".tif") for scale in (1, 1 / 255, 1e-5)),
        (np.where(RAMP, (RAMP - 128) / 40, np.nan).astype(np.float32), ".tif"),
    ],
)
def test_a_deep_picture_is_scaled_to_8_bits(tmp_path, values, suffix):
    Image.fromarray(values).save(path := tmp_path / f"a{suffix}")
    notes = Notes()
    assert np.abs(np.asarray(checked(path, notes=notes)[0].read())[..., 0] - RAMP).max() <= 2
    assert "more than 8 bits" in notes.lines[0]


def test_12_bit_colour_in_a_16_bit_png_is_scaled(tmp_path):
    def chunk(kind, data):
        return struct.pack(f">I4s{len(data)}sI", len(data), kind, data, zlib.crc32(kind + data))

    colours = np.dstack([RAMP, 255 - RAMP, RAMP // 2])
    rows = b"".join(b"\0" + row.tobytes() for row in (colours * 16).astype(">u2"))
    header = struct.pack(">IIBBBBB", 256, 16, 16, 2, 0, 0, 0)
    chunks = chunk(b"IHDR", header) + chunk(b"IDAT", zlib.compress(rows)) + chunk(b"IEND", b"")
    (tmp_path / "a.png").write_bytes(b"\x89PNG\r\n\x1a\n" + chunks)
    assert (np.asarray(read_photo(tmp_path / "a.png")) == colours).all()


@pytest.mark.parametrize(
    ("profile", "mode", "colour", "treatments"),
    [
        (SWAPPED_PROFILE, "RGB", (30, 200, 90), (Treatment.CONVERTED,)),
        (SWAPPED_PROFILE, "RGBA", (30, 200, 90), (Treatment.CONVERTED,)),
        (SWAPPED_PROFILE, "P", (30, 200, 90), (Treatment.CONVERTED,)),
        (SRGB_PROFILE, "RGB", (200, 30, 90), ()),
        (b"not a profile", "RGB", (200, 30, 90), (Treatment.BAD_PROFILE,)),
    ],
    ids=lambda value: "profile" if isinstance(value, bytes) else None,
)
def test_a_colour_profile_is_applied(tmp_path, profile, mode, colour, treatments):
    image = Image.new("RGB", (32, 32))
    image.paste((200, 30, 90), (0, 0, 16, 16))
    image.quantize().convert(mode).save(tmp_path / "a.png", icc_profile=profile)
    (photo,) = checked(tmp_path / "a.png")
    assert photo.read().getpixel((0, 0)) == pytest.approx(colour, abs=1)
    assert photo.treatments == treatments


def test_a_blank_picture_is_left_out_and_one_with_a_single_dot_is_not(tmp_path):
    (image := Image.new("L", (1000, 1000))).save(tmp_path / "blank.jpg")
    image.putpixel((500, 500), 255)
    image.save(tmp_path / "dot.jpg")
    assert (len(checked(tmp_path / "blank.jpg")), len(checked(tmp_path / "dot.jpg"))) == (0, 1)


def test_a_stack_of_slices_is_said_to_give_its_first(tmp_path):
    smooth_picture(0).save(tmp_path / "a.tif", save_all=True, append_images=[smooth_picture(1)])
    (photo,) = checked(tmp_path / "a.tif")
    assert photo.treatments == (Treatment.FIRST_FRAME,)
    assert photo.read().tobytes() == smooth_picture(0).tobytes()
