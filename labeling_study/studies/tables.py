"""An export's files, declared once for both the CSV and the codebook."""

import csv
import re
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from datetime import datetime
from pathlib import Path
from typing import Generic, TypeVar

from django.db.models import QuerySet

from labeling_study.studies.models import Participant

Row = TypeVar("Row")

# What a spreadsheet would take for a formula, a number, a date, a time or a truth value.
_NOT_PLAIN_TEXT = re.compile(
    r"[\W\d_]|(true|false)\s*$|(jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*[\W\d]*\d\s*$",
    re.IGNORECASE,
)


@dataclass(frozen=True)
class Column(Generic[Row]):
    name: str
    description: str
    value: Callable[[Row], object]


@dataclass(frozen=True)
class Table(Generic[Row]):
    """`rows` is given the participants to export, and must not hold all its rows in memory."""

    file: str
    columns: Sequence[Column[Row]]
    rows: Callable[[QuerySet[Participant]], Iterable[Row]]

    def write(self, folder: Path, participants: QuerySet[Participant]) -> int:
        count = 0
        with (folder / self.file).open("w", encoding="utf-8", newline="") as file:
            writer = csv.writer(file)
            writer.writerow(column.name for column in self.columns)
            for row in self.rows(participants):
                writer.writerow(_cell(column.value(row)) for column in self.columns)
                count += 1
        return count


def typed_text(text: str) -> str:
    """Put an apostrophe before anything that a spreadsheet would turn into something else."""
    return f"'{text}" if _NOT_PLAIN_TEXT.match(text) else text


def _cell(value: object) -> object:
    if isinstance(value, bool):
        return int(value)
    if isinstance(value, datetime):
        return value.isoformat(timespec="milliseconds")
    if isinstance(value, str) and value.lstrip().startswith(("=", "+", "-", "@")):
        return f"'{value}"
    return value
