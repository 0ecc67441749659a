"""Tell how a folder is laid out, and list its photos with their labels as they are written."""

import os
import re
from collections import Counter
from collections.abc import Callable, Collection, Sequence
from functools import cache, partial
from pathlib import Path

from spreadsheets import read_text
from stimuli_pipeline.datasets import imagenet
from stimuli_pipeline.datasets.archives import refuse_packed
from stimuli_pipeline.datasets.classes import Classes
from stimuli_pipeline.datasets.decoding import FORMATS, is_picture
from stimuli_pipeline.datasets.file_names import in_training_folders, match_files, split_named
from stimuli_pipeline.datasets.listing import Listing
from stimuli_pipeline.datasets.photos import Photo
from stimuli_pipeline.datasets.tables.table import Table
from stimuli_pipeline.errors import PipelineError, counted
from stimuli_pipeline.notes import MISSING_PHOTOS, Notes

LABELS_FILES = ("labels.csv", "metadata.csv", "metadata.jsonl")
LITTER = ("thumbs.db", "desktop.ini")
_MASK = r"(?:masks?|segmentations?|seg|superpixels)"
Opener = Callable[[Path], Table]


def open_dataset(
    folder: str | Path,
    classes: Classes | None = None,
    labels: Path | None = None,
    notes: Notes | None = None,
) -> list[Photo]:
    """List a folder's photos with their labels, in order of name, without opening them."""
    open_table = cache(partial(Table, columns={}, role="file"))
    listing = PhotoListing(Path(folder), labels, open_table, notes or Notes())
    return listing.label_items(classes or Classes())


class PhotoListing(Listing):
    """A folder's photos, labelled by a labels file or else by their folders and names."""

    def __init__(self, folder: Path, labels: Path | None, open_table: Opener, notes: Notes) -> None:
        if not folder.is_dir():
            refuse_packed(folder, [folder] if folder.exists() else [])
            raise PipelineError(f"There is no folder {folder}. Give the one that holds the photos.")
        file = labels or _labels_file_in(folder, open_table)
        tables = {"": file} if file and not imagenet.is_source(file) else {}
        if inside := "" if tables else imagenet.validation_folder(folder):
            notes.add(
                f"Only {inside} is used. The folders beside it are training photos or others."
            )
        self._files = files = [inside + name for name in _file_names(folder / inside)]
        super().__init__(folder, filter(is_picture, files), notes)
        if not self.entries:
            refuse_packed(folder, [folder / name for name in files])
        # The only subfolder, or that of a split, may have a labels file of its own.
        tops = {name.partition("/")[0] for name in files}
        for top in () if tables else sorted(tops.difference(files)):
            is_whole = len(tops) == 1 or split_named(top)[0]
            if is_whole and (file := _labels_file_in(folder / top, open_table)):
                tables[f"{top}/"] = file
        self.labels_file = labels
        self._label_by_place({name for name in files if not name.startswith((*tables,))}, labels)
        for prefix, file in tables.items():
            self.add_labels(open_table(file), prefix)
        self._files = []
        if not (self.entries or self.problems[MISSING_PHOTOS]):
            raise PipelineError(
                f"{folder} has no labelled photos that the model was not trained on. List photos "
                "in a labels.csv, or give each label a folder. The formats that are read are "
                f"{', '.join(FORMATS)}. Convert others, such as DICOM, to PNG."
            )

    def match(self, written: Sequence[str], inside: str) -> list[list[str]]:
        names = [n[len(inside) :] for n in self._files or self.entries if n.startswith(inside)]
        return [[inside + n for n in m] for m in match_files(written, names, self.path / inside)]

    def item(self, label: int, name: str, group: str) -> Photo:
        return Photo(self.path / name, label, name, group)

    def short_name(self, name: str) -> str:
        return name.rpartition("/")[2]

    def label_items(self, classes: Classes, advisers: Collection[Table] = ()) -> list[Photo]:
        """Drop the photos in training folders first, unless there are no others."""
        names = [*self.entries, *(missing := self.problems[MISSING_PHOTOS])]
        if len(training := in_training_folders(names, classes.choices)) == len(names):
            self.notes.add("Every photo is in a training folder. The model must have seen none.")
        else:
            self.notes.left_out(training, "photo", "from a folder of training photos")
            for name in training:
                (self.entries if name in self.entries else missing).pop(name)
        return super().label_items(classes, advisers)

    def _label_by_place(self, files: set[str], devkit: Path | None) -> None:
        """Label photos by a WebDataset's .cls files, ImageNet's files, or their paths."""
        pictures = sorted(filter(is_picture, files))
        others = Counter(Path(name).suffix.lower() for name in sorted(files - {*pictures}))
        del others[".cls"]
        if kinds := [f"{n:,} {kind or 'with no suffix'}" for kind, n in others.most_common()]:
            count = counted(others.total(), "file")
            self.notes.add(f"Left out {count} ({', '.join(kinds)}), because of their format.")
        synsets = imagenet.validation_synsets(pictures, self.path, devkit)
        for name in pictures:
            folders = name.split("/")[-2::-1]
            ids = re.findall(r"(?i)(?:^|[_/])(n\d{8})(?!\d)", "/".join(name.split("/")[:-3:-1]))
            labels = (synsets[name],) if name in synsets else (*folders[:1], *ids, *folders[1:])
            if (beside := name.rpartition(".")[0] + ".cls") in files:
                labels = (read_text(self.path / beside).strip(),)
            self.entries[name] = labels, ""
        masks = [name for name in _masks(pictures) if self.entries.pop(name)]
        self.notes.left_out(masks, "picture", "as masks of other pictures")


def _labels_file_in(folder: Path, open_table: Opener) -> Path | None:
    files = {path.name.lower(): path for path in folder.iterdir()}
    found = next((files[name] for name in LABELS_FILES if name in files), None)
    # Beside class folders, Hugging Face's metadata may hold only captions.
    if found and found.stem.lower() == "metadata" and any(map(Path.is_dir, files.values())):
        return None if open_table(found).optional("label") is None else found
    return found


def _file_names(folder: Path) -> list[str]:
    names = []
    for parent, folders, files in os.walk(folder, followlinks=True):
        inside = "".join(f"{part}/" for part in Path(parent).relative_to(folder).parts)
        folders[:] = [name for name in folders if not name.startswith((".", "__MACOSX"))]
        names += [inside + n for n in files if not n.startswith(".") and n.lower() not in LITTER]
    return sorted(names)


def _masks(pictures: list[str]) -> list[str]:
    """Pick the pictures such as a_mask.png beside a.png, and masks/a.png beside images/a.png."""
    stems = {name: name.rpartition(".")[0].lower() for name in pictures}
    known, rules = {*stems.values()}, {rf"[_ -]{_MASK}(_\d+)?$": "", rf"\b{_MASK}/": "images/"}
    originals = {n: {re.sub(*rule, stem) for rule in rules.items()} for n, stem in stems.items()}
    return [name for name in pictures if (originals[name] - {stems[name]}) & known]
