"""Choose the picture that shows participants what each label means."""

import io
from collections.abc import Collection, Iterable

from stimuli_pipeline.bundle import BundleWriter
from stimuli_pipeline.photos import read_photo
from stimuli_pipeline.progress import track
from stimuli_pipeline.scoring import CheckedPhoto

PER_LABEL = 3
LONGEST_SIDE = 320


def choose_label_pictures(
    preferred_first: Iterable[CheckedPhoto], candidate_photos: Collection[str], labels: int
) -> list[list[CheckedPhoto]]:
    """For each label, a photo and its spares, none of them a candidate's photo."""
    chosen: list[list[CheckedPhoto]] = [[] for _ in range(labels)]
    used = set(candidate_photos)
    for photo in preferred_first:
        if photo.checksum not in used and len(chosen[photo.label]) < PER_LABEL:
            chosen[photo.label].append(photo)
            used.add(photo.checksum)
    return chosen


def write_label_pictures(chosen: list[list[CheckedPhoto]], writer: BundleWriter) -> list[list[str]]:
    names: list[list[str]] = [[] for _ in chosen]
    photos = [photo for spares in chosen for photo in spares]
    for photo in track(photos, "Writing label pictures", len(photos)):
        name, jpeg = f"labels/{photo.label}-{len(names[photo.label])}.jpg", io.BytesIO()
        read_photo(photo.path, LONGEST_SIDE).save(jpeg, "JPEG", quality=88)
        writer.add(name, jpeg.getvalue())
        names[photo.label].append(name)
    return names
