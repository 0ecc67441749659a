"""The form that says what the uploaded files hold, and so stands for options of `build_stimuli`."""

import os
import re
from functools import partial
from pathlib import PurePosixPath
from typing import Any

from django import forms
from django.utils.text import capfirst
from pydantic import ValidationError

from labeling_study.labeling.design.displays.base import as_key
from labeling_study.labeling.design.settings import StudyFile
from labeling_study.labeling.researcher_pages.new_study import designs
from labeling_study.labeling.researcher_pages.new_study.uploads import Upload
from labeling_study.studies.design.settings_file import message_of
from stimuli_pipeline.bundle import BLOCKS
from stimuli_pipeline.notes import LEAVE_OUT_CHOICES

MAX_OFFERED = 100
# A model's name also starts the names of its conditions, which have 30 characters.
MODEL_NAME = r"[^\W\d_][\w -]{0,19}"
TICKS = forms.CheckboxSelectMultiple
ROLES = ("file", "text", "id", "label", "group", "split")
# Each field in which a column is chosen: a role of --columns, or a setting. It has a label, a
# meaning, and a name for the choice of no column.
COLUMNS = {
    "file": ("Picture", "Its file’s name, in every table.", "Choose a column"),
    "text": ("Text", "What participants read.", "None: only the fields"),
    "id": ("Id", "What names an item, in every table.", "Choose a column"),
    "label": ("True label", "Without it, folders or columns of 0 and 1 give the label.", "None"),
    "stimuli.factors": ("Factor", "A property to balance the trials over, and analyse by.", "None"),
    "stimuli.fields": ("Fields to show as a small table", "", ""),
    "stimuli.record": ("Columns to export and analyse by, without balancing", "", ""),
    "group": ("Group", "Such as a patient. A group is not split for calibration.", "None"),
    "split": ("Split", "It marks training items, which are left out.", "A usual one, if any"),
    "stimuli.options": ("Options", "Each item’s own labels to choose from, as in a|b|c.", "None"),
    "stimuli.split": ("Calibration split", "It says “calibration” or “test”.", "At random"),
}
USUAL = ("file", "text", "id", "label", "stimuli.factors")
# The choices that turn a column off, where leaving it empty means something else.
TURNED_OFF = {"id": ["None: number the rows"], "split": ["None: use every row"]}
ADVISER_KINDS = {
    "": "No predictions",
    "probabilities": "Probabilities or votes, by class",
    "logits": "Logits, by class",
    "advice": "Advice as labels, with no scores",
}
EXPLANATIONS = {kind: block.cell_form for kind, block in BLOCKS.items() if block.cell_form}
USUAL_HEADINGS = {"text": ("explanation", "note"), "overlay": ("overlay", "saliency")}
# In a file with a model's scores, a heading needs only to hold one of these words.
USUAL_WORDS = {"text": ("explanation", "reason", "rationale", "justification")}
# The label of the field that stands for each option and setting, for the build's messages.
LABELS = {f"--columns {n}=" if n in ROLES else n: label for n, (label, *_) in COLUMNS.items()} | {
    "--logits": "Logits",
    "--probabilities": "Probabilities",
    "stimuli.explanations": "Columns of explanations",
    "stimuli.least_accuracy": "Lowest accuracy",
    "--classes": "Classes",
    "--columns scores=": "Score columns",
    "--decode-html": "Decode HTML",
    "--leave-out": "Leave out incomplete items",
}


def _choice(
    label: str, meaning: str, none: str, values: list[str], first: Any = None
) -> forms.Field:
    """Return a choice of one value or of `none`. If that has no name, several can be chosen."""
    kind = forms.ChoiceField if none else partial(forms.MultipleChoiceField, widget=TICKS)
    choices = ({"": none} if none else {}) | {value: value for value in values}
    return kind(choices=choices, label=label, help_text=meaning, required=False, initial=first)


class ChoicesForm(forms.Form):
    """What to build from an upload. Once it is valid, it has the `design` and the `options`."""

    classes = forms.CharField(
        widget=forms.Textarea({"rows": 3}),
        help_text="One to a line, in the model’s order, if the columns of scores are numbered.",
    )
    score_columns = forms.CharField(help_text="Their headings in order, with commas between them.")
    lowest_accuracy = forms.FloatField(help_text="Enter 0 to accept a model that is near chance.")
    decode_html = forms.BooleanField(
        label=LABELS["--decode-html"], help_text="Turn tags and entities into plain text."
    )
    leave_out = forms.BooleanField(
        label=LABELS["--leave-out"], help_text="They lack a label, a file or scores."
    )

    def __init__(self, upload: Upload, data: Any, initial: Any = None) -> None:
        super().__init__(data, initial=initial, label_suffix="")
        own = {"own": ("The study.toml above", design)} if (design := upload.own_design) else {}
        self.upload, self.points = upload, own | designs.examples()
        for field in self.fields.values():
            field.required = False
        # A label beside the scores may be the predicted one, so the other tables come first.
        paths = sorted(upload.tables, key=lambda path: bool(self._guess_kind(path)))
        self._table_with: dict[str, str] = {}
        for path, table in ((path, upload.tables[path]) for path in paths):
            for heading in sorted(table["headings"], key=table["scores"].count)[:MAX_OFFERED]:
                self._table_with.setdefault(heading, path)
        columns = self._column_fields(paths)
        parts = {
            "remedies": self.fields,
            "columns": {name: field for name, field in columns.items() if name in USUAL},
            "rare": {name: field for name, field in columns.items() if name not in USUAL},
            "advisers": self._adviser_fields(),
            "explanations": {f"explanation_{k}": self._explanation(k) for k in EXPLANATIONS},
        }
        self.fields = {name: field for part in parts.values() for name, field in part.items()}
        names = {name: title for name, (title, _) in self.points.items()}
        self.fields["design"] = forms.ChoiceField(choices=names, initial=next(iter(names)))
        self.parts = {title: [self[name] for name in part] for title, part in parts.items()}

    def _column_fields(self, paths: list[str]) -> dict[str, forms.Field]:
        upload, fields = self.upload, {}
        unused = ("text", "id") if upload.pictures else ("file",)
        for name in (n for n in COLUMNS if n not in unused):
            has_folders = name in ("label", "group") and self._has_class_folders()
            trusted = (path for path in paths if not (has_folders and self._guess_kind(path)))
            guesses = [upload.tables[path]["roles"].get(name) for path in trusted]
            guesses += self._shared_first_heading() if name == "id" else []
            # The rows of two files are paired by their order only if the researcher says so.
            guesses += TURNED_OFF["id"] if name == "id" and len(upload.score_files) == 1 else []
            offered = [*self._table_with, *TURNED_OFF.get(name, ())]
            fields[name] = _choice(*COLUMNS[name], offered, next(filter(None, guesses), None))
        if folders := [*map(PurePosixPath, upload.pictures)]:
            offered = sorted({str(f) for path in folders for f in (path, *path.parents[:-1])})
            meaning = "Choose one if other folders hold explanations."
            fields["images"] = _choice("Folder of the items", meaning, "All", offered[:MAX_OFFERED])
        return fields

    def _shared_first_heading(self) -> list[str]:
        """Return the heading that several tables all start with, which is likely to be the id's."""
        tables = self.upload.tables.values()
        firsts = {table["headings"][0] for table in tables}
        others = {h for table in tables for h in (*table["scores"], *table["roles"].values())}
        return [*firsts - others] if len(tables) > 1 == len(firsts) else []

    def _has_class_folders(self) -> bool:
        """Tell whether pictures lie in several folders, besides those that hold explanations."""
        named = {
            PurePosixPath(cell).parent.name
            for table in self.upload.tables.values()
            for heading, cell in zip(table["headings"], table["first_rows"][0], strict=False)
            if heading != table["roles"].get("file", heading)
        }
        return sum(PurePosixPath(folder).name not in named for folder in self.upload.pictures) > 1

    def _adviser_fields(self) -> dict[str, forms.Field]:
        """Return two fields for each file that could be an adviser's: its kind, and its name."""
        fields: dict[str, forms.Field] = {}
        for place, path in enumerate(self.upload.score_files):
            kind, stem = self._guess_kind(path), PurePosixPath(path).stem
            name = re.search(MODEL_NAME, " ".join(re.findall(r"[\w-]+", stem)))
            fields[f"kind_{place}"] = forms.ChoiceField(
                label=f"{path} holds", choices=ADVISER_KINDS, required=False, initial=kind
            )
            fields[f"name_{place}"] = forms.RegexField(
                f"^{MODEL_NAME}$",
                strip=True,
                label=f"Name of the model in {path}",
                initial=name[0].strip() if name else "model",
                error_messages={
                    "invalid": "Start with a letter, and use up to 20 letters, digits, spaces and "
                    "hyphens."
                },
            )
        return fields

    def _guess_kind(self, path: str) -> str:
        """Take a table for a model's if it has the same columns of scores as the likeliest."""
        if (table := self.upload.tables.get(path)) is None:
            return "logits"
        if "advice" in table["roles"]:
            return "advice"
        likeliest = self.upload.tables.get(self.upload.score_files[0], {}).get("scores", ())
        if not likeliest or {*map(as_key, table["scores"])} != {*map(as_key, likeliest)}:
            return ""
        return "probabilities" if table["are_shares"] else "logits"

    def _explanation(self, kind: str) -> forms.Field:
        usual, headings = USUAL_HEADINGS.get(kind, (kind,)), [*self._table_with]
        guesses = [heading for heading in headings if as_key(heading) in usual]
        beside_scores = (one for one in headings if self._guess_kind(self._table_with[one]))
        words = USUAL_WORDS.get(kind, ())
        guesses += [one for one in beside_scores if any(word in one.lower() for word in words)]
        meaning = f"Each cell has {EXPLANATIONS[kind]}."
        return _choice(f"As {kind}", meaning, "None", headings, next(iter(guesses), ""))

    def clean(self) -> None:
        if self.errors:
            return
        chosen, upload = self.cleaned_data, self.upload
        self.advisers = [
            (chosen[f"kind_{place}"], "_".join(chosen[f"name_{place}"].split()), path)
            for place, path in enumerate(upload.score_files)
            if chosen[f"kind_{place}"]
        ]
        if not self.advisers:
            raise forms.ValidationError({"kind_0": "Say which file holds predictions."})
        try:
            self.design = StudyFile.model_validate(self._adapted_values())
        except ValidationError as error:
            message = message_of(error.errors()[0]).on_page(LABELS)
            raise forms.ValidationError(capfirst(f"{message}.")) from None
        stimuli, named = self.design.stimuli, {c.adviser for c in self.design.conditions}
        if lacking := [factor for factor in stimuli.factors if factor not in self._table_with]:
            self.add_error("stimuli.factors", f"This design needs one, such as {lacking[0]}.")
        if not (upload.pictures or chosen["text"] or stimuli.fields):
            self.add_error("text", "Choose a column.")
        if absent := named - {None, *(name for _, name, _ in self.advisers)}:
            self.add_error(None, f"This design needs a model named {absent.pop()}. Rename one.")

    def _adapted_values(self) -> dict[str, Any]:
        """Return the chosen design's values, with the researcher's columns in place of its own."""
        chosen, tables = self.cleaned_data, self.upload.tables
        rows = max((table["rows"] for table in tables.values()), default=0)
        _, start = self.points[chosen["design"]]
        values = designs.for_items(start, sum(self.upload.pictures.values()) or rows)
        if chosen["stimuli.factors"]:
            designs.replace_factor(values, chosen["stimuli.factors"])
        for name in ("fields", "record", "options", "split"):
            values["stimuli"] |= {name: given} if (given := chosen[f"stimuli.{name}"]) else {}
        if chosen["lowest_accuracy"] is not None:
            values["stimuli"]["least_accuracy"] = chosen["lowest_accuracy"]
        explained = {k: heading for k in EXPLANATIONS if (heading := chosen[f"explanation_{k}"])}
        for kind, heading in explained.items():
            designs.replace_explanation(values, kind, as_key(heading))
        if chosen["design"] == designs.FROM_FILES:
            # An adviser has the explanations in its own file, and those in the items' file.
            shared, advisers = (self._table("text"), self._table("label")), {}
            for kind, name, path in self.advisers:
                held = {h for p in tables.keys() & {path, *shared} for h in tables[p]["headings"]}
                advisers[name] = (
                    kind,
                    [heading for heading in explained.values() if heading in held],
                )
            designs.add_advisers(values, advisers)
        return values

    def _table(self, role: str) -> str:
        return self._table_with.get(self.cleaned_data.get(role, ""), "")

    @property
    def options(self) -> list[str]:
        """The options of `build_stimuli` that name the files and their columns."""
        chosen = self.cleaned_data
        if pictures := [*self.upload.pictures]:
            files = {"images": chosen["images"] or os.path.commonpath(pictures) or "."}
        elif chosen["text"]:
            files = {"texts": self._table("text")}
        else:
            files = {"table": self._table("label") or self.upload.score_files[-1]}
        files["labels"] = self._table("label") or self._table("group")
        files["classes"] = chosen["classes"] and "Classes"
        # An empty heading turns a column off. Without any, the build looks for a usual one.
        columns = {"group": ""} if files["labels"] else {}
        columns |= {r: self._table(r) and chosen[r] for r in ROLES if chosen.get(r)}
        columns |= {"scores": chosen["score_columns"]} if chosen["score_columns"] else {}
        # A single adviser needs no name, unless the design calls it by one.
        is_named = len(self.advisers) > 1 or any(c.adviser for c in self.design.conditions)
        return [
            # With "=", a name that starts with a dash is never taken for an option.
            *(f"--{option}={path}" for option, path in files.items() if path),
            *(f"--{kind}={f'{name}=' * is_named}{path}" for kind, name, path in self.advisers),
            *(f"--columns={role}={heading}" for role, heading in columns.items()),
            *(f"--leave-out={kind}" for kind in LEAVE_OUT_CHOICES if chosen["leave_out"]),
            *["--decode-html"] * chosen["decode_html"],
        ]
