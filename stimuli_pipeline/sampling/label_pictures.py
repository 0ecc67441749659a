"""Choose the picture that shows participants what each label means."""

import io
from collections.abc import Iterable
from itertools import chain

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
    names = [[f"labels/{p.label}-{n}.jpg" for n, p in enumerate(photos)] for photos in chosen]
    with in_workers(lambda photos: [*map(_jpeg, photos)], chosen) as made:
        jpegs = chain.from_iterable(track(made, "Writing label pictures", len(chosen), "labels"))
        for name, jpeg in zip(chain(*names), jpegs, strict=True):
            writer.add(name, jpeg)
    return names


def _jpeg(photo: CheckedPhoto) -> bytes:
    photo.read(LONGEST_SIDE).save(file := io.BytesIO(), "JPEG", quality=88)
    return file.getvalue()
