"""Split the photos into those that calibrate and those that are held out."""

from collections import defaultdict
from collections.abc import Collection, Sequence
from dataclasses import dataclass

from stimuli_pipeline.bundle import SECOND_FOLDER
from stimuli_pipeline.datasets.duplicates import DuplicateGroups
from stimuli_pipeline.datasets.photos import CheckedPhoto
from stimuli_pipeline.errors import PipelineError
from stimuli_pipeline.notes import Notes
from stimuli_pipeline.seeds import uniform


@dataclass(frozen=True)
class Split:
    """The two halves, each shuffled. `second` is what is held out of the second folder."""

    calibrating: list[CheckedPhoto]
    held_out: list[CheckedPhoto]
    second: list[CheckedPhoto]
    group_count: int

    def under(self, corruption: str) -> list[CheckedPhoto]:
        return self.second if corruption == SECOND_FOLDER else self.held_out


def split_photos(
    photos: Sequence[CheckedPhoto],
    second: Sequence[CheckedPhoto],
    duplicates: DuplicateGroups,
    seed: int,
    calibrate: bool,
    notes: Notes,
    always_held_out: Collection[CheckedPhoto] = (),
) -> Split:
    """Split the photos in two, keeping each group whole. Without `calibrate`, hold all out."""

    def place(checksum: str) -> float:
        return uniform(seed, "split", checksum)

    kept, kept_second = _distinct(photos, always_held_out), _distinct(second, ())
    groups = defaultdict(list)
    for photo in sorted(
        kept, key=lambda photo: (place(duplicates.group(photo)), place(photo.checksum))
    ):
        groups[duplicates.group(photo)].append(photo)

    reserved = {duplicates.group(photo) for photo in always_held_out}
    wanted = len(kept) // 2 if calibrate else 0
    calibrating: list[CheckedPhoto] = []
    held_out: list[CheckedPhoto] = []
    for name, members in groups.items():
        comes_nearer = len(members) < 2 * (wanted - len(calibrating))
        (calibrating if comes_nearer and name not in reserved else held_out).extend(members)
    if not held_out:
        raise PipelineError("No photo is left: each is blank, or has a copy with another label.")

    taken = {duplicates.group(photo) for photo in calibrating}
    apart = [photo for photo in kept_second if duplicates.group(photo) not in taken]
    if second and not apart:
        raise PipelineError(
            "Every photo in the second folder is a copy of a calibration photo, or shares its "
            "group. Give the second folder groups of its own."
        )
    in_use = {photo.path for photo in (*kept, *kept_second)}
    copies = [photo.name for photo in (*photos, *second) if photo.path not in in_use]
    notes.left_out(copies, "file", "as exact copies (every copy, where their labels differ)")
    if calibrate and (tied := sum(len(members) for members in groups.values() if members[1:])):
        notes.add(
            f"{tied:,} photos share a group with another, or look like its copy, and were kept on "
            "one side of the split. Coverage varies more than the intervals show if many do."
        )
    straddling = [photo.name for photo in kept_second if duplicates.group(photo) in taken]
    notes.left_out(straddling, "photo", "of the second folder, in a calibration photo's group")
    return Split(calibrating, held_out, sorted(apart, key=lambda p: place(p.checksum)), len(groups))


def _distinct(
    photos: Sequence[CheckedPhoto], needed: Collection[CheckedPhoto]
) -> list[CheckedPhoto]:
    """Keep one of each set of identical files, or none if their labels disagree."""
    first: dict[str, CheckedPhoto] = {}
    disputed = {p.checksum for p in photos if first.setdefault(p.checksum, p).label != p.label}
    kept = {checksum: photo for checksum, photo in first.items() if checksum not in disputed}
    return list((kept | {photo.checksum: photo for photo in needed}).values())
