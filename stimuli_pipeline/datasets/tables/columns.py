"""Read a table's columns by item, for the items that a run uses."""

from collections.abc import Iterator, Mapping, Sequence
from functools import cached_property

from stimuli_pipeline.bundle.blocks import listed
from stimuli_pipeline.datasets.classes import Classes, canonical
from stimuli_pipeline.datasets.items import Key, Listing
from stimuli_pipeline.datasets.tables.table import Table
from stimuli_pipeline.errors import PipelineError, first_few
from user_errors import named, phrase


class ItemRows:
    """The rows of a table that name an item in use. `keys` has those items' keys by their names."""

    def __init__(self, table: Table, listing: Listing, keys: Mapping[str, Key]) -> None:
        self.table, self.listing, self.keys = table, listing, keys

    @cached_property
    def _rows(self) -> list[tuple[int, str]]:
        matches = enumerate(self.listing.match(self.table.names))
        return [
            (row, found[0]) for row, found in matches if len(found) == 1 and found[0] in self.keys
        ]

    def cells(self, place: int, limit: int = 100_000) -> Iterator[tuple[str, str, str]]:
        """Yield each item's name and its cell in a column, with the start of a message about it."""
        table, seen = self.table, dict[str, str]()
        cells, heading = table.cells(place), table.headings[place]
        for row, name in self._rows:
            where = f'{table.path}, line {table.lines[row]}: the "{heading}" of "{name}"'
            if len(cell := cells[row]) > limit:
                raise PipelineError(f"{where} is over the limit of {limit:,} characters.")
            if name not in seen:
                yield name, seen.setdefault(name, cell), where
            elif canonical(seen[name]) != canonical(cell):
                raise PipelineError(
                    f"{where} is another on an earlier line. Delete one of the rows."
                )


def find_column(tables: Sequence[ItemRows], heading: str, setting: str) -> tuple[ItemRows, int]:
    """Return the first table that has the column which a setting names, and its place there."""
    for rows in tables:
        if (place := rows.table.column(heading)) is not None:
            return rows, place
    headings = dict.fromkeys(heading for rows in tables for heading in rows.table.headings)
    problem = '{setting} names "{name}", but no file has that column.'
    raise PipelineError(
        phrase(problem, setting=named(f"stimuli.{setting}"), name=heading),
        f"The headings are {first_few(headings, 20) or 'none'}. Add it to the labels file.",
    )


def labels_in(cell: str, classes: Classes, where: str) -> list[int]:
    """Return the labels that a cell lists, in its order and each once."""
    labels = []
    for name in [cell] if classes.choices(cell) else listed(cell):
        if len(choices := classes.choices(name)) != 1:
            raise PipelineError(
                f'{where} has "{name[:60]}", which is not one class.', *classes.forms
            )
        labels += choices
    return list(dict.fromkeys(labels))
