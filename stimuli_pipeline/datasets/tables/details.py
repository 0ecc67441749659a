"""Read the columns that `[stimuli]` names, from whichever of a run's tables has each."""

import json
import re
from collections import defaultdict
from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from spreadsheets import number
from stimuli_pipeline.bundle import Block, FieldsBlock, StoredSettings, TextBlock
from stimuli_pipeline.datasets.classes import Classes, canonical, commonest_spellings
from stimuli_pipeline.datasets.items import Item, Key
from stimuli_pipeline.datasets.listing import MAX_CELL, Listing, Reader
from stimuli_pipeline.errors import PipelineError, counted, first_few
from user_errors import phrase

MAX_LEVELS, MAX_LEVEL_LENGTH, MAX_FIELD_LENGTH = 50, 100, 1000
MISSING = "missing"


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
        text, rows = self.listing.texts.get(item.name), self.fields.get(item.key)
        blocks: list[Block] = [TextBlock(text=text)] if text else []
        return [*blocks, FieldsBlock(rows=rows)] if rows else blocks

    def as_text(self, key: Key) -> str:
        """Return an item's fields and options as one text, which is empty if it has neither."""
        rows, options = self.fields.get(key), self.options.get(key)
        return json.dumps([rows, sorted(options or ())]) if rows or options else ""

    def within_options(
        self, items: Sequence[Item], logits: NDArray[np.float32], fill: float = -np.inf
    ) -> NDArray[np.float32]:
        """Return the logits of each item's options, with `fill` for its other classes."""
        if not self.options:
            return logits
        allowed = np.zeros(logits.shape, dtype=bool)
        for row, item in zip(allowed, items, strict=True):
            row[self.options.get(item.key, slice(None))] = True
        return np.where(allowed, logits, np.float32(fill))

    def read(self, listing: Listing, classes: Classes) -> None:
        """Add the places, options, levels, fields and parts of the split of a listing's items."""
        settings, items = self.settings, listing.items

        def column(setting: str, heading: str, limit: int, read: Reader = lambda _, c: c) -> Any:
            values: dict[Key, Any] = {}
            for table, place in listing.tables_with(heading, f"stimuli.{setting}").items():
                if setting == "fields" and place == table.find("label"):
                    problem = '{stimuli.fields} has "{name}", which would show the answer.'
                    raise PipelineError(phrase(problem, name=heading), "Take it out.")
                if len(values) < len(items):
                    values = listing.cells(table, place, read, limit) | values
            return {item.key: values.get(item.key, "") for item in items.values()}

        def options(item: Item, cell: str) -> list[int]:
            labels = classes.listed_in(cell)
            if cell and (item.label not in labels or len(labels) < 2):
                raise ValueError(f'must hold its label, "{classes.names[item.label]}", and another')
            return labels

        names = filter(items.__contains__, listing.entries)
        self.rows |= {items[name].key: row for row, name in enumerate(names, len(self.rows))}
        if settings.options:
            listed = column("options", settings.options, MAX_CELL, options)
            self.options |= {key: labels for key, labels in listed.items() if labels}
        for heading in (*settings.factors, *settings.record):
            setting = "record" if heading in settings.record else "factors"
            self.cells[heading] |= column(setting, heading, MAX_LEVEL_LENGTH)
        for heading in settings.fields:
            for key, cell in column("fields", heading, MAX_FIELD_LENGTH).items():
                self.fields[key].append((heading, cell))
        # The second folder is held out, all of it.
        if settings.split and listing is self.listing:
            self.calibrates = column("split", settings.split, MAX_LEVEL_LENGTH, _calibrates)

    def settle_levels(self) -> None:
        """Turn the cells that were read into levels, each in its commonest spelling."""
        for factor, cells in self.cells.items():
            spellings = commonest_spellings(cell or MISSING for cell in cells.values())
            levels = self.levels[factor] = sorted(spellings.values(), key=_level_order)
            found = f'The factor "{factor}" has {counted(len(levels), "level")}'
            if len(levels) > MAX_LEVELS:
                remedy = phrase("Put them in a few ranges, or take it out of {stimuli.factors}.")
                raise PipelineError(f"{found}, and the limit is {MAX_LEVELS}.", remedy)
            empty = [*cells.values()].count("")
            became = f'{counted(empty, "empty cell")} became "{MISSING}".' if empty else ""
            self.listing.notes.add(f"{found}: {first_few(levels, 10)}. {became}".strip())
            cells |= {key: spellings[canonical(cell or MISSING)] for key, cell in cells.items()}


def _calibrates(item: Item, cell: str) -> bool:
    if cell.lower() not in ("calibration", "test"):
        raise ValueError(f'is "{cell}", and must be "calibration" or "test"')
    return cell.lower() == "calibration"


def _level_order(level: str) -> tuple[float, str]:
    """Order levels by the number that they start with, as in 5-9 and 10-14, and then by name."""
    start = re.match(r"-?\d+([.,]\d+)?", level)
    return number(start[0]) if start else float("inf"), level.casefold()
