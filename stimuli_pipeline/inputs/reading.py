"""What is read in the same way for every kind of item: classes, scores and further columns."""

from abc import ABC, abstractmethod
from collections.abc import Iterator, Mapping, Sequence
from functools import cache, partial
from itertools import chain, repeat
from pathlib import Path
from typing import Any

from stimuli_pipeline.bundle import BundleWriter, Candidate
from stimuli_pipeline.datasets import imagenet
from stimuli_pipeline.datasets.calibration_split.duplicates import DuplicateGroups
from stimuli_pipeline.datasets.classes import Classes, canonical, named_classes
from stimuli_pipeline.datasets.items import Item, Key, Listing
from stimuli_pipeline.datasets.labels import (
    label_items,
)
from stimuli_pipeline.datasets.photos import CheckedPhoto
from stimuli_pipeline.datasets.tables.classes_file import read_class_names
from stimuli_pipeline.datasets.tables.details import Details
from stimuli_pipeline.datasets.tables.table import Table
from stimuli_pipeline.errors import PipelineError, counted, first_few
from stimuli_pipeline.job import Job
from stimuli_pipeline.notes import Notes
from stimuli_pipeline.processes import ProcessGroup
from stimuli_pipeline.sampling.authors import (
    AuthorsStimulus,
)
from stimuli_pipeline.scoring.accuracy import check_copies, note_numbers
from stimuli_pipeline.scoring.saved.columns import class_columns, find_class_names
from stimuli_pipeline.scoring.saved.reading import ARRAY_SUFFIXES, Scores, read_arrays, read_scores
from stimuli_pipeline.scoring.saved.scorer import logits_by_item, rows_by_name
from stimuli_pipeline.scoring.scorer import Logits, Png, Scorer
from stimuli_pipeline.settings import StimuliSettings
from user_errors import named, phrase


class Inputs(ABC):
    """A run's inputs, with the checks that take no time first. Each kind of item has a subclass.

    `given` are the authors' stimuli. `numbered_headings` are the columns of scores, if their order
    gave the labels' numbers a class.
    """

    # What an item is called, and the column that names it in a table.
    noun: str
    role: str
    items: Sequence[Item]
    scorer: Scorer
    duplicates: DuplicateGroups
    second: Sequence[Item] = ()
    representatives: Sequence[CheckedPhoto] = ()
    given: Mapping[CheckedPhoto, AuthorsStimulus] = {}

    def __init__(
        self, job: Job, settings: StimuliSettings, processes: ProcessGroup, notes: Notes
    ) -> None:
        self.job, self.settings, self.processes, self.notes = job, settings, processes, notes
        notes.noun, self.rows = self.noun, dict[Key, Logits]()
        self.open_table = cache(partial(Table, columns=job.columns, role=self.role))
        listing = self.listing(_as_table(job.scores))
        if not listing.source and (job.columns.keys() & {"label", "group"}):
            raise PipelineError(
                phrase(
                    "--columns names the columns of a labels file. Give it with --labels.",
                    page="Choose the column of the labels under {--columns label=}.",
                )
            )
        scores, self.details = self.scores(job.scores), Details(listing)
        self.classes, self.numbered_headings = _classes(job, listing, scores, notes)
        if (settings.match_top_k or 0) >= len(self.classes):
            raise PipelineError(
                f"Top-{settings.match_top_k} of {len(self.classes)} classes is always right.",
                phrase("Lower {stimuli.match_top_k}."),
            )
        self.check(self.labelled(listing, scores))
        for folder in (self.items, self.second) if self.rows else ():
            check_copies(folder, self.rows, notes)

    @abstractmethod
    def listing(self, scores: Path | None) -> Listing:
        """List the items. The table of scores labels them if it can, and nothing else does."""

    @abstractmethod
    def check(self, items: Sequence[Any]) -> None:
        """Set `items`, `scorer` and `duplicates`, with the checks that take time."""

    def stored(self, shown: Sequence[tuple[Any, str]]) -> Iterator[tuple[Png | None, Logits]]:
        """Yield each item's picture under its shift, if it has one, and its exact logits."""
        return zip(repeat(None), self.scorer.logits([item for item, _ in shown], shown[0][1]))

    def label_pictures(
        self, candidates: Sequence[Candidate], exemplars: Sequence[Any], writer: BundleWriter
    ) -> list[list[str]]:
        """Write each label's picture and its spares to the bundle, if every label has one."""
        return []

    def with_labels(self, path: Path | None) -> Path | None:
        """Return a table if it has a column of labels."""
        table, name = path and self.open_table(path), self.job.columns.get("label")
        place = table and (table.column(name) if name else table.find("label"))
        return None if place is None else path

    def scores(self, path: Path | None) -> Scores | None:
        if not path:
            return None
        if not _as_table(path):
            return read_arrays(path, self.role)
        table = self.open_table(path)
        return read_scores(table, self.settings.factors, bool(self.job.probabilities))

    def labelled(self, listing: Listing, scores: Scores | None) -> Sequence[Any]:
        """Return a listing's items with their classes, and keep their logits if those are saved."""
        job, classes, notes = self.job, self.classes, self.notes
        listing.leave_out_training(classes, notes)
        places = rows_by_name(scores.table, listing, notes) if scores else {}
        items = label_items(listing, classes, notes)
        if scores:
            are_shares = bool(job.probabilities)
            self.rows |= logits_by_item(scores, places, items, classes, are_shares, notes)
            items = [item for item in items if item.key in self.rows]
        present = len({item.label for item in items})
        share = "all" if present == len(classes) else f"{present:,} of the"
        names = f": {first_few(classes.names)}" if classes.are_own else " of ImageNet"
        notes.add(
            f"Read {counted(len(items), notes.noun)} from the {listing.container} "
            f'"{listing.folder.absolute().name}", in {share} {len(classes):,} classes{names}.'
        )
        paths = map(_as_table, (listing.source, job.texts, scores.table.path if scores else None))
        tables = [self.open_table(path) for path in dict.fromkeys(paths) if path]
        for role in ("note", "split"):
            if (name := job.columns.get(role)) and all(t.column(name) is None for t in tables):
                problem = '{option} names "{name}", but no file has that column.'
                raise PipelineError(phrase(problem, option=named(f"--columns {role}="), name=name))
        self.details.read(tables, listing, items, self.settings.factors, classes, notes)
        return items


def _classes(
    job: Job, listing: Listing, scores: Scores | None, notes: Notes
) -> tuple[Classes, list[str]]:
    """Return the classes, and the scores' headings if those gave the labels' numbers a class."""
    # Of a photo's folders, the label is one that a heading has, and if possible no number.
    headings = " ".join(map(canonical, scores.headings if scores else ()))
    written = dict.fromkeys(entry.labels for entry in listing.entries if entry.labels)
    labels = [
        min(some, key=lambda t: (canonical(t) not in headings, t.isdecimal())) for some in written
    ]
    names = scores and not job.classes and find_class_names(scores, labels)
    names = read_class_names(job.classes, notes, chain(*written)) if job.classes else names or None
    classes = named_classes(names, job.tree, labels)
    if not (note_numbers(labels, classes, notes) and scores and not job.classes):
        return classes, []
    return classes, [scores.headings[c] for c in class_columns(scores, classes) if c is not None]


def _as_table(path: Path | None) -> Path | None:
    """Return a file of labels or scores, unless it holds arrays or is one of ImageNet's own."""
    is_other = path and (path.suffix.lower() in ARRAY_SUFFIXES or imagenet.is_source(path))
    return None if is_other else path
