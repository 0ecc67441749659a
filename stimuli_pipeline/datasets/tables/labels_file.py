"""Read a labels file: which items to use, their labels, and optionally their groups."""

from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from spreadsheets import MissingColumnError, number, plain_heading
from stimuli_pipeline.datasets.classes import canonical
from stimuli_pipeline.datasets.tables.table import Columns, Table, missing_column
from stimuli_pipeline.errors import PipelineError, bullets, first_few
from stimuli_pipeline.notes import Notes

NO_GROUP = {"", "na", "n/a", "nan", "none", "null"}


@dataclass(frozen=True)
class Row:
    line: int
    name: str
    label: str
    group: str
    is_training: bool


def read_labels_file(path: Path, columns: Columns, notes: Notes, role: str = "file") -> list[Row]:
    """Read the rows, and note those of training items, which the caller leaves out."""
    table = Table(path, columns, role)
    for named in ("label", "group"):
        if columns.get(named) and table.first_of(columns[named]) is None:
            raise PipelineError(
                f'--columns {named}= names "{columns[named]}", but the headings of {path} are '
                f"{first_few(table.headings, 20)}. Name one of those, or rename it."
            )
    label, group = table.column("label"), table.column("group")
    one_hot = _one_hot_labels(table) if label is None else {}
    rows, training_lines = [], table.training_lines()
    for line, (name, written, group_name) in table.sheet.rows(table.name_column, label, group):
        group_name = "" if group_name.lower() in NO_GROUP else canonical(group_name)
        rows.append(Row(line, name, one_hot.get(line, written), group_name, line in training_lines))
    training = [row.name for row in rows if row.is_training]
    source = "columns of 0 and 1" if label is None else f'column "{table.headings[label]}"'
    about_groups = _about_groups(table, group, notes.noun)
    notes.add(f"Labels come from the {source} in {path.name}.{about_groups}")
    notes.left_out(training, notes.noun, f"that {path.name} marks as training {notes.noun}s")
    return rows


def _about_groups(table: Table, group: int | None, noun: str) -> str:
    if group is not None:
        return (
            f' {noun.title()}s with the same "{table.headings[group]}" stay on one side of the '
            "split."
        )
    others = (h for place, h in enumerate(table.headings) if place != table.name_column)
    if heading := next((h for h in others if plain_heading(h).endswith("id")), None):
        return f' If "{heading}" marks {noun}s that belong together, name it with --columns group=.'
    return ""


def _one_hot_labels(table: Table) -> dict[int, str]:
    """Return each line's label from a table with a column for each class, as ISIC's is."""
    headings = table.headings
    rows = {
        line: list(map(_flag, cells)) for line, cells in table.sheet.rows(*range(len(headings)))
    }
    places = [
        place
        for place in range(len(headings))
        if place != table.name_column
        and 2 * sum(flags[place] is None for flags in rows.values()) < len(rows)
    ]
    # A cell that is neither 0 nor 1 counts as a mark, so that its line is named.
    marked = {line: [p for p in places if row[p] is not False] for line, row in rows.items()}
    faulty = [
        f"line {line} marks {first_few([headings[p] for p in marks]) or 'none'}"
        for line, marks in marked.items()
        if [rows[line][place] for place in marks] != [True]
    ]
    if len(places) < 2 or 2 * len(faulty) >= len(rows):
        more = " An item can have only one label." if len(places) > 1 else ""
        raise missing_column(MissingColumnError(str(table.path), ["label"], headings), more)
    if faulty:
        raise PipelineError(
            f"Each row of {table.path} must have a 1 under one class, and 0 under the others. "
            "Correct or delete these rows, or name a column of labels with --columns label=.\n"
            + bullets(faulty)
        )
    return {line: headings[marks[0]] for line, marks in marked.items()}


def _flag(cell: str) -> bool | None:
    with suppress(ValueError):
        return {0.0: False, 1.0: True}.get(number(cell))
    return {"": False, "false": False, "true": True}.get(cell.lower())
