"""A dataset's items by name, joined to the rows of the tables that describe them."""

from collections import defaultdict
from collections.abc import Callable, Collection, Iterable, Sequence
from functools import cache, partial
from pathlib import Path
from typing import Any

from stimuli_pipeline.datasets.classes import SYNSET, Classes, canonical
from stimuli_pipeline.datasets.items import Key, Text
from stimuli_pipeline.datasets.tables.table import NO_VALUE, Table
from stimuli_pipeline.errors import PipelineError, bullets, first_few
from stimuli_pipeline.notes import MISSING_PHOTOS, MISSING_SCORES, UNKNOWN_LABELS, Notes
from user_errors import named, phrase

MAX_CELL = 100_000
# Turns an item's cell into a value, or raises a `ValueError` that says what is wrong with it.
Reader = Callable[[Any, str], Any]
# The words that may be an item's label, and its group.
Entry = tuple[tuple[str, ...], str]


class Listing:
    """The items in a file at `path`, which show their `texts` if they have any.

    `entries` become `items` once the classes are known. `rows` has the item that each row of each
    table names, and `problems` says what is wrong with an item, by the kind of problem.
    """

    def __init__(self, path: Path, names: Iterable[str], notes: Notes) -> None:
        self.path, self.notes, self._lines = path, notes, dict[str, int]()
        self.entries: dict[str, Entry] = dict.fromkeys(names, ((), ""))
        self.labels_file: Path | None = None
        self.texts: dict[str, str] = {}
        self.items: dict[str, Any] = {}
        self.rows: dict[Table, dict[int, str]] = {}
        self.problems: dict[str, dict[str, str]] = defaultdict(dict)

    def match(self, written: Sequence[str], inside: str) -> Iterable[list[str]]:
        """For each name in a table, list the items that it could mean."""
        alike = defaultdict(list)
        for name in () if self.entries.keys() >= {*written} else self.entries:
            alike[canonical(name)].append(name)
        return ([name] if name in self.entries else alike[canonical(name)] for name in written)

    def item(self, label: int, name: str, group: str) -> Any:
        return Text(label, name, group)

    def short_name(self, name: str) -> str:
        return name

    def join(self, table: Table, inside: str = "") -> dict[int, str]:
        """Return the item `inside` that each row names, and drop those marked for training."""
        if table in self.rows:
            return self.rows[table]
        rows, training, noun = self.rows.setdefault(table, {}), set[str](), self.notes.noun
        for row, found in enumerate(self.match(table.names, inside)):
            if row in table.training_rows:
                training.update(found)
            elif len(found) > 1:
                problem = f'has "{table.names[row]}", which could be {found[0]} or {found[1]}.'
                raise table.error(table.lines[row], f"{problem} Write the whole name.")
            elif found:
                rows[row] = found[0]
        dropped = [n for n in sorted(training - {*rows.values()}) if self.entries.pop(n, None)]
        self.notes.left_out(dropped, noun, f"that {table.path.name} marks as training {noun}s")
        return rows

    def unmatched(self, table: Table) -> dict[int, str]:
        """Return the names in the rows that name no item, other than training rows."""
        others = {*range(len(table.names))} - self.rows[table].keys() - table.training_rows
        return {row: table.names[row] for row in sorted(others)}

    def add_labels(self, table: Table, inside: str = "") -> None:
        """Label the items in the subfolder `inside` from a table, and drop the unlisted ones."""
        noun, file, group = self.notes.noun, table.path.name, table.optional("group")
        self.labels_file, (labels, source) = table.path, table.labels()
        self.notes.add(f"Labels come from the {source} in {file}.")
        if group is not None:
            heading = table.headings[group]
            self.notes.add(f'{noun.title()}s with one "{heading}" stay on one side of the split.')
        # Rows that are alike share one entry, which saves time in a long table.
        entry = cache(lambda text, g: ((text,), "" if g.lower() in NO_VALUE else canonical(g)))
        entries, listed = [*map(entry, labels, table.cells(group))], dict[str, Entry]()
        for row, name in self.join(table, inside).items():
            self._lines.setdefault(name, table.lines[row])
            if listed.setdefault(name, entries[row]) != entries[row]:
                problem = f'"{name}" has another label or group on an earlier line'
                self.problems[""][f"{row}"] = f"line {table.lines[row]}: {problem}"
        for row, name in self.unmatched(table).items():
            if name or labels[row]:
                problem = f'line {table.lines[row]}: "{name}" is not in {self.path / inside}'
                self.problems[MISSING_PHOTOS][inside + name] = problem
        unlisted = [name for name in self.entries if name.startswith(inside) and name not in listed]
        self.notes.left_out(unlisted, noun, f"with no row in {file}")
        self.entries = {n: e for n, e in self.entries.items() if not n.startswith(inside)} | listed

    def label_items(self, classes: Classes, advisers: Collection[Table] = ()) -> list[Any]:
        """Return the items that all the advisers' tables have, with their classes, by name."""
        for table in advisers:
            self.join(table)
        label_among = cache(partial(_label_among, classes))
        for name in sorted(self.entries):
            labels, group = self.entries[name]
            text, choices = label_among(labels)
            if len(choices) == 1:
                self.items[name] = self.item(choices[0], name, group)
                continue
            place = f"line {self._lines[name]}" if name in self._lines else f"{Path(name).parent}/"
            names = " or ".join(f'"{classes.names[label]}"' for label in choices)
            problem = f"could be {names}" if names else "is not one of the model's classes"
            problem = f'"{text}" {problem}' if text else f'"{name}" has no label, or more than one'
            self.problems["" if choices else UNKNOWN_LABELS][name] = f"{place}: {problem}"
        remedy = f"Correct these rows of {self.labels_file}."
        if not self.labels_file:
            problem = (
                "Some photos have no known label. Put each in a folder named by its label, or "
            )
            remedy = phrase(
                problem + "give --labels a table.", problem + "upload a table of labels."
            )
        self.notes.leave_out_or_stop(self.problems, remedy, *classes.forms)
        if not self.items:
            causes = classes.forms if self.entries else ["Each is for training, or is missing."]
            raise PipelineError(f"No {self.notes.noun} of {self.path} is left.", *causes)
        for table in advisers:
            self._keep_advised(table)
        return [*self.items.values()]

    def _keep_advised(self, table: Table) -> None:
        """Keep the items that an adviser's table has a row for. Stop if others are needed."""
        noun, advised = self.notes.noun, {*self.rows[table].values()}
        if advised.isdisjoint(self.items):
            remedy = phrase("Or name the column with {it}.", it=named(f"--columns {table.role}="))
            problem = f"has no row that names a {noun} of {self.path}. Name each as shown below."
            raise table.refusal(problem, {table.role: [*self.items][:3]}, remedy)
        others = self.unmatched(table).values()
        self.notes.left_out(others, "row", f"of {table.path.name} with no {noun} in use")
        self.notes.leave_out_or_stop(
            {MISSING_SCORES: {name: name for name in self.items if name not in advised}},
            f"{table.path} has no row for some {noun}s. Name each as its labels do.",
        )
        self.items = {name: item for name, item in self.items.items() if name in advised}

    def cells(
        self, table: Table, place: int, read: Reader, limit: int = MAX_CELL
    ) -> dict[Key, Any]:
        """Read each item's cell in a column, or name all the faulty cells at once."""
        cells, values, faults = table.cells(place), dict[Key, Any](), []
        for row, name in self.rows[table].items():
            try:
                if (item := self.items.get(name)) and len(cells[row]) > limit:
                    raise ValueError(f"is over the limit of {limit:,} characters")
                if item and values.setdefault(item.key, value := read(item, cells[row])) != value:
                    raise ValueError("is another on an earlier line")
            except ValueError as error:
                cell = f'the "{table.headings[place]}" of "{name}"'
                faults.append(f"line {table.lines[row]}: {cell} {error}")
        if faults:
            raise PipelineError(f"Correct these cells of {table.path}.", details=bullets(faults))
        return values

    def tables_with(self, heading: str, setting: str) -> dict[Table, int]:
        """Return the place of the column that a setting names, in each table that has it."""
        if places := {t: place for t in self.rows if (place := t.column(heading)) is not None}:
            return places
        headings = dict.fromkeys(heading for table in self.rows for heading in table.headings)
        problem = '{setting} names "{name}", but no file has that column.'
        found = f"The headings are {first_few(headings, 20) or 'none'}. Add it to the labels file."
        raise PipelineError(phrase(problem, setting=named(setting), name=heading), found)


def _label_among(classes: Classes, words: tuple[str, ...]) -> tuple[str, list[int]]:
    """Return the word that is the label, and its classes. In benign/3/a.png, the 3 is no label."""
    known = sorted(filter(classes.choices, words), key=str.isdecimal)
    label = next(iter([*known, *filter(SYNSET.fullmatch, words), *words]), "")
    return label, classes.choices(label)
