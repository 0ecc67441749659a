from dataclasses import replace

import numpy as np
import pytest
from PIL import Image, ImageDraw

from stimuli_pipeline.datasets import Photo, open_dataset
from stimuli_pipeline.datasets.calibration_split.duplicates import DuplicateGroups
from stimuli_pipeline.datasets.calibration_split.split import split_items
from stimuli_pipeline.datasets.classes import Classes
from stimuli_pipeline.datasets.photos import check_photos
from stimuli_pipeline.errors import PipelineError
from stimuli_pipeline.notes import Notes
from stimuli_pipeline.sampling.fitting import check_enough_items
from stimuli_pipeline.settings import StimuliSettings
from tests.stimuli_pipeline.colours import NAMES, write_photos
from tests.stimuli_pipeline.lab import smooth_picture


def checked(folder, count, seed, **options):
    write_photos(folder, count, seed, **options)
    return check_photos(open_dataset(folder, Classes(NAMES)), "")


def split_of(photos, second=(), seed=0):
    return split_items(
        photos, second, DuplicateGroups(*[[*photos, *second]] * 2), seed, 0.5, Notes()
    )


def test_a_group_never_straddles_the_split_even_from_the_second_folder(tmp_path):
    photos = checked(tmp_path / "a", 120, 0, group=lambda n: f"patient {n // 7}")
    second = checked(tmp_path / "b", 40, 1, group=lambda n: f"patient {n}")
    for seed in range(10):
        split = split_of(photos, second, seed)
        calibrating = {photo.group for photo in split.calibrating}
        assert not calibrating & {photo.group for photo in (*split.held_out, *split.second)}
        assert len(split.calibrating) == pytest.approx(60, abs=4)
        assert len(split.second) == 40 - len(calibrating)


def test_one_group_for_all_is_refused_with_the_cause(tmp_path):
    photos = [replace(photo, group="site") for photo in checked(tmp_path / "a", 60, 0)]
    with pytest.raises(PipelineError, match="fall into 1 group "):
        check_enough_items(split_of(photos), StimuliSettings(), "any model", "photo")


def test_copies_that_were_resized_or_saved_again_stay_together(tmp_path, shared_data):
    originals = open_dataset(shared_data / "photos")
    copies = []
    for number, photo in enumerate(originals[:200]):
        side, quality = [(299, 60), (200, 85), (600, 95)][number % 3]
        Image.open(photo.path).resize((side, side)).save(tmp_path / photo.name, quality=quality)
        copies.append(Photo(tmp_path / photo.name, photo.label, photo.name, ""))
    photos = check_photos([*originals, *copies], "")
    assert len(set(map(DuplicateGroups(photos, photos).group, photos))) == len(originals)
    split = split_of(photos)
    assert not {photo.name for photo in split.calibrating} & {p.name for p in split.held_out}


def page_of_text(seed):
    page, letters = Image.new("L", (400, 500), "white"), np.random.default_rng(seed)
    lines = ["".join(letters.choice(list("abcdefghijklmnop  "), 80)) for _ in range(34)]
    ImageDraw.Draw(page).multiline_text((10, 10), "\n".join(lines), "black")
    return page


def scan(seed):
    """The same body every time, with faint detail of its own."""
    detail = Image.fromarray(np.random.default_rng(seed).normal(0, 4, (64, 64)).astype("f"))
    body = np.asarray(smooth_picture(0, 256).convert("L"))
    return Image.fromarray((body + np.asarray(detail.resize((256, 256)))).clip(0, 255).astype("u1"))


@pytest.mark.parametrize("make", [page_of_text, scan])
def test_pictures_that_share_a_layout_are_not_copies_but_their_copies_are(tmp_path, make):
    for number in range(12):
        (picture := make(number)).save(tmp_path / f"{number}.png")
        picture.resize((300, 300)).save(tmp_path / f"{number}.jpg", quality=85)
    photos = check_photos([Photo(path, 0, path.stem, "") for path in tmp_path.iterdir()], "")
    duplicates = DuplicateGroups(photos, photos)
    pairs = {(photo.name, duplicates.group(photo)) for photo in photos}
    assert len(pairs) == len({group for _, group in pairs}) == 12
