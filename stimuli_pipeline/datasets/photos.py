"""A labelled photo, and the check of every photo before the long run."""

import hashlib
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from functools import cache
from itertools import chain
from pathlib import Path

from PIL import Image, UnidentifiedImageError

from stimuli_pipeline.datasets import decoding
from stimuli_pipeline.datasets.decoding import FORMATS, LONGEST_SIDE, Treatment
from stimuli_pipeline.errors import PipelineError, bullets, counted, first_few
from stimuli_pipeline.notes import Notes
from stimuli_pipeline.processes import SINGLE_PROCESS, ProcessGroup
from stimuli_pipeline.progress import track
from stimuli_pipeline.workers import in_workers, useful_workers

MINIATURE_SIDE = 16
PHOTOS_PER_TASK = 100
# So few take only seconds, and a broken one is better named before a model is downloaded.
CHECKED_AT_ONCE = 2000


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
    """A photo that is known to decode.

    Random numbers are keyed by `checksum`, so that renaming a photo changes none of them.
    `miniature` is the whole photo in 16 × 16 RGB pixels, by which its copies are found.
    `size` is the width and height that `read` gives, to within a pixel.
    """

    checksum: str
    miniature: bytes = field(repr=False, compare=False)
    treatments: tuple[Treatment, ...]
    is_blank: bool
    size: tuple[int, int]

    def read(self, longest_side: int = LONGEST_SIDE) -> Image.Image:
        upright = Treatment.NOT_TURNED not in self.treatments
        return decoding.read_photo(self.path, longest_side, upright, self.scale)


def check_photos(
    photos: Sequence[Photo],
    title: str,
    notes: Notes | None = None,
    processes: ProcessGroup = SINGLE_PROCESS,
    upright: bool = True,
) -> list[CheckedPhoto]:
    """Decode every photo, name all the broken ones at once, and leave out the blank ones."""
    with checking_photos(photos, title, notes or Notes(), processes, upright) as finish:
        return finish()


@contextmanager
def checking_photos(
    photos: Sequence[Photo], title: str, notes: Notes, processes: ProcessGroup, upright: bool
) -> Iterator[Callable[[], list[CheckedPhoto]]]:
    """Start `check_photos` in workers, and give a function that waits for its result."""
    share = processes.share(photos)
    tasks = [share[at : at + PHOTOS_PER_TASK] for at in range(0, len(share), PHOTOS_PER_TASK)]

    def check(task: Sequence[Photo]) -> list[CheckedPhoto | str]:
        return [_check(photo, upright) for photo in task]

    with in_workers(check, tasks, useful_workers(processes.cores), ahead=len(tasks)) as checks:
        results = track(chain.from_iterable(checks), title, len(share))
        finish = cache(lambda: _usable(processes.merged(list(results)), notes))
        if len(photos) <= CHECKED_AT_ONCE:
            finish()
        yield finish


def _usable(results: list[CheckedPhoto | str], notes: Notes) -> list[CheckedPhoto]:
    if broken := [result for result in results if isinstance(result, str)]:
        raise PipelineError(
            "These photos can't be read. Replace them, or take them out of the folder and of any "
            f"labels file. The formats that are read are {', '.join(FORMATS)}.\n{bullets(broken)}"
        )
    checked = [result for result in results if isinstance(result, CheckedPhoto)]
    for treatment in Treatment:
        if names := [photo.name for photo in checked if treatment in photo.treatments]:
            notes.add(f"Found {counted(len(names), 'photo')} {treatment}: {first_few(names, 3)}.")
    notes.left_out([photo.name for photo in checked if photo.is_blank], "photo", "as blank")
    return [photo for photo in checked if not photo.is_blank]


def _check(photo: Photo, upright: bool) -> CheckedPhoto | str:
    try:
        content = photo.path.read_bytes()
        # A JPEG is unpacked at a fraction of its size, which still meets any damage.
        image, treatments, size = decoding.decode(content, upright, 4 * MINIATURE_SIDE, photo.scale)
        is_blank = decoding.is_blank(image) and decoding.is_blank(
            decoding.read_photo(photo.path, scale=photo.scale)
        )
    except UnidentifiedImageError:
        return f"{photo.path}: empty, or not in one of those formats"
    # Each of Pillow's decoders reports damage with errors of its own.
    except Exception as error:
        return f"{photo.path}: {error}"
    shrinking = min(1, LONGEST_SIDE / max(size))
    return CheckedPhoto(
        **vars(photo),
        checksum=hashlib.sha256(content).hexdigest(),
        miniature=image.resize((MINIATURE_SIDE,) * 2, Image.Resampling.BILINEAR).tobytes(),
        treatments=tuple(treatments),
        is_blank=is_blank,
        size=(round(size[0] * shrinking), round(size[1] * shrinking)),
    )
