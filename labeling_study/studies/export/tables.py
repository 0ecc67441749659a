"""An export's files, declared once for both the CSV and the codebook."""

import csv
import pickle
import sqlite3
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import closing
from dataclasses import dataclass, replace
from datetime import datetime
from functools import lru_cache
from itertools import islice
from operator import methodcaller
from pathlib import Path
from typing import Any, Generic, TypeVar

from django.db.models import QuerySet

from labeling_study.studies.models import Participant
from spreadsheets import no_formula

Row = TypeVar("Row")
People = QuerySet[Participant]
PEOPLE_PER_GROUP = 100
# Most cells repeat the row above, which the caches make use of.
_AS_TEXT: dict[type, Callable[[Any], object]] = {
    bool: int,
    str: lru_cache(4096)(no_formula),
    datetime: lru_cache(16)(methodcaller("isoformat", timespec="milliseconds")),
}


@dataclass(frozen=True)
class Column(Generic[Row]):
    name: str
    description: str
    value: Callable[[Row], object]
    meanings: Sequence[tuple[str, str]] = ()
    """Values of this column that the codebook explains, each with its meaning."""
    is_public: bool = False
    """Whether a replication package holds it."""


def public(columns: Iterable[Column[Row]], but: Sequence[str] = ()) -> list[Column[Row]]:
    """Mark columns as public. Leave out free text, what a recruiter knows, and device details."""
    return [replace(column, is_public=column.name not in but) for column in columns]


@dataclass(frozen=True)
class Table(Generic[Row]):
    """A CSV file. `rows` is given the participants, and must not hold all its rows in memory."""

    file: str
    columns: Sequence[Column[Row]]
    rows: Callable[[People], Iterable[Row]]

    def write(self, folder: Path, people: People, time_format: str | None = None) -> int:
        """Write the file, and return its number of rows.

        With a `time_format` the file is anonymous: its rows are sorted by pseudonym, and so do not
        tell who arrived first.
        """
        count, as_text = 0, _AS_TEXT
        names, values = [c.name for c in self.columns], [c.value for c in self.columns]
        rows: Iterable[list[object]] = ([of(row) for of in values] for row in self.rows(people))
        if time_format is not None:
            as_text = _AS_TEXT | {datetime: methodcaller("strftime", time_format)}
            rows = _sorted(rows, names.index("participant")) if "participant" in names else rows
        with (folder / self.file).open("w", encoding="utf-8", newline="") as file:
            writer = csv.writer(file)
            writer.writerow(map(no_formula, names))
            for cells in rows:
                writer.writerow([as_text[type(c)](c) if type(c) in as_text else c for c in cells])
                count += 1
        return count


def _sorted(rows: Iterable[list[object]], place: int) -> Iterator[list[object]]:
    """Sort rows by one cell in a temporary database, as they may not fit in memory."""
    with closing(sqlite3.connect("")) as spool:
        spool.execute("CREATE TABLE rows (cell, cells)")
        pairs = ((row[place], pickle.dumps(row)) for row in rows)
        spool.executemany("INSERT INTO rows VALUES (?, ?)", pairs)
        for (cells,) in spool.execute("SELECT cells FROM rows ORDER BY cell, rowid"):
            yield pickle.loads(cells)


def in_groups(participants: People) -> Iterator[dict[int, Participant]]:
    """Yield participants in groups, by their id, so that a few queries serve many of them."""
    people = participants.iterator()
    while group := list(islice(people, PEOPLE_PER_GROUP)):
        yield {person.pk: person for person in group}
