"""Read a file of texts or a table of rows, with their labels from that file or from another."""

import html
import re
from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from stimuli_pipeline.bundle import Block, TextBlock
from stimuli_pipeline.datasets.classes import canonical
from stimuli_pipeline.datasets.items import Entry, Listing, Text
from stimuli_pipeline.datasets.tables.labels_file import add_labelled
from stimuli_pipeline.datasets.tables.table import Table
from stimuli_pipeline.errors import PipelineError, bullets, counted
from stimuli_pipeline.notes import Notes
from user_errors import phrase

MAX_CHARACTERS = 20_000
_TAG = re.compile(
    r"(?i)</?(?:[a-z]|h\d|br|hr|em|ul|ol|li|div|span|strong|code|pre|img)(?: [^<>=]*=[^<>]*)? ?/?>"
)
_ENTITY = re.compile(r"&#?\w+;")


@dataclass(kw_only=True)
class RowListing(Listing):
    """A table's rows by their ids, which show nothing but their fields."""

    container, naming = "file", "its id in"

    texts: dict[str, str]

    def names_in_order(self) -> Iterable[str]:
        return self.texts

    def match(self, written: Sequence[str]) -> list[list[str]]:
        alike = defaultdict(list)
        for name in () if self.texts.keys() >= {*written} else {e.name: 0 for e in self.entries}:
            alike[canonical(name)].append(name)
        return [[name] if name in self.texts else alike[canonical(name)] for name in written]

    def item(self, name: str, label: int, group: str) -> Text:
        return Text(self.texts[name], label, name, group)


class TextListing(RowListing):
    def blocks(self, name: str) -> list[Block]:
        return [TextBlock(text=self.texts[name])]


def list_rows(table: Table, labels: Table, notes: Notes) -> Listing:
    """List the rows that have a row in use in the labels file, which may be the same table."""
    if not (ids := {name: name for name in table.names if name}):
        raise PipelineError(f"{table.path} has no rows with an id under its header.")
    return _with_labels(RowListing(table.path, labels.path, texts=ids), labels, notes)


def list_texts(table: Table, labels: Table, notes: Notes, decode_html: bool = False) -> Listing:
    """List the texts that have a row in use in the labels file, which may be the same table."""
    texts, faults = dict[str, str](), []
    for line, name, text in zip(
        table.lines, table.names, table.as_written(table.require("text")), strict=True
    ):
        if bool(name) != bool(text):
            faults.append(f"line {line} has no {'text' if name else 'id'}")
        elif len(text) > MAX_CHARACTERS:
            faults.append(f"line {line} is over the limit of {MAX_CHARACTERS:,} characters")
        elif name and texts.setdefault(name, text).strip() != text.strip():
            faults.append(f'line {line}: the id "{name}" has another text on an earlier line')
    if faults:
        raise PipelineError(f"Correct or delete these rows of {table.path}.\n{bullets(faults)}")
    if not texts:
        raise PipelineError(f"{table.path} has no texts. Put one in each row, under the header.")
    if decoded := {
        name: plain for name, text in texts.items() if (plain := _decoded(text)) != text
    }:
        texts |= decoded if decode_html else {}
        found = f"Found {counted(len(decoded), 'text')} with HTML tags or entities, which"
        if decode_html:
            notes.add(f"{found} were decoded.")
        else:
            page = "To decode them, build again with {--decode-html} ticked."
            remedy = phrase("To decode them, add {--decode-html}", page)
            notes.add(f"{found} participants will see as they stand.", remedy)
    listing = TextListing(table.path, labels.path, texts=texts)
    return _with_labels(listing, labels, notes)


def _with_labels(listing: RowListing, labels: Table, notes: Notes) -> Listing:
    listing.entries = [Entry(name, ()) for name in listing.texts]
    matches, listing.entries = listing.match(labels.names), []
    add_labelled(listing, labels, matches, notes)
    unlisted = sorted(listing.texts.keys() - {name for found in matches for name in found})
    notes.left_out(unlisted, notes.noun, f"with no row in {labels.path.name}")
    return listing


def _decoded(text: str) -> str:
    if "<" not in text and "&" not in text:
        return text
    lines = _TAG.sub("", re.sub(r"(?i)<br ?/?>|</(p|div|li|h\d)>", "\n", text))
    return _ENTITY.sub(lambda entity: html.unescape(entity[0]), lines).strip() or text
