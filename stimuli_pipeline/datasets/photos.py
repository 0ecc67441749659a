"""A labelled photo, and the check of every photo before the long run."""

import hashlib
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from itertools import chain
from pathlib import Path

from PIL import Image, UnidentifiedImageError

from stimuli_pipeline.datasets import decoding
from stimuli_pipeline.datasets.decoding import FORMATS, LONGEST_SIDE, Treatment, is_blank
from stimuli_pipeline.errors import PipelineError, bullets, counted, first_few
from stimuli_pipeline.notes import Notes
from stimuli_pipeline.processes import SINGLE_PROCESS, ProcessGroup
from stimuli_pipeline.progress import track
from stimuli_pipeline.workers import in_workers, useful_workers

MINIATURE_SIDE, PHOTOS_PER_TASK = 16, 100


@dataclass(frozen=True)
class Photo:
    """A file with its class index, `label`. `name` is its path inside the dataset's folder.

    Photos with the same `group`, unless it is empty, stay on one side of the calibration split.
    """

    path: Path
    label: int
    name: str
    group: str
    # The values that become black and white, if the photo has more than 8 bits.
    scale: tuple[float, float] | None = field(default=None, kw_only=True)

    @property
    def key(self) -> Path:
        return self.path


@dataclass(frozen=True)
class CheckedPhoto(Photo):
    """A photo that is known to decode. `size` is what `read` gives, to within a pixel.

    Random numbers are keyed by `checksum`, so that renaming a photo changes none of them.
    `miniature` is the whole photo in 16 × 16 RGB pixels, by which its copies are found.
    """

    checksum: str
    miniature: bytes = field(repr=False, compare=False)
    treatments: tuple[Treatment, ...]
    size: tuple[int, int]

    def read(self, longest_side: int = LONGEST_SIDE) -> Image.Image:
        upright = Treatment.NOT_TURNED not in self.treatments
        return decoding.read_photo(self.path, longest_side, upright=upright, scale=self.scale)


def check_photos(
    photos: Sequence[Photo],
    title: str,
    notes: Notes | None = None,
    processes: ProcessGroup = SINGLE_PROCESS,
    upright: bool = True,
    meanwhile: Callable[[], object] | None = None,
) -> list[CheckedPhoto]:
    """Decode every photo in workers, name all the broken ones at once, and leave out blank ones."""
    share, notes, workers = (
        processes.share(photos),
        notes or Notes(),
        useful_workers(processes.cores),
    )
    tasks = [share[at : at + PHOTOS_PER_TASK] for at in range(0, len(share), PHOTOS_PER_TASK)]

    def check(task: Sequence[Photo]) -> list[CheckedPhoto | str | None]:
        return [_check(photo, upright) for photo in task]

    with in_workers(check, tasks, workers, ahead=len(tasks)) as checks:
        if meanwhile:
            meanwhile()
        results = processes.merged(list(track(chain.from_iterable(checks), title, len(share))))
    if broken := [result for result in results if isinstance(result, str)]:
        raise PipelineError(
            "These photos can't be read. Replace them, or take them out of the folder and of any "
            f"labels file. The formats are {', '.join(FORMATS)}. Convert others to PNG.",
            details=bullets(broken),
        )
    checked = [result for result in results if isinstance(result, CheckedPhoto)]
    for treatment in Treatment:
        if names := [photo.name for photo in checked if treatment in photo.treatments]:
            notes.add(f"Found {counted(len(names), 'photo')} {treatment}: {first_few(names, 3)}.")
    blank = [photo.name for photo, result in zip(photos, results, strict=True) if not result]
    notes.left_out(blank, "photo", "as blank")
    return checked


def _check(photo: Photo, upright: bool) -> CheckedPhoto | str | None:
    """Return the checked photo, or why it can't be read, or None if it is blank."""
    try:
        content = photo.path.read_bytes()
        # A JPEG is unpacked at a fraction of its size, which still meets any damage.
        image, treatments, size = decoding.decode(content, upright, 4 * MINIATURE_SIDE, photo.scale)
        if is_blank(image) and is_blank(decoding.read_photo(photo.path, scale=photo.scale)):
            return None
    except UnidentifiedImageError:
        return f"{photo.path}: empty, of an unusual kind, or not in one of those formats"
    # Each of Pillow's decoders reports damage with errors of its own.
    except Exception as error:
        return f"{photo.path}: {error}"
    shrinking = min(1, LONGEST_SIDE / max(size))
    return CheckedPhoto(
        **vars(photo),
        checksum=hashlib.sha256(content).hexdigest(),
        miniature=image.resize((MINIATURE_SIDE,) * 2, Image.Resampling.BILINEAR).tobytes(),
        treatments=tuple(treatments),
        size=(round(size[0] * shrinking), round(size[1] * shrinking)),
    )
