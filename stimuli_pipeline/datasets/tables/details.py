"""Read the columns that `[stimuli]` names, from whichever of a run's tables has each."""

import json
import re
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence

import numpy as np
from numpy.typing import NDArray

from spreadsheets import number
from stimuli_pipeline.bundle import Block, FieldsBlock, StoredSettings
from stimuli_pipeline.datasets.classes import Classes, canonical, commonest_spellings
from stimuli_pipeline.datasets.items import Item, Key, Listing
from stimuli_pipeline.datasets.tables.columns import ItemRows, find_column, labels_in
from stimuli_pipeline.errors import PipelineError, counted, first_few
from stimuli_pipeline.notes import Notes
from user_errors import phrase

MAX_LEVELS, MAX_LEVEL_LENGTH, MAX_FIELD_LENGTH = 50, 100, 1000
MISSING = "missing"
PARTS = ("calibration", "test")


class Details:
    """What the tables say of each item, by its key.

    `cells` has its level of each factor and recorded column, and `levels` has all those in order.
    `calibrates` is the researcher's own split, and `rows` has each item's place in its file.
    """

    def __init__(self, listing: Listing, settings: StoredSettings) -> None:
        self.listing, self.settings = listing, settings
        self.rows: dict[Key, int] = {}
        self.options: dict[Key, list[int]] = {}
        self.calibrates: dict[Key, bool] = {}
        self.fields: dict[Key, list[tuple[str, str]]] = defaultdict(list)
        self.cells: dict[str, dict[Key, str]] = defaultdict(dict)
        self.levels: dict[str, list[str]] = {}

    def levels_in(self, columns: Sequence[str], item: Item) -> dict[str, str]:
        return {column: self.cells[column][item.key] for column in columns}

    def levels_of(self, factor: str, items: Sequence[Item]) -> list[str] | None:
        """Return the items' levels, or None if this is no factor, as "all" and "class" are not."""
        return [self.cells[factor][item.key] for item in items] if factor in self.cells else None

    def blocks_of(self, item: Item) -> list[Block]:
        """Return what an item shows, but for its picture."""
        rows = self.fields.get(item.key)
        return self.listing.blocks(item.name) + ([FieldsBlock(rows=rows)] if rows else [])

    def beside(self, item: Item) -> str:
        """Return an item's fields and options as one text, which is empty if it has neither."""
        shown = self.fields.get(item.key), sorted(self.options.get(item.key, ()))
        return json.dumps(shown) if any(shown) else ""

    def within_options(
        self, items: Sequence[Item], logits: NDArray[np.float32]
    ) -> NDArray[np.float32]:
        """Return logits whose softmax adds up to 1 over each item's options."""
        if not self.options:
            return logits
        return np.where(self.are_options(items, logits.shape[1]), logits, np.float32(-np.inf))

    def are_options(self, items: Sequence[Item], classes: int) -> NDArray[np.bool_]:
        allowed = np.zeros((len(items), classes), dtype=bool)
        for row, item in zip(allowed, items, strict=True):
            row[self.options.get(item.key, slice(None))] = True
        return allowed

    def read_options(
        self, tables: Sequence[ItemRows], items: Sequence[Item], classes: Classes
    ) -> None:
        """Add these items' options. An item with an empty cell has all the classes."""
        if self.settings.options:
            truths = {item.key: item.label for item in items}
            for key, cell, where in _cells(tables, self.settings.options, "options"):
                if cell:
                    options = self.options[key] = labels_in(cell, classes, where)
                    if truths[key] not in options or len(options) < 2:
                        truth = classes.names[truths[key]]
                        raise PipelineError(f'{where} must hold its label, "{truth}", and another.')

    def read(self, tables: Sequence[ItemRows], listing: Listing, items: Sequence[Item]) -> None:
        """Add these items' places, levels, fields and parts of the split."""
        keys = {item.name: item.key for item in items}
        settings, first = self.settings, max(self.rows.values(), default=-1) + 1
        names = enumerate(listing.names_in_order(), first)
        self.rows |= {keys[name]: row for row, name in names if name in keys}
        empty = dict.fromkeys(keys.values(), "")
        for column in (*settings.factors, *settings.record):
            setting = "record" if column in settings.record else "factors"
            cells = _cells(tables, column, setting, MAX_LEVEL_LENGTH)
            self.cells[column] |= empty | {key: cell for key, cell, _ in cells}
        for field in settings.fields:
            rows, place = find_column(tables, field, "fields")
            if place == rows.table.find("label"):
                problem = '{stimuli.fields} has "{name}", which would show the answer. Take it out.'
                raise PipelineError(phrase(problem, name=field))
            values = {keys[name]: cell for name, cell, _ in rows.cells(place, MAX_FIELD_LENGTH)}
            for key, value in (empty | values).items():
                self.fields[key].append((field, value))
        # The second folder is held out, all of it.
        if settings.split and not self.calibrates:
            for key, cell, where in _cells(tables, settings.split, "split"):
                if (part := cell.lower()) not in PARTS:
                    raise PipelineError(
                        f'{where} is "{cell[:60]}", and must be "calibration" or "test".',
                        phrase(
                            "To leave out training rows, add {--columns split=}{name}",
                            name=settings.split,
                        ),
                    )
                self.calibrates[key] = part == PARTS[0]

    def settle(self, notes: Notes) -> None:
        """Turn the cells that were read into levels."""
        for factor, cells in self.cells.items():
            self.levels[factor], self.cells[factor] = _levels(factor, cells, notes)


def _cells(
    tables: Sequence[ItemRows], heading: str, setting: str, limit: int = 100_000
) -> Iterator[tuple[Key, str, str]]:
    rows, place = find_column(tables, heading, setting)
    return ((rows.keys[name], cell, where) for name, cell, where in rows.cells(place, limit))


def _levels(
    factor: str, cells: Mapping[Key, str], notes: Notes
) -> tuple[list[str], dict[Key, str]]:
    """Return the levels, and each item's. "Arm" and "arm" take their commonest spelling."""
    spellings = commonest_spellings(cell or MISSING for cell in cells.values())
    if len(spellings) > MAX_LEVELS:
        raise PipelineError(
            f'The factor "{factor}" has {len(spellings):,} levels, and the limit is {MAX_LEVELS}: '
            f"{first_few(spellings.values())}.",
            "Put its values in a few ranges or kinds in another column.",
            phrase("Or take it out of {stimuli.factors}."),
        )
    levels = sorted(spellings.values(), key=_level_order)
    empty = sum(not cell for cell in cells.values())
    notes.add(
        f'The factor "{factor}" has {counted(len(levels), "level")}: {first_few(levels, 10)}.'
        + f' {counted(empty, "empty cell")} became "{MISSING}".' * bool(empty)
    )
    return levels, {key: spellings[canonical(cell or MISSING)] for key, cell in cells.items()}


def _level_order(level: str) -> tuple[float, str]:
    """Order levels by the number that they start with, as in 5-9 and 10-14, and then by name."""
    start = re.match(r"-?\d+([.,]\d+)?", level)
    return number(start[0]) if start else float("inf"), level.casefold()
