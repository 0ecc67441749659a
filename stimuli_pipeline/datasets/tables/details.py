"""Read each item's factors and its note, from whichever of a run's tables has their columns."""

import re
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from spreadsheets import number
from stimuli_pipeline.datasets.classes import Classes, canonical
from stimuli_pipeline.datasets.items import Item, Key, Listing, Text
from stimuli_pipeline.datasets.photos import Photo
from stimuli_pipeline.datasets.tables.table import Table
from stimuli_pipeline.errors import PipelineError, counted, first_few
from stimuli_pipeline.notes import Notes
from user_errors import phrase

MAX_LEVELS = 50
MAX_CHARACTERS = {"level": 100, "note": 5000}
MISSING = "missing"


@dataclass
class Details:
    """The items' notes, and for each factor each item's level and all `levels` in order."""

    listing: Listing
    notes: dict[Key, str] = field(default_factory=dict)
    cells: dict[str, dict[Key, str]] = field(default_factory=dict)
    levels: dict[str, list[str]] = field(default_factory=dict)

    def factors_of(self, item: Item) -> dict[str, str]:
        return {factor: cells[item.key] for factor, cells in self.cells.items()}

    def levels_of(self, factor: str, items: Sequence[Item]) -> list[str] | None:
        """Return the items' levels, or None if this is no factor, as "all" and "class" are not."""
        return [self.cells[factor][item.key] for item in items] if factor in self.cells else None

    def read(
        self,
        tables: Sequence[Table],
        listing: Listing,
        items: Sequence[Photo | Text],
        factors: Sequence[str],
        classes: Classes,
        notes: Notes,
    ) -> None:
        """Add these items' details. Each column comes from the first table that has it."""
        keys = {item.name: item.key for item in items}
        for factor in factors:
            if not (table := next((t for t in tables if t.column(factor) is not None), None)):
                headings = dict.fromkeys(heading for table in tables for heading in table.headings)
                raise PipelineError(
                    phrase(
                        '{stimuli.factors} names "{name}", but no file has that column.',
                        name=factor,
                    ),
                    f"The headings are {first_few(headings, 20) or 'none'}. Add it to the labels "
                    f"file.",
                )
            cells = _cells(table, table.column(factor), listing, keys, "level")
            self.cells.setdefault(factor, {}).update(dict.fromkeys(keys.values(), "") | cells)
        for table in tables:
            place = table.find("note")
            if place is not None and not classes.choices(heading := table.headings[place]):
                self.notes |= (written := _cells(table, place, listing, keys, "note"))
                count = counted(sum(map(bool, written.values())), notes.noun)
                notes.add(
                    f'The column "{heading}" in {table.path.name} has a note for {count}.',
                    phrase(
                        "A condition with note = true shows it.", page="A condition can show it."
                    ),
                )
                break

    def settle(self, notes: Notes) -> None:
        """Turn the cells that were read into levels."""
        for factor, cells in self.cells.items():
            self.levels[factor], self.cells[factor] = _levels(factor, cells, notes)


def _cells(
    table: Table, place: Any, listing: Listing, keys: Mapping[str, Key], kind: str
) -> dict[Key, str]:
    cells: dict[Key, str] = {}
    rows = zip(table.lines, table.cells(place), listing.match(table.names), strict=True)
    for line, cell, found in rows:
        if len(found) != 1 or found[0] not in keys:
            continue
        where = f'{table.path}, line {line}: the "{table.headings[place]}" of "{found[0]}"'
        if len(cell) > MAX_CHARACTERS[kind]:
            raise PipelineError(
                f"{where} is over the limit of {MAX_CHARACTERS[kind]:,} characters for a {kind}."
            )
        if canonical(cells.setdefault(keys[found[0]], cell)) != canonical(cell):
            raise PipelineError(f"{where} is another on an earlier line. Delete one of the rows.")
    return cells


def _levels(
    factor: str, cells: Mapping[Key, str], notes: Notes
) -> tuple[list[str], dict[Key, str]]:
    """Return the levels, and each item's. "Arm" and "arm" take their commonest spelling."""
    spellings: dict[str, str] = {}
    for cell, _ in Counter(cell or MISSING for cell in cells.values()).most_common():
        spellings.setdefault(canonical(cell), cell)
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
