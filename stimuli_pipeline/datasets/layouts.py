"""Tell how a folder is laid out, and list its photos with their labels as they are written."""

import os
import re
from collections import Counter
from pathlib import Path, PurePosixPath

from spreadsheets import SheetError, read_lines
from stimuli_pipeline.datasets import imagenet
from stimuli_pipeline.datasets.archives import refuse_packed
from stimuli_pipeline.datasets.decoding import FORMATS, SUFFIXES
from stimuli_pipeline.datasets.file_names import (
    is_in_training_folder,
    match_files,
    split_named,
    training_folders,
)
from stimuli_pipeline.datasets.items import Entry, Listing
from stimuli_pipeline.datasets.tables.labels_file import read_labels_file
from stimuli_pipeline.datasets.tables.table import Columns, Table
from stimuli_pipeline.errors import PipelineError, counted
from stimuli_pipeline.notes import Notes

LABELS_FILES = ("labels.csv", "metadata.csv", "metadata.jsonl")
LITTER = ("thumbs.db", "desktop.ini")
_MASK = r"(?:masks?|segmentations?|seg|superpixels)"


def list_photos(folder: Path, labels: Path | None, columns: Columns, notes: Notes) -> Listing:
    """List a folder's photos without opening them. Training photos and masks are left out."""
    if not folder.is_dir():
        refuse_packed(folder, [folder] if folder.exists() else [])
        raise PipelineError(f"There is no folder {folder}. Give the folder that holds the photos.")
    listing = Listing(folder, labels)
    table = labels if labels else _labels_file_in(folder, columns)
    if table and not imagenet.is_source(table):
        _add_listed(listing, table, "", columns, notes)
    else:
        _add_unlisted(listing, columns, notes)
    if not (listing.entries or listing.missing or listing.ambiguous):
        raise PipelineError(
            f"{folder} has no labelled photos that the model was not trained on. It needs photos "
            "and a labels.csv that lists them, or one folder of photos per label. The formats "
            f"that are read are {', '.join(FORMATS)}; convert others, such as DICOM, to PNG. To "
            "use a folder that was left out, give it as --images."
        )
    return listing


def _labels_file_in(folder: Path, columns: Columns) -> Path | None:
    files = {path.name.lower(): path for path in folder.iterdir()}
    found = next((files[name] for name in LABELS_FILES if name in files), None)
    has_folders = any(path.is_dir() for path in files.values())
    # Beside class folders, Hugging Face's metadata may hold only captions.
    if found and found.stem.lower() == "metadata" and has_folders and not columns:
        try:
            return found if Table(found, columns).column("label") is not None else None
        except (PipelineError, SheetError):
            return None
    return found


def _add_listed(listing: Listing, table: Path, inside: str, columns: Columns, notes: Notes) -> None:
    """Add the photos that a labels file lists, in the folder or in its subfolder `inside`."""
    folder, listing.source = listing.folder / inside, table
    names, training = _file_names(folder, with_training=True)
    pictures = [name for name in names if name.lower().endswith(SUFFIXES)]
    if not pictures:
        refuse_packed(listing.folder, (folder / name for name in names))
    rows, left_out = read_labels_file(table, columns, notes), []
    matches = match_files([row.name for row in rows], names, folder)
    for row, found in zip(rows, matches, strict=True):
        if row.is_training:
            continue
        in_training = found[0].startswith(training) if found else is_in_training_folder(row.name)
        if in_training and len(found) <= 1:
            left_out.append(row.name)
        else:
            listing.add_row(row, found, folder, inside)
    notes.left_out(left_out, "photo", "from a folder of training photos")
    listed = {name for found in matches for name in found}
    unlisted = [name for name in pictures if name not in listed]
    notes.left_out(unlisted, "photo", f"with no row in use in {table.name}")


def _add_unlisted(listing: Listing, columns: Columns, notes: Notes) -> None:
    """Add the photos that their folders or names label, or a labels file in a split's folder."""
    folder = listing.folder
    inside = imagenet.validation_folder(folder)
    names, training = _file_names(folder / inside, with_training=False)
    if inside:
        beside = [f"{p.name}/" for p in sorted((folder / inside).parent.glob("[!.]*/"))]
        beside.remove("val/")
        notes.left_out(beside, "folder", f"beside {inside}, as training photos or another split")
    notes.left_out(training, "folder", "of training photos")
    everything = names = [inside + name for name in names]
    for split in dict.fromkeys(name.partition("/")[0] for name in names if "/" in name):
        is_all = all(name.startswith(f"{split}/") for name in everything)
        if (is_all or split_named(split)) and (table := _labels_file_in(folder / split, columns)):
            _add_listed(listing, table, f"{split}/", columns, notes)
            names = [name for name in names if not name.startswith(f"{split}/")]
    pictures = [name for name in names if name.lower().endswith(SUFFIXES)]
    if not pictures and not listing.entries:
        refuse_packed(folder, (folder / name for name in names))
    masks, present = _masks(pictures), set(names)
    notes.left_out(masks, "picture", "as masks of other pictures")
    others = Counter(PurePosixPath(name).suffix.lower() for name in sorted(present - {*pictures}))
    del others[".cls"]
    if kinds := [f"{n:,} {kind or 'with no suffix'}" for kind, n in others.most_common()]:
        files = counted(others.total(), "file")
        notes.add(f"Not read as photos, because of their format: {files} ({', '.join(kinds)}).")
    listing.entries += [
        Entry(name, _labels_by_place(folder, name, present))
        for name in pictures
        if name not in masks
    ]


def _file_names(folder: Path, with_training: bool) -> tuple[list[str], tuple[str, ...]]:
    """Return the paths of the files inside a folder, and those of its training folders."""
    names, training = [], []
    for parent, folders, files in os.walk(folder, followlinks=True):
        inside = "".join(f"{part}/" for part in Path(parent).relative_to(folder).parts)
        skipped = training_folders(folders)
        training += [f"{inside}{name}/" for name in skipped]
        folders[:] = [
            name
            for name in folders
            if not name.startswith((".", "__MACOSX")) and (with_training or name not in skipped)
        ]
        names += [inside + n for n in files if not n.startswith(".") and n.lower() not in LITTER]
    return sorted(names), tuple(sorted(training))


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
        return ("".join(read_lines(folder / beside)).strip(),)
    *folders, file = name.split("/")
    synsets = re.findall(r"(?:^|[_/])(n\d{8})(?!\d)", "/".join([file, *folders[-1:]]), re.I)
    return (*folders[-1:], *synsets, *folders[-2::-1])
