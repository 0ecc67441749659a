"""Open a table with a row for each item, and find its columns."""

import shlex
from collections.abc import Mapping, Sequence
from functools import cached_property
from pathlib import Path
from typing import Any

from spreadsheets import Sheet, SheetError
from stimuli_pipeline.datasets.classes import IMAGENET_CLASSES, canonical
from stimuli_pipeline.datasets.file_names import split_named
from stimuli_pipeline.errors import PipelineError, first_few
from user_errors import named, phrase

# What --columns can name, with the headings that need no naming, from first choice to last.
HEADINGS = {
    "file": "file path file_path image_path img_path file_name image photo image_name image_id "
    "image_file img",
    "id": "id text_id item_id review_id doc_id uid",
    "text": "text sentence review content",
    "note": "note explanation",
    "label": "label synset wnid class",
    "group": "group patient_id patient subject_id subject lesion_id",
    "advice": "advice",
    "confidence": "confidence",
}
# Headings that may mean something else, and so are only suggested.
LIKELY_HEADINGS = {
    "file": "id id_code image_index isic_id name Unnamed:0",
    "id": "idx index key name number Unnamed:0",
    "text": "body comment tweet message document input",
    "label": "dx diagnosis category target labels finding_labels y_true y truth",
}
WANTED = {"file": ["a.jpg", "b.jpg"], "id": ["1", "2"], "label": ["cat", "dog"]}
_SPLITS = (
    "split data_split split_name split_type subset set partition dataset phase usage fold "
    "train_test train_val_test is_train is_training is_test is_val is_validation is_valid"
)
_MAY_BE_TRAINING = (
    "If it marks training rows, add {--columns split=}{heading}\nIf not, add {--columns split=}",
    "If it marks training rows, choose it under {--columns split=}. If not, choose None there.",
)
FLAGS = {"1": True, "true": True, "yes": True, "0": False, "false": False, "no": False}
# How people, R and pandas write an empty cell.
NO_VALUE = {"", "na", "n/a", "nan", "none", "null"}


class Table(Sheet):
    """A table of items, each named in the column `role`: a photo's "file", or a text's "id".

    `columns` has the headings that the researcher named with --columns. An empty one turns its role
    off, and without ids the rows are numbered. The `source` is by default the file at `path`.
    The columns in `prose` may have line breaks, as texts and notes may.
    """

    def __init__(
        self,
        path: Path,
        columns: Mapping[str, str],
        role: str,
        source: Any = None,
        glance: bool = False,
        prose: Sequence[str] = (),
    ) -> None:
        self.path, self.columns, self.role = path, columns, role
        self._usual = {r: [columns.get(r) or r, *usual.split()] for r, usual in HEADINGS.items()}
        prose = [*prose, *self._usual["text"], *self._usual["note"]]
        expected = {f"--columns {role}": headings for role, headings in self._usual.items()}
        super().__init__(str(path), path if source is None else source, expected, prose, glance)
        self.headings = [h or f"Unnamed: {place}" for place, h in enumerate(self.headings)]

    def find(self, role: str) -> int | None:
        return None if self.columns.get(role) == "" else self.column(*self._usual[role])

    def optional(self, role: str) -> int | None:
        """Return the place of a role's column, which must be there only if --columns names it."""
        return self.require(role) if self.columns.get(role) else self.find(role)

    def require(self, role: str) -> int:
        heading = self.columns.get(role)
        if (place := self.column(heading) if heading else self.find(role)) is None:
            raise self.without(role)
        return place

    def without(self, role: str, more: str = "") -> SheetError:
        likely = self.column(*f"{HEADINGS[role]} {LIKELY_HEADINGS.get(role, '')}".split())
        heading = "HEADING" if likely is None else self.headings[likely]
        option, field = shlex.quote(f"{role}={heading}"), named(f"--columns {role}=")
        command = "Name the column that holds the {role} with --columns {option}"
        page = "Name the column that holds the {role} under {field}."
        if role == "id" and likely is None:
            command += "\nIf there is none, number the rows with --columns id="
            page += " If there is none, choose None there."
        remedy = phrase(command, page, role=role, option=option, field=field)
        wanted = {r: WANTED.get(r, "……") for r in (self.role, "label", role)}
        return self.lacks([self.columns.get(role) or role], wanted, more, remedy)

    @cached_property
    def name_column(self) -> int | None:
        """The column that names the items. R and pandas write row names under no heading."""
        # One of ImageNet's classes is named "file". Among those, the files' column comes first.
        if len(self.headings) > IMAGENET_CLASSES and self.headings[0] in self._usual[self.role]:
            return 0
        if (place := self.find(self.role)) is not None or self.columns.get(self.role) == "":
            return place
        place = self.column("Unnamed: 0", "__index_level_0__")
        if place is None or (self.role == "file" and "".join(self.texts(place)).isdecimal()):
            raise self.without(self.role)
        return place

    @cached_property
    def names(self) -> list[str]:
        numbers = range(1, len(self.lines) + 1)
        return list(map(str, numbers)) if self.name_column is None else self.cells(self.name_column)

    def labels(self) -> tuple[list[str], str]:
        """Return each row's label, and the columns that they come from in words."""
        if (place := self.optional("label")) is not None:
            return self.cells(place), f'column "{self.headings[place]}"'
        # There may be a column of 0 and 1 for each class. Any other value counts as two marks.
        cells = {p: self.texts(p) for p in range(len(self.headings)) if p != self.name_column}
        marks = {p: [FLAGS.get(canonical(c or "0"), 2) for c in cells[p]] for p in cells}
        marks = {p: column for p, column in marks.items() if 2 * column.count(2) < len(column)}
        headings, rows = [self.headings[p] for p in marks], zip(*marks.values(), strict=True)
        labels = [headings[row.index(1)] if sum(row) == 1 else "" for row in rows]
        if len(marks) < 2 or 2 * labels.count("") >= len(labels):
            raise self.without("label", "An item can have only one label." * (len(marks) > 1))
        return labels, "columns of 0 and 1"

    @cached_property
    def training_rows(self) -> set[int]:
        """The rows of training items, by a column such as "split" or "is_train"."""
        chosen, rows, not_held_out = self.columns.get("split"), set(), list[set[int]]()
        for heading in _SPLITS.split() if chosen is None else filter(None, [chosen]):
            if (place := self.column(heading)) is None:
                continue
            cells, says_train = [*map(canonical, self.cells(place))], "train" in heading.lower()
            values = sorted({*cells} - {""})
            if is_flag := {*values} <= FLAGS.keys() and (chosen or heading.startswith("is_")):
                # Beside no other flag, is_valid may well be a mark of quality.
                marks = {value for value in values if FLAGS[value] == says_train}
                is_plain = heading != "is_valid" or bool(not_held_out)
            else:
                marks = {value for value in values if split_named(value)[0] == "train"}
                is_plain = "split" in heading or all(split_named(value)[1] for value in values)
            if marks and not (chosen or is_plain):
                problem = f'In {self.path}, "{heading}" holds {first_few(values)}.'
                raise PipelineError(problem, phrase(*_MAY_BE_TRAINING, heading=heading))
            marked = {row for row, cell in enumerate(cells) if cell in marks}
            if is_flag and not says_train:
                not_held_out.append(marked)
            else:
                rows |= marked
        return rows | set.intersection(*not_held_out or [set()])
