"""Read a run's texts or rows, with their classes, their advisers and their further columns."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from contextlib import AbstractContextManager
from functools import cache
from itertools import chain, repeat
from pathlib import Path
from typing import Any

from stimuli_pipeline.bundle import BLOCKS, BundleWriter, Candidate
from stimuli_pipeline.bundle.blocks import listed
from stimuli_pipeline.datasets.calibration_split.duplicates import DuplicateGroups
from stimuli_pipeline.datasets.classes import Classes, canonical, commonest_spellings, named_classes
from stimuli_pipeline.datasets.items import Item, Key
from stimuli_pipeline.datasets.listing import Listing
from stimuli_pipeline.datasets.tables.classes_file import read_class_names
from stimuli_pipeline.datasets.tables.details import Details
from stimuli_pipeline.datasets.tables.explanations import Explanations
from stimuli_pipeline.datasets.tables.table import Table
from stimuli_pipeline.datasets.tables.texts_file import read_texts
from stimuli_pipeline.errors import PipelineError, counted, first_few
from stimuli_pipeline.job import Job
from stimuli_pipeline.notes import Notes
from stimuli_pipeline.processes import ProcessGroup
from stimuli_pipeline.sampling.advice_source import AdviceSource
from stimuli_pipeline.sampling.advisers import ScoredAdviser
from stimuli_pipeline.sampling.given_advice import GivenAdviser
from stimuli_pipeline.scoring.accuracy import check_copies, note_numbers
from stimuli_pipeline.scoring.saved.columns import class_columns, find_class_names, logits_by_item
from stimuli_pipeline.scoring.saved.reading import ARRAY_SUFFIXES, Scores, read_arrays, read_scores
from stimuli_pipeline.scoring.scorer import Logits, Png
from stimuli_pipeline.settings import StimuliSettings
from user_errors import phrase


class Inputs:
    """A run's inputs, with the checks that take no time first. Photos have a subclass.

    The main adviser is first in `advisers`. `explanations` are those of the items' own files, and
    `given` are the authors' stimuli.
    """

    items: Sequence[Item]
    second: Sequence[Item] = ()
    representatives: Sequence[Any] = ()
    given: Mapping[Any, Any] = {}

    def __init__(
        self, job: Job, settings: StimuliSettings, processes: ProcessGroup, notes: Notes
    ) -> None:
        self.job, self.settings, self.processes, self.notes = job, settings, processes, notes
        notes.noun = "photo" if job.images else "text" if job.texts else "record"
        self.open_table, self._scores = cache(self._open), cache(self._read_scores)
        self.explanations, self.advisers = Explanations(), dict[str, AdviceSource]()
        self._logits: dict[str, dict[Key, Logits]] = defaultdict(dict)
        self._explained: dict[str, Explanations] = defaultdict(Explanations)
        shown = "picture" if job.images else "text" if job.texts else ""
        for name, kind in settings.explanations.items():
            if (needed := BLOCKS[kind].lies_on) not in ("", shown):
                problem = 'In {stimuli.explanations}, "{name}" is drawn on a {needed}. Take it out.'
                raise PipelineError(phrase(problem, name=name, needed=needed))
            if needed and job.decode_html:
                raise PipelineError(phrase("{--decode-html} would move the highlights. Omit it."))
        files = {name: s.value for name, s in job.advisers.items() if s.option != "model"}
        candidates = filter(None, [job.texts, job.table, *files.values()])
        listing = self.listing(next(filter(self._has_labels, candidates), None))
        if not listing.labels_file and job.columns.keys() & {"label", "group"}:
            problem = "--columns names the columns of a labels file. Give it with --labels."
            raise PipelineError(phrase(problem, "Choose the labels under {--columns label=}."))
        self.details = Details(listing, settings)
        self.classes, headings = self._classes(listing, files)
        if (settings.match_top_k or 0) >= len(self.classes):
            problem = f"Top-{settings.match_top_k} of {len(self.classes)} classes is always right."
            raise PipelineError(problem, phrase("Lower {stimuli.match_top_k}."))
        self.check(self.labelled(listing, files))
        for name, logits in self._logits.items():
            with self.about(name):
                check_copies(self.items, logits, notes)
                check_copies(self.second, logits, notes)
            adviser = ScoredAdviser(logits, *self.shared(name))
            self.advisers[name], adviser.numbered_headings, headings = adviser, headings, []
        self.advisers = {name: self.advisers[name] for name in job.advisers}

    def listing(self, labels: Path | None) -> Listing:
        """List the items. `labels` is a table of the items or of an adviser that labels them."""
        job, table = self.job, self.open_table(self.job.texts or self.job.table)
        listing = Listing(table.path, filter(None, table.names), self.notes)
        listing.texts = read_texts(table, job.decode_html, self.notes) if job.texts else {}
        if not (in_order := listing.entries):
            raise PipelineError(f"{table.path} has no {self.notes.noun}s. Put one in each row.")
        listing.add_labels(self.open_table(job.labels or labels or table.path))
        listing.join(table)
        listing.entries = {n: listing.entries[n] for n in in_order if n in listing.entries}
        return listing

    def check(self, items: Sequence[Any]) -> None:
        """Set `items` and `duplicates`, and load any models, with the checks that take time."""
        texts, details = self.details.listing.texts, self.details
        for item in items:
            item.set_checksum(texts.get(item.name, item.name), details.as_text(item.key))
        self.items, self.duplicates = items, DuplicateGroups(items, photos=())
        details.settle_levels()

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

    def labelled(self, listing: Listing, files: Mapping[str, Path]) -> list[Any]:
        """Return a listing's items with their classes, and read the advisers' `files` on them."""
        job, classes, details = self.job, self.classes, self.details
        tables = {name: self._table_of(name, path) for name, path in files.items()}
        listing.label_items(classes, tables.values())
        details.read(listing, classes)
        for name, path in files.items():
            if saved := self._scores(name, path):
                are_shares = job.advisers[name].option == "probabilities"
                self._logits[name] |= logits_by_item(saved, listing, classes, details, are_shares)
            else:
                self.advisers[name] = GivenAdviser(listing, tables[name], *self.shared(name))
        present = len({item.label for item in listing.items.values()})
        share = "all" if present == len(classes) else f"{present:,} of the"
        names = f": {first_few(classes.names)}" if classes.are_own else " of ImageNet"
        self.notes.add(
            f"Read {counted(len(listing.items), self.notes.noun)} from the "
            f'{"folder" if job.images else "file"} "{listing.path.absolute().name}", in {share} '
            f"{len(classes):,} classes{names}."
        )
        for heading in (kinds := self.settings.explanations):
            listing.tables_with(heading, "stimuli.explanations")
        for role in filter(job.columns.get, ("note", "split")):
            listing.tables_with(job.columns[role], f"--columns {role}=")
        for table in listing.rows:
            # An adviser's file that merely lends its labels keeps its explanations to itself.
            for_all = len(job.advisers) == 1 or table.path in (job.labels, job.texts, job.table)
            owners = [self._explained[n] for n in tables if tables[n] is table and not for_all]
            for explanations in owners or [self.explanations]:
                explanations.read(listing, table, kinds, classes)
        return [*listing.items.values()]

    def _open(self, path: Path) -> Table:
        job, prose = self.job, (*self.settings.fields, *self.settings.explanations)
        role = "file" if job.images else "id"
        return Table(path, job.columns, role, job.frames.get(path), prose=prose)

    def _has_labels(self, path: Path) -> bool:
        table = None if path.suffix.lower() in ARRAY_SUFFIXES else self.open_table(path)
        heading = self.job.columns.get("label")
        return (table and (table.column(heading) if heading else table.find("label"))) is not None

    def _table_of(self, adviser: str, path: Path) -> Table:
        return scores.table if (scores := self._scores(adviser, path)) else self.open_table(path)

    def _read_scores(self, adviser: str, path: Path) -> Scores | None:
        if (option := self.job.advisers[adviser].option) == "advice":
            return None
        if path.suffix.lower() in ARRAY_SUFFIXES:
            return read_arrays(path, "file" if self.job.images else "id")
        s = self.settings
        taken = *s.factors, *s.record, *s.fields, *s.explanations, s.options, s.split
        return read_scores(self.open_table(path), [*filter(None, taken)], option == "probabilities")

    def _classes(self, listing: Listing, files: Mapping[str, Path]) -> tuple[Classes, list[str]]:
        """Return the classes, and the first scores' headings if those gave numbers a class."""
        job, options = self.job, self.settings.options
        scores = next(filter(None, map(self._scores, files, files.values())), None)
        # Of a photo's folders, the label is one that a heading has, and if possible no number.
        heads = " ".join(map(canonical, scores.headings if scores else ()))
        written = dict.fromkeys(labels for labels, _ in listing.entries.values() if labels)
        labels = [min(w, key=lambda t: (canonical(t) not in heads, t.isdecimal())) for w in written]
        # An option may be a class that is no item's label.
        tables = [*listing.rows, *map(self._table_of, files, files.values())]
        cells = (cell for t in tables if options for cell in t.texts(t.column(options)))
        known = [*labels, *chain(*map(listed, dict.fromkeys(cells)))]
        names: Any = job.classes
        if isinstance(names, Path):
            names = read_class_names(names, self.notes, chain(*written))
        elif not (names or scores or job.advisers_from("model")):
            spellings = commonest_spellings(filter(None, known))
            order = sorted(spellings, key=lambda name: name.zfill(20) if name.isdecimal() else name)
            return Classes([spellings[name] for name in order], job.tree, first=None), []
        elif not names:
            names = scores and find_class_names(scores, known)
        classes = named_classes(names, job.tree, labels)
        if not (note_numbers(labels, classes, self.notes) and scores and not job.classes):
            return classes, []
        columns = class_columns(scores, classes)
        return classes, [scores.headings[column] for column in columns if column is not None]
