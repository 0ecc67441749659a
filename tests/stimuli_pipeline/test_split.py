from dataclasses import replace

import pytest
from PIL import Image

from stimuli_pipeline.datasets import Photo, open_dataset
from stimuli_pipeline.datasets.classes import Classes
from stimuli_pipeline.datasets.duplicates import DuplicateGroups
from stimuli_pipeline.datasets.photos import check_photos
from stimuli_pipeline.datasets.split import split_photos
from stimuli_pipeline.errors import PipelineError
from stimuli_pipeline.settings import StimuliSettings
from tests.stimuli_pipeline.colours import NAMES, write_photos


def checked(folder, count, seed, **options):
    write_photos(folder, count, seed, **options)
    return check_photos(open_dataset(folder, Classes(NAMES)), "")


def split_of(photos, second=(), seed=0):
    return split_photos(
        photos, second, DuplicateGroups([*photos, *second]), StimuliSettings(seed=seed), True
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
    with pytest.raises(PipelineError, match="fall into 1 groups"):
        split_of(photos)


def test_copies_that_were_resized_or_saved_again_stay_together(tmp_path, shared_data):
    originals = open_dataset(shared_data / "photos")
    copies = []
    for number, photo in enumerate(originals[:200]):
        side, quality = [(299, 60), (200, 85), (600, 95)][number % 3]
        Image.open(photo.path).resize((side, side)).save(tmp_path / photo.name, quality=quality)
        copies.append(Photo(tmp_path / photo.name, photo.label, photo.name, ""))
    photos = check_photos([*originals, *copies], "")
    assert len(set(map(DuplicateGroups(photos).family, photos))) == len(originals)
    split = split_of(photos)
    assert not {photo.name for photo in split.calibrating} & {p.name for p in split.held_out}
