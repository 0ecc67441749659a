"""Open a table with a row for each item, and find its columns."""

import shlex
from collections.abc import Callable, Mapping, Sequence
from functools import cached_property
from pathlib import Path
from typing import Any

from spreadsheets import Sheet, SheetError
from stimuli_pipeline.datasets.classes import IMAGENET_CLASSES, canonical
from stimuli_pipeline.datasets.file_names import is_split, is_training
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
WANTED = {"file": ["a.jpg", "b.jpg"], "id": ["1", "2"], "text": ["Purrs.", "Barks."]}
WANTED["label"] = ["cat", "dog"]
_SPLITS = (
    "split data_split split_name split_type subset set partition dataset phase usage fold "
    "train_test train_val_test is_train is_training is_test is_val is_validation is_valid"
)
FLAGS = {"1": True, "true": True, "yes": True, "0": False, "false": False, "no": False}
Columns = Mapping[str, str]


class Table(Sheet):
    """A table of items, each named in the column `role`: a photo's "file", or a text's "id".

    `columns` has the headings that the researcher named with --columns. An empty one turns its role
    off, and without ids the rows are numbered. The `source` is by default the file at `path`.
    The columns in `prose` may have line breaks, as texts and notes may.
    """

    def __init__(
        self,
        path: Path,
        columns: Columns,
        role: str,
        source: Any = None,
        glance: bool = False,
        prose: Sequence[str] = (),
    ) -> None:
        self.path, self.columns, self.role = path, columns, role
        self._usual = {
            r: [*filter(None, [columns.get(r)]), *h.split()] for r, h in HEADINGS.items()
        }
        prose = [*prose, *self._usual["text"], *self._usual["note"]]
        expected = {f"--columns {role}": headings for role, headings in self._usual.items()}
        super().__init__(str(path), path if source is None else source, expected, prose, glance)
        self.headings = [h or f"Unnamed: {place}" for place, h in enumerate(self.headings)]

    def find(self, role: str) -> int | None:
        return None if self.columns.get(role) == "" else self.column(*self._usual[role])

    def as_written(self, place: int) -> list[str]:
        """Return a column's cells with the spaces around them, unless they hold nothing else."""
        pairs = zip(self.cells(place), self._grid.table[place].to_pylist(), strict=True)
        return [raw if cell and isinstance(raw, str) else cell for cell, raw in pairs]

    def require(self, role: str, more: str = "") -> int:
        """Return the place of a role's column, which must be the one named, if one is."""
        named = self.columns.get(role)
        if (place := self.column(named) if named else self.find(role)) is None:
            raise self.without(role, more)
        return place

    def without(self, role: str, more: str = "") -> SheetError:
        likely = self.column(*f"{HEADINGS[role]} {LIKELY_HEADINGS.get(role, '')}".split())
        heading = ("" if role == "id" else "HEADING") if likely is None else self.headings[likely]
        how = f"Name the column that holds the {role}" if heading else "Number the rows"
        wanted = {r: WANTED.get(r, ["…", "…"]) for r in (self.role, "label", role)}
        page = "{how} under {field}." if heading else "Choose None under {field}."
        option, field = shlex.quote(f"{role}={heading}"), named(f"--columns {role}=")
        remedy = phrase("{how} with --columns {option}", page, how=how, option=option, field=field)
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

    @cached_property
    def training_lines(self) -> set[int]:
        """The lines of training items, by a column such as "split" or "is_train"."""
        named, lines, unevaluated = self.columns.get("split"), set(), list[set[int]]()
        for heading in _SPLITS.split() if named is None else filter(None, [named]):
            if (place := self.column(heading)) is None:
                continue
            cells = list(map(canonical, self.cells(place)))
            values = sorted({*cells} - {""})
            is_flag = {*values} <= FLAGS.keys() and bool(named or heading.startswith("is_"))
            trains = "train" in heading.lower()
            marks = {v for v in values if (FLAGS[v] == trains if is_flag else is_training(v))}
            # Beside no other flag, is_valid may well be a mark of quality.
            is_plain = all(map(is_split, values)) or (
                is_flag and (heading != "is_valid" or unevaluated)
            )
            if marks and not (named or "split" in heading or is_plain):
                raise PipelineError(
                    f'In {self.path}, "{self.headings[place]}" holds {first_few(values)}, and may '
                    "mark training items.",
                    phrase(
                        "To leave those out, add {--columns split=}{heading}\nTo use every row, "
                        "add {--columns split=}",
                        "To leave those out, choose that column under {--columns split=}. To use "
                        "every row, choose None there.",
                        heading=heading,
                    ),
                )
            marked = {line for line, cell in zip(self.lines, cells, strict=True) if cell in marks}
            if is_flag and not trains:
                unevaluated.append(marked)
            else:
                lines |= marked
        return lines | set.intersection(*unevaluated or [set()])


Opener = Callable[[Path], Table]
