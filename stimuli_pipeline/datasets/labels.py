"""Give each listed item its class, or say why it has none."""

import re
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

from stimuli_pipeline.datasets import imagenet
from stimuli_pipeline.datasets.classes import Classes
from stimuli_pipeline.datasets.items import Entry, Listing
from stimuli_pipeline.datasets.layouts import list_photos
from stimuli_pipeline.datasets.photos import Photo
from stimuli_pipeline.datasets.tables.table import Table
from stimuli_pipeline.errors import PipelineError
from stimuli_pipeline.notes import MISSING_PHOTOS, UNKNOWN_LABELS, Notes
from user_errors import phrase


def open_dataset(
    folder: str | Path,
    classes: Classes | None = None,
    labels: Path | None = None,
    notes: Notes | None = None,
) -> list[Photo]:
    """List a folder's photos, in order of name, without opening them.

    Labels come from `labels` or the folder's `labels.csv`, or else from each photo's class folder,
    a synset id in its name, or ImageNet's devkit or Kaggle's solution file nearby. What is left
    out goes to `notes`, or to the log.
    """
    notes, classes = notes or Notes(), classes or Classes()
    listing = list_photos(Path(folder), labels, partial(Table, columns={}, role="file"), notes)
    listing.leave_out_training(classes, notes)
    return label_items(listing, classes, notes)


def label_items(listing: Listing, classes: Classes, notes: Notes) -> list[Any]:
    """Return the items with their classes in order of name, or name all the faults at once."""
    items: dict[str, tuple[str, int, str]] = {}
    unknown, unclear = [], list(listing.ambiguous)
    for entry in _with_imagenet_labels(listing, classes):
        place = f"line {entry.line}" if entry.line else re.sub("/[^/]*$", "/", entry.name)
        text = _label_text(entry, classes)
        if len(choices := classes.choices(text)) == 1:
            item = entry.name, choices[0], entry.group
            if items.setdefault(entry.name, item) != item:
                problem = f'{place}: "{entry.name}" has another label or group on an earlier line'
                unclear.append((entry.name, problem))
        elif choices:
            names = " or ".join(f'"{classes.names[label]}"' for label in choices)
            unclear.append((entry.name, f'{place}: "{text}" could be {names}. Write which'))
        elif text:
            unknown.append((entry.name, f'{place}: "{text}" is not one of the model\'s classes'))
        else:
            unknown.append((entry.name, f'{place}: "{entry.name}" has no label'))
    remedy = (
        f"Correct these rows of {listing.source}."
        if listing.source
        else phrase(
            "Some photos in {folder} have no known label. Put each in a folder named by its label, "
            "or {give} with the columns file and label.",
            folder=listing.folder,
            give=phrase("give --labels a file", page="upload a table"),
        )
    )
    notes.leave_out_or_stop(
        {UNKNOWN_LABELS: unknown, MISSING_PHOTOS: listing.missing, "unclear": unclear},
        remedy,
        *classes.forms,
    )
    if not items:
        forms = classes.forms if unknown else ["Each is a training item, or is missing."]
        raise PipelineError(f"No {notes.noun} of {listing.folder} is left.", *forms)
    return [listing.item(*item) for item in sorted(items.values())]


def _label_text(entry: Entry, classes: Classes) -> str:
    """Choose the text that is the photo's label. In benign/3/a.png, the 3 is not a class index."""
    if len(entry.labels) == 1:
        return entry.labels[0]
    known = sorted((text for text in entry.labels if classes.choices(text)), key=str.isdecimal)
    synsets = [text for text in entry.labels if re.fullmatch(r"n\d{8}", text)]
    return next(iter([*known, *synsets, *entry.labels]), "")


def _with_imagenet_labels(listing: Listing, classes: Classes) -> list[Entry]:
    """Label ImageNet's validation photos from the devkit or Kaggle's file, where they need it."""
    given = listing.source if listing.source and imagenet.is_source(listing.source) else None
    numbers = {
        entry: number
        for entry in listing.entries
        if not entry.line
        and (number := imagenet.photo_number(entry.name))
        and (given or not classes.choices(_label_text(entry, classes)))
    }
    if not numbers:
        return listing.entries
    synsets = imagenet.synsets_by_number(given or imagenet.find_source(listing.folder))
    return [
        replace(entry, labels=(synsets.get(numbers[entry], ""),)) if entry in numbers else entry
        for entry in listing.entries
    ]
