"""An export's files, declared once for both the CSV and the codebook."""

import csv
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from datetime import datetime
from pathlib import Path
from typing import Generic, TypeVar

from django.db.models import QuerySet

from labeling_study.studies.models import Participant
from spreadsheets import no_formula

Row = TypeVar("Row")


@dataclass(frozen=True)
class Column(Generic[Row]):
    name: str
    description: str
    value: Callable[[Row], object]


@dataclass(frozen=True)
class Table(Generic[Row]):
    """A CSV file. `rows` is given the participants, and must not hold all its rows in memory."""

    file: str
    columns: Sequence[Column[Row]]
    rows: Callable[[QuerySet[Participant]], Iterable[Row]]

    def write(self, folder: Path, participants: QuerySet[Participant]) -> int:
        count = 0
        with (folder / self.file).open("w", encoding="utf-8", newline="") as file:
            writer = csv.writer(file)
            writer.writerow(no_formula(column.name) for column in self.columns)
            for row in self.rows(participants):
                writer.writerow(_cell(column.value(row)) for column in self.columns)
                count += 1
        return count


def _cell(value: object) -> object:
    if isinstance(value, bool):
        return int(value)
    if isinstance(value, datetime):
        return value.isoformat(timespec="milliseconds")
    return no_formula(value) if isinstance(value, str) else value
