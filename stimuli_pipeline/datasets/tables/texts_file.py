"""Read a file of texts, with their labels from that file or from another."""

from pathlib import Path

from spreadsheets import MissingColumnError
from stimuli_pipeline.datasets.items import Entry, Listing
from stimuli_pipeline.datasets.tables.labels_file import read_labels_file
from stimuli_pipeline.datasets.tables.table import Columns, Table, missing_column
from stimuli_pipeline.errors import PipelineError, bullets
from stimuli_pipeline.notes import Notes

MAX_CHARACTERS = 20_000


def list_texts(path: Path, labels: Path | None, columns: Columns, notes: Notes) -> Listing:
    """List the texts that have a row in use in the labels file, which by default is this file."""
    texts, source = _read_texts(Table(path, columns, "id"), columns.get("text")), labels or path
    listing = Listing(path, source, [Entry(name, ()) for name in texts], texts=texts)
    rows = read_labels_file(source, columns, notes, "id")
    matches, listing.entries = listing.match([row.name for row in rows]), []
    for row, found in zip(rows, matches, strict=True):
        if not row.is_training:
            listing.add_row(row, found, path)
    if not source.samefile(path):
        listed = {name for found in matches for name in found}
        unlisted = [name for name in texts if name not in listed]
        notes.left_out(unlisted, "text", f"with no row in use in {source.name}")
    return listing


def _read_texts(table: Table, named: str | None) -> dict[str, str]:
    if (column := table.first_of(named) if named else table.column("text")) is None:
        raise missing_column(MissingColumnError(str(table.path), ["text"], table.headings))
    texts: dict[str, str] = {}
    faults = []
    for line, (name, text) in table.sheet.rows(table.name_column, column):
        if not (name and text):
            faults.append(f"line {line} has no {'text' if name else 'id'}")
        elif len(text) > MAX_CHARACTERS:
            faults.append(f"line {line} is over the limit of {MAX_CHARACTERS:,} characters")
        elif texts.setdefault(name, text) != text:
            faults.append(f'line {line}: the id "{name}" has another text on an earlier line')
    if faults:
        raise PipelineError(f"Correct or delete these rows of {table.path}.\n{bullets(faults)}")
    if not texts:
        raise PipelineError(f"{table.path} has no texts. Put one in each row, under the header.")
    return texts
