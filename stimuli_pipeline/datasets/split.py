"""Split the photos into those that calibrate and those that are held out."""

from collections import defaultdict
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass

from stimuli_pipeline.bundle import SECOND_FOLDER
from stimuli_pipeline.conformal import fewest_rows
from stimuli_pipeline.datasets.duplicates import DuplicateGroups
from stimuli_pipeline.datasets.photos import CheckedPhoto
from stimuli_pipeline.errors import PipelineError
from stimuli_pipeline.seeds import uniform
from stimuli_pipeline.settings import StimuliSettings


@dataclass(frozen=True)
class Split:
    """Each list is shuffled. `second` is what is held out of the second folder."""

    calibrating: list[CheckedPhoto]
    held_out: list[CheckedPhoto]
    second: list[CheckedPhoto]
    notes: list[str]

    def under(self, corruption: str) -> list[CheckedPhoto]:
        return self.second if corruption == SECOND_FOLDER else self.held_out


def split_photos(
    photos: Sequence[CheckedPhoto],
    second: Sequence[CheckedPhoto],
    duplicates: DuplicateGroups,
    settings: StimuliSettings,
    calibrate: bool,
    always_held_out: Collection[CheckedPhoto] = (),
) -> Split:
    """No family straddles the split. Without `calibrate`, all are held out."""

    def place(checksum: str) -> float:
        return uniform(settings.seed, "split", checksum)

    kept, kept_second = _distinct(photos, always_held_out), _distinct(second, ())
    families = defaultdict(list)
    for photo in sorted(
        kept, key=lambda photo: (place(duplicates.family(photo)), place(photo.checksum))
    ):
        families[duplicates.family(photo)].append(photo)

    reserved = {duplicates.family(photo) for photo in always_held_out}
    wanted = len(kept) // 2 if calibrate else 0
    calibrating: list[CheckedPhoto] = []
    held_out: list[CheckedPhoto] = []
    for name, members in families.items():
        comes_nearer = len(members) < 2 * (wanted - len(calibrating))
        (calibrating if comes_nearer and name not in reserved else held_out).extend(members)
    if calibrate:
        _check_enough(len(calibrating), len(kept), len(families), min(settings.alphas))
    if not held_out:
        raise PipelineError("No photo is left: each has a copy with another label.")

    taken = {duplicates.family(photo) for photo in calibrating}
    apart = [photo for photo in kept_second if duplicates.family(photo) not in taken]
    if second and not apart:
        raise PipelineError(
            "Every photo in the second folder is a copy of a calibration photo, or shares its "
            "group. Give the second folder groups of its own."
        )
    copies = len(photos) + len(second) - len(kept) - len(kept_second)
    tied = sum(len(members) for members in families.values() if len(members) > 1)
    notes = list(_notes(copies, tied if calibrate else 0, len(kept_second) - len(apart)))
    return Split(calibrating, held_out, sorted(apart, key=lambda p: place(p.checksum)), notes)


def _distinct(
    photos: Sequence[CheckedPhoto], needed: Collection[CheckedPhoto]
) -> list[CheckedPhoto]:
    """Keep one of each set of identical files, or none if their labels disagree."""
    first: dict[str, CheckedPhoto] = {}
    disputed = {p.checksum for p in photos if first.setdefault(p.checksum, p).label != p.label}
    kept = {checksum: photo for checksum, photo in first.items() if checksum not in disputed}
    return list((kept | {photo.checksum: photo for photo in needed}).values())


def _check_enough(calibrating: int, photos: int, families: int, alpha: float) -> None:
    needed = fewest_rows(alpha)
    if photos < 2 * needed:
        raise PipelineError(
            f"alpha = {alpha} needs at least {2 * needed} photos, half of them to calibrate on, "
            f"and there are {photos}. Add photos, or reuse a calibration: --calibration shipped "
            "--model resnet18.a1_in1k."
        )
    if calibrating < needed:
        raise PipelineError(
            f"alpha = {alpha} needs at least {needed} photos to calibrate on, but the {photos} "
            f"photos fall into {families} groups that can't be split, which leaves {calibrating}. "
            "Use more groups, or smaller ones."
        )


def _notes(copies: int, tied: int, straddling: int) -> Iterator[str]:
    if copies:
        yield (
            f"{copies:,} files were left out as exact copies. A photo counts once, and not at all "
            "if its copies have different labels."
        )
    if tied:
        yield (
            f"{tied:,} photos share a group with another, or look like its copy, and were kept on "
            "one side of the split. Coverage varies more than the intervals show if many do."
        )
    if straddling:
        yield (
            f"{straddling:,} photos of the second folder were left out, because a calibration "
            "photo is their copy or shares their group."
        )
