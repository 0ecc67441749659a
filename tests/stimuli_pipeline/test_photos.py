import numpy as np
import pytest
from PIL import ExifTags, Image

from stimuli_pipeline.datasets import Photo
from stimuli_pipeline.datasets.photos import check_photos, read_photo
from stimuli_pipeline.errors import PipelineError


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
