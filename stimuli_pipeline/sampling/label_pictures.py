"""Choose the picture that shows participants what each label means."""

import io
from collections.abc import Iterable

from stimuli_pipeline.bundle import BundleWriter
from stimuli_pipeline.datasets.calibration_split.duplicates import DuplicateGroups
from stimuli_pipeline.datasets.items import Item
from stimuli_pipeline.datasets.photos import CheckedPhoto
from stimuli_pipeline.progress import track
from stimuli_pipeline.workers import in_workers

PER_LABEL = 3
LONGEST_SIDE = 320


def choose_label_pictures(
    preferred_first: Iterable[CheckedPhoto],
    candidate_photos: Iterable[Item],
    duplicates: DuplicateGroups,
    labels: int,
) -> list[list[CheckedPhoto]]:
    """Choose each label's photo and its spares, none of them a candidate's photo or its copy."""
    chosen: list[list[CheckedPhoto]] = [[] for _ in range(labels)]
    used = set(map(duplicates.original, candidate_photos))
    for photo in preferred_first:
        if len(chosen[photo.label]) < PER_LABEL and duplicates.original(photo) not in used:
            chosen[photo.label].append(photo)
            used.add(duplicates.original(photo))
    return chosen


def write_label_pictures(chosen: list[list[CheckedPhoto]], writer: BundleWriter) -> list[list[str]]:
    names: list[list[str]] = [[] for _ in chosen]
    photos = [photo for spares in chosen for photo in spares]
    with in_workers(_jpeg, photos) as made:
        jpegs = track(made, "Writing label pictures", len(photos))
        for jpeg, photo in zip(jpegs, photos, strict=True):
            name = f"labels/{photo.label}-{len(names[photo.label])}.jpg"
            writer.add(name, jpeg)
            names[photo.label].append(name)
    return names


def _jpeg(photo: CheckedPhoto) -> bytes:
    file = io.BytesIO()
    photo.read(LONGEST_SIDE).save(file, "JPEG", quality=88)
    return file.getvalue()
