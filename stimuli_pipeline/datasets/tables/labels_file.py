"""Read a labels file: which items to use, their labels, and optionally their groups."""

import numpy as np

from spreadsheets import plain_heading
from stimuli_pipeline.datasets.classes import canonical
from stimuli_pipeline.datasets.items import Entry, Listing
from stimuli_pipeline.datasets.tables.table import FLAGS, Table
from stimuli_pipeline.errors import PipelineError, bullets, first_few
from stimuli_pipeline.notes import Notes
from user_errors import phrase

NO_GROUP = {"", "na", "n/a", "nan", "none", "null"}


def add_labelled(
    listing: Listing, table: Table, matches: list[list[str]], notes: Notes, inside: str = ""
) -> None:
    """Add the item that each row `matches`, or note that it fits none or several.

    Training items are left out. The names are those of the listing's subfolder `inside`.
    """
    noun, file = notes.noun, table.path.name
    label, group = (
        table.require(role) if table.columns.get(role) else table.find(role)
        for role in ("label", "group")
    )
    labels = _one_hot_labels(table) if label is None else table.cells(label)
    source = "columns of 0 and 1" if label is None else f'column "{table.headings[label]}"'
    others = (h for place, h in enumerate(table.headings) if place != table.name_column)
    about = [f"Labels come from the {source} in {file}."]
    if group is not None:
        heading = table.headings[group]
        about.append(f'{noun.title()}s with the same "{heading}" stay on one side of the split.')
    elif heading := next((h for h in others if plain_heading(h).endswith("id")), ""):
        offer = (
            'If "{heading}" marks {noun}s that belong together, name it with {--columns group=}.'
        )
        about.append(phrase(offer, heading=heading, noun=noun))
    notes.add(*about)
    groups = ["" if cell.lower() in NO_GROUP else canonical(cell) for cell in table.cells(group)]
    training = []
    for row, (line, name, found) in enumerate(zip(table.lines, table.names, matches, strict=True)):
        where = f'line {line}: "{name}"'
        if line in table.training_lines:
            training.append(name)
        elif len(found) > 1:
            listing.ambiguous.append((name, f"{where} could be {found[0]} or {found[1]}"))
        elif found:
            listing.entries.append(Entry(inside + found[0], (labels[row],), groups[row], line))
        elif name or labels[row]:
            listing.missing.append((inside + name, f"{where} is not in {listing.folder / inside}"))
    notes.left_out(training, noun, f"that {file} marks as training {noun}s")


def _one_hot_labels(table: Table) -> list[str]:
    """Return each row's label from a table with a column for each class, as ISIC's is."""
    # A cell that is neither 0 nor 1 counts as two marks, so that its line is named.
    columns = {}
    for place, heading in enumerate(table.headings):
        marks = [FLAGS.get(canonical(cell or "0"), 2) for cell in table.texts(place)]
        if place != table.name_column and 2 * marks.count(2) < len(marks):
            columns[heading] = marks
    headings, rows = np.array([*columns]), np.transpose([*columns.values()])
    faulty = [
        f"line {line} marks {first_few(headings[row > 0]) or 'none'}"
        for line, row in zip(table.lines, rows, strict=False)
        if row.sum() != 1
    ]
    if len(columns) < 2 or 2 * len(faulty) >= len(rows):
        raise table.without("label", "An item can have only one label." * (len(columns) > 1))
    if faulty:
        raise PipelineError(
            f"Each row of {table.path} must have a 1 under one class, and 0 under the others.",
            phrase(
                "Correct or delete these rows, or name a column of labels with {--columns label=}."
            ),
            details=bullets(faulty),
        )
    return headings[rows.argmax(axis=1)].tolist()
