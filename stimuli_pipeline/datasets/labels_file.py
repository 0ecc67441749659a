"""A labels file: which photos to use, their labels, and optionally their groups."""

from collections import defaultdict
from collections.abc import Iterable
from pathlib import Path, PurePosixPath

from spreadsheets import Sheet
from stimuli_pipeline.datasets.classes import Classes, spelling
from stimuli_pipeline.errors import PipelineError, bullets

FILE_HEADINGS = {"filename", "file name", "file_name", "image", "image_id", "photo", "path"}
LABEL_HEADINGS = {"synset", "wnid", "class"}


class FileNames:
    """Finds the file that a table means by a name, in any letter case and with either slash.

    The name may leave out the file's folders or its suffix, as long as only one file fits.
    """

    def __init__(self, names: Iterable[str]) -> None:
        self._whole: dict[str, list[str]] = defaultdict(list)
        self._shortened: dict[str, list[str]] = defaultdict(list)
        for name in names:
            path = PurePosixPath(spelling(name))
            self._whole[str(path)].append(name)
            for short in {path.name, path.stem, str(path.with_suffix(""))}:
                self._shortened[short].append(name)

    def matches(self, written: str) -> list[str]:
        name = PurePosixPath(written.replace("\\", "/")).as_posix()
        alike = self._whole.get(spelling(name)) or self._shortened.get(spelling(name), [])
        return [name] if name in alike else alike


def read_labels_file(
    path: Path, folder: Path, names: list[str], classes: Classes
) -> dict[str, tuple[int, str]]:
    """Each listed photo's label and group."""
    sheet, files = (
        Sheet.from_file(path, {"file": FILE_HEADINGS, "label": LABEL_HEADINGS}),
        FileNames(names),
    )
    listed: dict[str, tuple[int, str]] = {}
    problems = []
    for line, (file, written, group) in sheet.rows("file", "label", "group"):
        matches, label = files.matches(file), classes.label_of(written)
        if not matches:
            problems.append(f'line {line}: there is no photo "{file}" in {folder}')
        elif len(matches) > 1:
            problems.append(f'line {line}: "{file}" could be {matches[0]} or {matches[1]}')
        elif label is None:
            problems.append(f'line {line}: "{written}" is not a known label')
        elif listed.setdefault(matches[0], entry := (label, spelling(group))) != entry:
            problems.append(f'line {line}: "{file}" has another label or group on an earlier line')
    if problems:
        raise PipelineError(f"Correct {path}. A label is {classes.forms}.\n{bullets(problems)}")
    return listed
