"""What is read in the same way for every kind of item: classes, scores and further columns."""

from abc import ABC, abstractmethod
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from contextlib import AbstractContextManager
from functools import cache
from itertools import chain, repeat
from pathlib import Path
from typing import Any

from stimuli_pipeline.bundle import BLOCKS, BundleWriter, Candidate
from stimuli_pipeline.bundle.blocks import listed
from stimuli_pipeline.datasets import imagenet
from stimuli_pipeline.datasets.calibration_split.duplicates import DuplicateGroups
from stimuli_pipeline.datasets.classes import Classes, canonical, classes_of_labels, named_classes
from stimuli_pipeline.datasets.items import Item, Key, Listing
from stimuli_pipeline.datasets.labels import (
    label_items,
)
from stimuli_pipeline.datasets.photos import CheckedPhoto
from stimuli_pipeline.datasets.tables.classes_file import read_class_names
from stimuli_pipeline.datasets.tables.columns import ItemRows, find_column
from stimuli_pipeline.datasets.tables.details import Details
from stimuli_pipeline.datasets.tables.explanations import Explanations
from stimuli_pipeline.datasets.tables.table import Table
from stimuli_pipeline.errors import PipelineError, counted, first_few
from stimuli_pipeline.job import Job
from stimuli_pipeline.notes import Notes
from stimuli_pipeline.processes import ProcessGroup
from stimuli_pipeline.sampling.advisers import AdviceSource, ScoredAdviser
from stimuli_pipeline.sampling.authors import (
    AuthorsStimulus,
)
from stimuli_pipeline.sampling.given_advice import GivenAdviser
from stimuli_pipeline.scoring.accuracy import check_copies, note_numbers
from stimuli_pipeline.scoring.saved.columns import class_columns, find_class_names
from stimuli_pipeline.scoring.saved.reading import ARRAY_SUFFIXES, Scores, read_arrays, read_scores
from stimuli_pipeline.scoring.saved.scorer import (
    SavedScorer,
    logits_by_item,
    rows_by_name,
    with_rows,
)
from stimuli_pipeline.scoring.scorer import Logits, Png
from stimuli_pipeline.settings import StimuliSettings
from user_errors import named, phrase


class Inputs(ABC):
    """A run's inputs, with the checks that take no time first. Each kind of item has a subclass.

    The main adviser is first in `advisers`. `explanations` are those of the items' own files, and
    `given` are the authors' stimuli.
    """

    # What an item is called, the column that names it in a table, and its own kind of block.
    noun: str
    role: str
    shows: str
    items: Sequence[Item]
    duplicates: DuplicateGroups
    second: Sequence[Item] = ()
    representatives: Sequence[CheckedPhoto] = ()
    given: Mapping[CheckedPhoto, AuthorsStimulus] = {}

    def __init__(
        self, job: Job, settings: StimuliSettings, processes: ProcessGroup, notes: Notes
    ) -> None:
        self.job, self.settings, self.processes, self.notes = job, settings, processes, notes
        notes.noun, self.open_table, self.explanations = (
            self.noun,
            cache(self._open),
            Explanations(),
        )
        for name, kind in settings.explanations.items():
            if (needed := BLOCKS[kind].lies_on) not in ("", self.shows):
                problem = 'In {stimuli.explanations}, "{name}" is drawn on a {needed}. Take it out.'
                raise PipelineError(phrase(problem, name=name, needed=needed))
        self.advisers: dict[str, AdviceSource] = {}
        self._rows: dict[str, dict[Key, Logits]] = defaultdict(dict)
        self._explained: dict[str, Explanations] = defaultdict(Explanations)
        files = {name: value for name, (option, value) in job.advisers.items() if option != "model"}
        listing = self.listing(next(filter(None, map(self.with_labels, files.values())), None))
        if not listing.source and (job.columns.keys() & {"label", "group"}):
            raise PipelineError(
                phrase(
                    "--columns names the columns of a labels file. Give it with --labels.",
                    page="Choose the column of the labels under {--columns label=}.",
                )
            )
        self._scores = cache(self._read_scores)
        self.details = Details(listing, settings)
        self.classes, headings = self._classes(listing, files)
        if (settings.match_top_k or 0) >= len(self.classes):
            raise PipelineError(
                f"Top-{settings.match_top_k} of {len(self.classes)} classes is always right.",
                phrase("Lower {stimuli.match_top_k}."),
            )
        self.check(self.labelled(listing, files))
        for name, rows in self._rows.items():
            with self.about(name):
                check_copies(self.items, rows, notes)
                check_copies(self.second, rows, notes)
            adviser = ScoredAdviser(SavedScorer(rows, self.classes), *self.shared(name))
            self.advisers[name], adviser.numbered_headings, headings = adviser, headings, []
        self.advisers = {name: self.advisers[name] for name in job.advisers}

    @abstractmethod
    def listing(self, labels: Path | None) -> Listing:
        """List the items. `labels` is an adviser's table that has their labels, if any."""

    @abstractmethod
    def check(self, items: Sequence[Any]) -> None:
        """Set `items` and `duplicates`, and load any models, with the checks that take time."""

    def pictures(self, items: Sequence[Any]) -> Iterator[Png | None]:
        """Yield each item's picture under no shift, if it has one."""
        return repeat(None, len(items))

    def label_pictures(
        self, candidates: Sequence[Candidate], exemplars: Sequence[Any], writer: BundleWriter
    ) -> list[list[str]]:
        """Write each label's picture and its spares to the bundle, if every label has one."""
        return []

    def about(self, adviser: str) -> AbstractContextManager[None]:
        """Say which adviser the notes and refusals are about, if there are several."""
        return self.notes.about(f'Adviser "{adviser}": ' * (len(self.job.advisers) > 1))

    def shared(self, adviser: str) -> tuple[Details, Classes, Explanations]:
        """Return what every kind of adviser is made with."""
        return self.details, self.classes, self._explained[adviser]

    def with_labels(self, path: Path | None) -> Path | None:
        """Return a file if it is a table with a column of labels."""
        table, name = (
            path and _as_table(path) and self.open_table(path),
            self.job.columns.get("label"),
        )
        place = table and (table.column(name) if name else table.find("label"))
        return None if place is None else path

    def labelled(self, listing: Listing, files: Mapping[str, Path]) -> Sequence[Any]:
        """Return a listing's items with their classes, and read the advisers' `files` on them."""
        classes, notes, details = self.classes, self.notes, self.details
        listing.leave_out_training(classes, notes)
        scores = {name: self._scores(name, path) for name, path in files.items()}
        tables = {n: s.table if s else self.open_table(files[n]) for n, s in scores.items()}
        places = {name: rows_by_name(table, listing, notes) for name, table in tables.items()}
        items = label_items(listing, classes, notes)
        paths = self._tables_about(listing, files)

        def rows_of_items() -> dict[Path, ItemRows]:
            keys = {item.name: item.key for item in items}
            return {path: ItemRows(self.open_table(path), listing, keys) for path in paths}

        details.read_options([*rows_of_items().values()], items, classes)
        for name, saved in scores.items():
            if saved:
                are_shares = self.job.advisers[name].option == "probabilities"
                self._rows[name] |= logits_by_item(
                    saved, places[name], items, classes, are_shares, details, notes
                )
            else:
                with_rows(items, places[name], tables[name], notes)
            items = [item for item in items if item.name in places[name]]
        rows = rows_of_items()
        for name in (name for name in files if not scores[name]):
            self.advisers[name] = GivenAdviser(rows[files[name]], *self.shared(name))
        present = len({item.label for item in items})
        share = "all" if present == len(classes) else f"{present:,} of the"
        names = f": {first_few(classes.names)}" if classes.are_own else " of ImageNet"
        notes.add(
            f"Read {counted(len(items), notes.noun)} from the {listing.container} "
            f'"{listing.folder.absolute().name}", in {share} {len(classes):,} classes{names}.'
        )
        self._check_columns([*rows.values()])
        details.read([*rows.values()], listing, items)
        # An adviser's file that merely lends its labels keeps its explanations to itself.
        job = self.job
        for_all = paths if len(job.advisers) == 1 else (job.labels, job.texts, job.table)
        for path, table in rows.items():
            owners = [self._explained[n] for n in files if files[n] == path and path not in for_all]
            for explanations in owners or [self.explanations]:
                explanations.read(table, self.settings.explanations, classes, notes)
        return items

    def _open(self, path: Path) -> Table:
        prose = *self.settings.fields, *self.settings.explanations
        return Table(path, self.job.columns, self.role, self.job.frames.get(path), prose=prose)

    def _tables_about(self, listing: Listing, files: Mapping[str, Path]) -> list[Path]:
        """Return the items' own tables, and then the advisers'."""
        paths = listing.source, self.job.texts, self.job.table, *files.values()
        return list(filter(None, map(_as_table, paths)))

    def _read_scores(self, adviser: str, path: Path) -> Scores | None:
        if (option := self.job.advisers[adviser].option) == "advice":
            if not _as_table(path):
                raise PipelineError(f"{path} is no table. Save the advice as CSV.")
            return None
        if not _as_table(path):
            return read_arrays(path, self.role)
        s = self.settings
        taken = (
            *s.factors,
            *s.record,
            *s.fields,
            *s.explanations,
            *filter(None, [s.options, s.split]),
        )
        return read_scores(self.open_table(path), taken, option == "probabilities")

    def _check_columns(self, tables: Sequence[ItemRows]) -> None:
        for heading in self.settings.explanations:
            find_column(tables, heading, "explanations")
        for role in ("note", "split"):
            name = self.job.columns.get(role)
            if name and all(rows.table.column(name) is None for rows in tables):
                problem = '{option} names "{name}", but no file has that column.'
                raise PipelineError(phrase(problem, option=named(f"--columns {role}="), name=name))

    def _classes(self, listing: Listing, files: Mapping[str, Path]) -> tuple[Classes, list[str]]:
        """Return the classes, and the first scores' headings if those gave numbers a class."""
        job, notes = self.job, self.notes
        scores = next(filter(None, map(self._scores, files, files.values())), None)
        # Of a photo's folders, the label is one that a heading has, and if possible no number.
        headings = " ".join(map(canonical, scores.headings if scores else ()))
        written = dict.fromkeys(entry.labels for entry in listing.entries if entry.labels)
        labels = [
            min(some, key=lambda t: (canonical(t) not in headings, t.isdecimal()))
            for some in written
        ]
        offered = self._offered(listing, files)
        if isinstance(job.classes, Path):
            names: Sequence[str] | None = read_class_names(job.classes, notes, chain(*written))
        elif not (job.classes or scores or job.advisers_from("model")):
            return classes_of_labels([*labels, *offered], job.tree), []
        else:
            names = (
                job.classes or (scores and find_class_names(scores, [*labels, *offered])) or None
            )
        classes = named_classes(names, job.tree, labels)
        if not (note_numbers(labels, classes, notes) and scores and not job.classes):
            return classes, []
        return classes, [
            scores.headings[c] for c in class_columns(scores, classes) if c is not None
        ]

    def _offered(self, listing: Listing, files: Mapping[str, Path]) -> Iterator[str]:
        """Yield the labels among the items' options, of which some may be no item's true one."""
        paths = self._tables_about(listing, files)
        for table in map(self.open_table, paths if self.settings.options else ()):
            for cell in dict.fromkeys(table.texts(table.column(str(self.settings.options)))):
                yield from listed(cell)


def _as_table(path: Path | None) -> Path | None:
    """Return a file of labels or scores, unless it holds arrays or is one of ImageNet's own."""
    is_other = path and (path.suffix.lower() in ARRAY_SUFFIXES or imagenet.is_source(path))
    return None if is_other else path
