"""Open a table with a row for each item, as CSV or JSON Lines, and find its columns."""

import json
import shlex
from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress
from itertools import chain
from pathlib import Path
from typing import Any

from spreadsheets import MissingColumnError, Sheet, SheetError, plain_heading, read_lines
from stimuli_pipeline.datasets.classes import IMAGENET_CLASSES
from stimuli_pipeline.datasets.file_names import is_training
from stimuli_pipeline.errors import PipelineError

# What --columns can name, with the headings that need no naming, from first choice to last.
HEADINGS = {
    "file": (
        *("file", "path", "file_path", "image_path", "img_path", "file_name", "image", "photo"),
        *("image_name", "image_id", "image_file", "img"),
    ),
    "id": ("id", "text_id", "item_id", "review_id", "doc_id", "uid"),
    "text": ("text", "sentence", "review", "content"),
    "note": ("note", "explanation"),
    "label": ("label", "synset", "wnid", "class"),
    "group": ("group", "patient_id", "patient", "subject_id", "subject", "lesion_id"),
}
# Headings that may mean something else, and so are only suggested.
LIKELY_HEADINGS = {
    "file": ("id", "id_code", "image_index", "isic_id", "name", "Unnamed: 0"),
    "id": ("idx", "index", "key", "name", "number", "Unnamed: 0"),
    "text": ("body", "comment", "tweet", "message", "document", "input"),
    "label": ("dx", "diagnosis", "category", "target", "labels", "finding_labels", "y_true", "y"),
}
_SPLITS = (
    *("split", "subset", "set", "partition", "data_split", "dataset", "phase", "usage"),
    *("fold", "train_test", "train_val_test", "split_name", "split_type"),
)
_TRAINING_FLAGS = ("is_train", "is_training")
_EVALUATION_FLAGS = ("is_valid", "is_val", "is_validation", "is_test")
Columns = Mapping[str, str]


class Table:
    """A table of items, each named in the column `role`: a photo's "file", or a text's "id".

    `columns` has the headings that the researcher named with --columns. With `id=` and no heading,
    a text's id is the number of its row.
    """

    def __init__(self, path: Path, columns: Columns, role: str = "file") -> None:
        self.path, self._columns = path, columns
        kind, lines = _kind(path), read_lines(path)
        named = [columns[role]] if columns.get(role) else []
        try:
            self.sheet = (
                _NumberedRows(open_unnamed(path, lines, filter(None, columns.values())))
                if role == "id" and columns.get(role) == ""
                else kind(str(path), lines, {role: (*named, *HEADINGS[role])})
            )
        except MissingColumnError as error:
            if not (sheet := _with_row_names(path, lines, may_be_numbers=role == "id")):
                raise _no_names(error, role, named) from None
            self.sheet = sheet
        self.headings = self.sheet.headings
        # One of ImageNet's classes is named "file". Among those, the files' column comes first.
        names = set(map(plain_heading, HEADINGS[role]))
        first = next((i for i, h in enumerate(self.headings) if plain_heading(h) in names), 0)
        is_wide = len(self.headings) > IMAGENET_CLASSES
        self.name_column = first if is_wide and named in ([], ["file"]) else self.column(role) or 0

    @property
    def has_class_order(self) -> bool:
        return getattr(self.sheet, "has_class_order", True)

    def training_lines(self) -> set[int]:
        """Return the lines that a column such as "split" or "is_train" marks as training's."""
        groups = [
            [place for heading in headings if (place := self.first_of(heading)) is not None]
            for headings in (_SPLITS, _TRAINING_FLAGS, _EVALUATION_FLAGS)
        ]
        splits, trains, evaluates = groups
        places, lines = [*splits, *trains, *evaluates], set()
        for line, row in self.sheet.rows(*places) if places else ():
            cells = {place: cell.lower() for place, cell in zip(places, row, strict=True)}
            if (
                any(is_training(cells[place]) for place in splits)
                or any(cells[place] in ("1", "1.0", "true", "yes") for place in trains)
                or (evaluates and all(cells[p] in ("0", "0.0", "false", "no") for p in evaluates))
            ):
                lines.add(line)
        return lines

    def column(self, role: str) -> int | None:
        """Return the place of the column with this role. --columns group= means none."""
        if (named := self._columns.get(role)) == "":
            return None
        return self.first_of(*([named] if named else []), *HEADINGS[role])

    def first_of(self, *headings: str) -> int | None:
        present = set(map(plain_heading, self.headings))
        return next((self.sheet.column(h) for h in headings if plain_heading(h) in present), None)


def open_unnamed(path: Path, lines: list[str], headings: Iterable[str] = ()) -> Sheet:
    """Open a table that need have no column of names. Any usual heading marks its header."""
    kind, usual = _kind(path), chain(headings, *HEADINGS.values(), *LIKELY_HEADINGS.values())
    try:
        return kind(str(path), lines, {"heading": list(usual)})
    except MissingColumnError as error:
        if len(error.headings) < 2:
            raise SheetError(f"{path} is no table. It needs a header of several columns.") from None
        return kind(str(path), lines, {error.headings[0]: ()})


def _kind(path: Path) -> type[Sheet]:
    return _JsonLines if path.suffix.lower() in (".jsonl", ".ndjson", ".json") else Sheet


def missing_column(error: MissingColumnError, more: str = "") -> PipelineError:
    """Return the refusal of a table that lacks a column, with the --columns option to use."""
    found, role = {plain_heading(heading): heading for heading in error.headings}, error.missing[0]
    likely = (
        found[plain_heading(h)] for h in LIKELY_HEADINGS.get(role, ()) if plain_heading(h) in found
    )
    option = shlex.quote(f"{role}={next(likely, 'HEADING')}")
    return PipelineError(
        f"{error.problem} If there is no header, add one above the rows.{more} To name the column "
        f"that holds the {role}, add an option such as --columns {option}"
    )


def _no_names(error: MissingColumnError, role: str, named: list[str]) -> PipelineError:
    if len(error.headings) == 1 and " " in error.headings[0]:
        return PipelineError(
            f"{error.problem} Its cells seem to be separated by spaces. Separate them by commas, "
            f"under a header such as {role},label."
        )
    if named:
        return PipelineError(
            f"{error.problem} --columns {role}={named[0]} holds for every file. Correct it, or "
            f'head that column "{role}" in this one.'
        )
    return missing_column(error)


def _with_row_names(path: Path, lines: list[str], may_be_numbers: bool) -> Sheet | None:
    """R and pandas write row names under no heading. They serve as the items' names."""
    with suppress(MissingColumnError):
        sheet = Sheet(str(path), lines, {"Unnamed: 0": ("",)})
        if sheet.headings[0] in ("", "Unnamed: 0") and (
            may_be_numbers or not all(name.isdecimal() for _, (name,) in sheet.rows(0))
        ):
            return sheet
    return None


class _NumberedRows(Sheet):
    """Another sheet's rows, each after its number from 1."""

    def __init__(self, sheet: Sheet) -> None:
        self._sheet, self.name, self.headings = sheet, sheet.name, ["", *sheet.headings]
        self._aliases, self.has_class_order = {}, getattr(sheet, "has_class_order", True)

    def _records(self) -> Iterator[tuple[int, list[str]]]:
        rows = self._sheet.rows(*range(len(self._sheet.headings)))
        return ((line, [str(number), *cells]) for number, (line, cells) in enumerate(rows, 1))


class _JsonLines(Sheet):
    """One JSON object to a line, or one list of objects, or one object of names and their scores.

    Hugging Face's pipelines list the labels by score, so that the file has no order of classes.
    """

    has_class_order = True

    def _header(self) -> tuple[int, str, list[str]]:
        headings = list({key: None for _, cells in self._objects() for key in cells})
        present = set(map(plain_heading, headings))
        if missing := [role for role, names in self._aliases.items() if not names & present]:
            raise MissingColumnError(self.name, missing, headings)
        return 0, "", headings

    def _records(self) -> Iterator[tuple[int, list[str]]]:
        for line, cells in self._objects():
            yield line, [cells.get(heading, "") for heading in self.headings]

    def _objects(self) -> Iterator[tuple[int, dict[str, str]]]:
        texts = self._lines
        with suppress(ValueError, RecursionError):
            records = json.loads("".join(texts))
            if isinstance(records, dict) and all(isinstance(v, list) for v in records.values()):
                role = next(iter(self._aliases))
                records = [{role: name, "scores": scores} for name, scores in records.items()]
            if isinstance(records, list):
                texts = list(map(json.dumps, records))
        for line, text in enumerate(texts, start=1):
            try:
                if text.strip():
                    yield line, dict(self._cells(json.loads(text)))
            except (ValueError, AttributeError, KeyError, TypeError, RecursionError):
                raise SheetError(f"{self.name}, line {line}, is not one JSON object.") from None

    def _cells(self, record: dict[str, Any]) -> Iterator[tuple[str, str]]:
        for key, value in record.items():
            if isinstance(value, list) and value and all(_is_scored_label(item) for item in value):
                value = dict(sorted((str(item["label"]), item["score"]) for item in value))
                self.has_class_order = False
            if isinstance(value, dict):
                yield from self._cells(value)
            else:
                yield key, "" if value is None else str(value).strip()


def _is_scored_label(item: Any) -> bool:
    return isinstance(item, dict) and item.keys() == {"label", "score"}
