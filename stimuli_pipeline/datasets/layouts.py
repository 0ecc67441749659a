"""Tell how a folder is laid out, and list its photos with their labels as they are written."""

import os
import re
from collections import Counter
from collections.abc import Sequence
from pathlib import Path, PurePosixPath

from spreadsheets import read_text
from stimuli_pipeline.datasets import imagenet
from stimuli_pipeline.datasets.archives import refuse_packed
from stimuli_pipeline.datasets.classes import Classes
from stimuli_pipeline.datasets.decoding import FORMATS, SUFFIXES
from stimuli_pipeline.datasets.file_names import in_training_folders, match_files, split_named
from stimuli_pipeline.datasets.items import Entry, Listing
from stimuli_pipeline.datasets.photos import Photo
from stimuli_pipeline.datasets.tables.labels_file import add_labelled
from stimuli_pipeline.datasets.tables.table import Opener, Table
from stimuli_pipeline.errors import PipelineError, counted
from stimuli_pipeline.notes import Notes
from user_errors import phrase

LABELS_FILES = ("labels.csv", "metadata.csv", "metadata.jsonl")
LITTER = ("thumbs.db", "desktop.ini")
_MASK = r"(?:masks?|segmentations?|seg|superpixels)"


class PhotoListing(Listing):
    container, naming = "folder", "its path inside"

    def match(self, written: Sequence[str]) -> list[list[str]]:
        return match_files(written, dict.fromkeys(e.name for e in self.entries), self.folder)

    def item(self, name: str, label: int, group: str) -> Photo:
        return Photo(self.folder / name, label, name, group)

    def short_name(self, name: str) -> str:
        return name.rpartition("/")[2]

    def leave_out_training(self, classes: Classes, notes: Notes) -> None:
        """Take the photos in training folders off a listing, unless there are no others."""
        names = [entry.name for entry in self.entries] + [name for name, _ in self.missing]
        training = dict.fromkeys(in_training_folders(names, classes.choices))
        if training and training.keys() >= {*names}:
            notes.add(
                "Every photo is in a training folder. Coverage holds only if the model saw none."
            )
            return
        notes.left_out(training, "photo", "from a folder of training photos")
        self.entries = [entry for entry in self.entries if entry.name not in training]
        self.missing = [row for row in self.missing if row[0] not in training]


def list_photos(folder: Path, labels: Path | None, open_table: Opener, notes: Notes) -> Listing:
    """List a folder's photos without opening them. Masks are left out."""
    if not folder.is_dir():
        refuse_packed(folder, [folder] if folder.exists() else [])
        raise PipelineError(f"There is no folder {folder}. Give the folder that holds the photos.")
    listing, file = PhotoListing(folder, labels), labels or _labels_file_in(folder, open_table)
    tables = {"": file} if file and not imagenet.is_source(file) else {}
    if inside := "" if tables else imagenet.validation_folder(folder):
        beside = [f"{p.name}/" for p in sorted((folder / inside).parent.glob("[!.]*/"))]
        beside.remove("val/")
        notes.left_out(beside, "folder", f"beside {inside}, as training photos or another split")
    names = [inside + name for name in _file_names(folder / inside)]
    if not any(name.lower().endswith(SUFFIXES) for name in names):
        refuse_packed(folder, (folder / name for name in names))
    tops = {name.partition("/")[0] for name in names}
    for top in () if tables else sorted(tops.difference(names)):
        is_whole = len(tops) == 1 or split_named(top)
        if is_whole and (file := _labels_file_in(folder / top, open_table)):
            tables[f"{top}/"] = file
    for prefix, file in tables.items():
        _add_listed(listing, open_table(file), prefix, names, notes)
    _add_unlisted(listing, [name for name in names if not name.startswith((*tables,))], notes)
    if not (listing.entries or listing.missing or listing.ambiguous):
        raise PipelineError(
            f"{folder} has no labelled photos that the model was not trained on. It needs photos "
            "and a labels.csv that lists them, or one folder of photos per label. The formats "
            f"that are read are {', '.join(FORMATS)}; convert others, such as DICOM, to PNG.",
            phrase("To use a folder that was left out, give it as {--images}."),
        )
    return listing


def _labels_file_in(folder: Path, open_table: Opener) -> Path | None:
    files = {path.name.lower(): path for path in folder.iterdir()}
    found = next((files[name] for name in LABELS_FILES if name in files), None)
    # Beside class folders, Hugging Face's metadata may hold only captions.
    if found and found.stem.lower() == "metadata" and any(map(Path.is_dir, files.values())):
        table = open_table(found)
        return found if table.columns.get("label") or table.find("label") is not None else None
    return found


def _add_listed(
    listing: Listing, table: Table, inside: str, paths: list[str], notes: Notes
) -> None:
    """Add the photos that a labels file lists, in the folder or in its subfolder `inside`."""
    folder, listing.source = listing.folder / inside, table.path
    names = [name.removeprefix(inside) for name in paths if name.startswith(inside)]
    matches = match_files(table.names, names, folder)
    add_labelled(listing, table, matches, notes, inside)
    listed = {name for found in matches for name in found}
    unlisted = [name for name in names if name.lower().endswith(SUFFIXES) and name not in listed]
    notes.left_out(unlisted, "photo", f"with no row in use in {table.path.name}")


def _add_unlisted(listing: Listing, names: list[str], notes: Notes) -> None:
    """Add the photos that their folders or names label."""
    pictures = [name for name in names if name.lower().endswith(SUFFIXES)]
    masks, present = _masks(pictures), set(names)
    notes.left_out(masks, "picture", "as masks of other pictures")
    others = Counter(PurePosixPath(name).suffix.lower() for name in sorted(present - {*pictures}))
    del others[".cls"]
    if kinds := [f"{n:,} {kind or 'with no suffix'}" for kind, n in others.most_common()]:
        files = counted(others.total(), "file")
        notes.add(f"Not read as photos, because of their format: {files} ({', '.join(kinds)}).")
    kept = (name for name in pictures if name not in masks)
    listing.entries += [Entry(n, _labels_by_place(listing.folder, n, present)) for n in kept]


def _file_names(folder: Path) -> list[str]:
    names = []
    for parent, folders, files in os.walk(folder, followlinks=True):
        inside = "".join(f"{part}/" for part in Path(parent).relative_to(folder).parts)
        folders[:] = [name for name in folders if not name.startswith((".", "__MACOSX"))]
        names += [inside + n for n in files if not n.startswith(".") and n.lower() not in LITTER]
    return sorted(names)


def _masks(pictures: list[str]) -> dict[str, None]:
    """Pick the pictures such as a_mask.png beside a.png, and masks/a.png beside images/a.png."""
    stems = {name: name.rpartition(".")[0].lower() for name in pictures}
    known = set(stems.values())
    patterns = {rf"[_ -]{_MASK}(?:_\d+)?$": "", rf"(?<![^/]){_MASK}/": "images/"}
    return dict.fromkeys(
        name
        for name, stem in stems.items()
        for pattern, other in patterns.items()
        if (original := re.sub(pattern, other, stem)) != stem and original in known
    )


def _labels_by_place(folder: Path, name: str, files: set[str]) -> tuple[str, ...]:
    """Return WebDataset's label, or else the photo's folders and any synset id in its name."""
    if (beside := name.rpartition(".")[0] + ".cls") in files:
        return (read_text(folder / beside).strip(),)
    *folders, file = name.split("/")
    synsets = re.findall(r"(?:^|[_/])(n\d{8})(?!\d)", "/".join([file, *folders[-1:]]), re.I)
    return (*folders[-1:], *synsets, *folders[-2::-1])
