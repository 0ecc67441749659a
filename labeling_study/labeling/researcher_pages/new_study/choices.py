"""The form that says what the uploaded files hold, and so stands for options of `build_stimuli`."""

import os
import re
from collections.abc import Iterable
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
from stimuli_pipeline.settings import ADVISER_NAME, MAX_STIMULI

MAX_OFFERED = 100
# The choices that turn a column off, where leaving it empty means something else.
TURNED_OFF = {"id": "None: number the rows", "split": "None: use every row"}
# For each role of --columns: its label, what it means, and what to call the choice of no column.
ROLES = {
    "file": ("Picture", "Its file’s name, in every table.", ""),
    "text": ("Text", "What participants read.", "None: only the fields"),
    "id": ("Id", "What names an item, in every table.", ""),
    "label": ("True label", "The right answer.", "None: folders, or columns of 0 and 1"),
    "group": ("Group", "Such as a patient. A group is not split for calibration.", "None"),
    "split": ("Split", "It marks training items, which are left out.", "A usual one, if any"),
}
# The settings of [stimuli] that name one column, or several, each with its label and its meaning.
COLUMN_SETTINGS = {
    "factors": ("Factor", "A property to balance the trials over, and to analyse by."),
    "fields": ("Fields", "Shown as a small table. Hold Ctrl or ⌘ to choose several."),
    "record": ("Recorded columns", "Exported and analysed, and not balanced over."),
    "options": ("Options", "Each item’s own labels to choose from, with | between them."),
    "split": ("Calibration split", "It says “calibration” or “test”, in place of a random split."),
}
ADVISER_KINDS = {
    "": "No predictions",
    "probabilities": "Probabilities or votes, by class",
    "logits": "Logits, by class",
    "advice": "Advice as labels, with no scores",
}
EXPLANATION_KINDS = [kind for kind, block in BLOCKS.items() if block.cell_form]
USUAL_HEADINGS = {"text": ("explanation", "note"), "overlay": ("overlay", "saliency")}
# The label of the field that stands for each option and setting, for the build's messages.
LABELS = {
    **{f"--columns {role}=": label for role, (label, *_) in ROLES.items()},
    **{f"stimuli.{name}": label for name, (label, _) in COLUMN_SETTINGS.items()},
    "--logits": "Logits",
    "--probabilities": "Probabilities",
    "stimuli.explanations": "Explanations",
    "stimuli.least_accuracy": "Lowest accuracy",
    "--classes": "Classes",
    "--columns scores=": "Score columns",
    "--decode-html": "Decode HTML",
    "--leave-out": "Leave out incomplete items",
}


def _choice(label: str, meaning: str, values: Iterable[str], none: str = "None") -> forms.Field:
    return forms.ChoiceField(
        choices=[("", none or "Choose a column"), *((value, value) for value in values)],
        label=label,
        help_text=meaning,
        required=not none,
        error_messages={"required": "Choose a column."},
    )


class ChoicesForm(forms.Form):
    """What to build from an upload. Once it is valid, it has the `design` and the `options`."""

    classes = forms.CharField(
        required=False,
        widget=forms.Textarea({"rows": 3}),
        help_text="One to a line, in the model’s order, if the columns of scores are numbered.",
    )
    score_columns = forms.CharField(
        required=False, help_text="Their headings in the order of the classes, with commas between."
    )
    least_accuracy = forms.FloatField(
        label=LABELS["stimuli.least_accuracy"],
        required=False,
        help_text="A model near chance often means that files are mixed up. 0 accepts any model.",
    )
    decode_html = forms.BooleanField(
        label=LABELS["--decode-html"],
        required=False,
        help_text="Turn the tags and entities of scraped texts into plain text.",
    )
    leave_out = forms.BooleanField(
        label=LABELS["--leave-out"],
        required=False,
        help_text="Go on without items that lack a label, a file or scores.",
    )

    def __init__(self, upload: Upload, data: Any, initial: Any = None) -> None:
        super().__init__(data, initial=initial, label_suffix="")
        self.upload, self.points = upload, designs.starting_points(upload.own_design)
        self._columns = {
            f"{heading} in {path}" if len(upload.tables) > 1 else heading: (path, heading)
            for path, table in upload.tables.items()
            for heading in sorted(table["headings"], key=table["scores"].count)[:MAX_OFFERED]
        }
        self._headings = [*dict.fromkeys(heading for _, heading in self._columns.values())]
        parts = {
            "remedies": self.fields,
            "columns": self._item_fields(),
            "advisers": self._adviser_fields(),
            "explanations": {f"explanation_{k}": self._explanation(k) for k in EXPLANATION_KINDS},
        }
        rare = "group", "split", "stimuli.record", "stimuli.options", "stimuli.split", "images"
        parts["rare"] = {
            name: parts["columns"].pop(name) for name in rare if name in parts["columns"]
        }
        self.fields = {name: field for part in parts.values() for name, field in part.items()}
        self.fields["design"] = forms.ChoiceField(
            choices=[(name, name) for name in self.points], initial=next(iter(self.points))
        )
        self.parts = {title: [self[name] for name in part] for title, part in parts.items()}

    def _item_fields(self) -> dict[str, forms.Field]:
        fields, unused = {}, ("text", "id") if self.upload.pictures else ("file",)
        for role in (role for role in ROLES if role not in unused and self.upload.tables):
            (label, meaning, none), off = ROLES[role], TURNED_OFF.get(role)
            fields[role] = _choice(label, meaning, filter(None, [*self._columns, off]), none)
            # The rows of two files are paired by their order only if the researcher says so.
            is_numbered = role == "id" and len(self.upload.score_files) == 1
            fields[role].initial = self._guess(role) or (off if is_numbered else "")
        for name, (label, meaning) in COLUMN_SETTINGS.items():
            fields[f"stimuli.{name}"] = _choice(label, meaning, self._headings)
            if name in ("fields", "record"):
                fields[f"stimuli.{name}"] = forms.MultipleChoiceField(
                    choices={heading: heading for heading in self._headings},
                    label=label,
                    help_text=meaning,
                    required=False,
                )
        if paths := [*map(PurePosixPath, self.upload.pictures)]:
            folders = sorted({str(f) for path in paths for f in (path, *path.parents[:-1])})
            meaning = "Choose one if other folders hold explanations."
            fields["images"] = _choice("Folder of the items", meaning, folders[:MAX_OFFERED], "All")
        return fields

    def _guess(self, role: str) -> str:
        tables, scores = self.upload.tables, self.upload.score_files[0]
        # A label beside the scores may be the predicted one, so another table's comes first, and
        # so do the names of the pictures' folders.
        paths = sorted(tables, key=lambda path: (bool(self._guess_kind(path)), path == scores))
        if role in ("label", "group") and len(self.upload.item_folders) > 1:
            paths = [path for path in paths if not self._guess_kind(path)]
        keys = {column: key for key, column in self._columns.items()}
        guesses = (keys.get((path, tables[path]["roles"].get(role, ""))) for path in paths)
        return next(filter(None, guesses), "")

    def _adviser_fields(self) -> dict[str, forms.Field]:
        """Return two fields for each file that could be an adviser's: its kind, and its name."""
        fields: dict[str, forms.Field] = {}
        for place, path in enumerate(self.upload.score_files):
            fields[f"kind_{place}"] = forms.ChoiceField(
                label=f"{path} holds",
                choices=ADVISER_KINDS,
                required=False,
                initial=self._guess_kind(path),
            )
            fields[f"name_{place}"] = forms.RegexField(
                f"^{ADVISER_NAME}$",
                label=f"Name of the model in {path}",
                initial="_".join(re.findall(r"[^\W\d_]\w*", PurePosixPath(path).stem))[:20]
                or "model",
                error_messages={"invalid": "Use up to 40 letters, digits and _, with no spaces."},
            )
        return fields

    def _guess_kind(self, path: str) -> str:
        """Take a table for a model's if it has the same columns of scores as the likeliest."""
        if (table := self.upload.tables.get(path)) is None:
            return "logits"
        if "advice" in table["roles"]:
            return "advice"
        likeliest = self.upload.tables.get(self.upload.score_files[0])
        if not (likeliest and table["scores"] and {*table["scores"]} == {*likeliest["scores"]}):
            return ""
        return "probabilities" if table["are_shares"] else "logits"

    def _explanation(self, kind: str) -> forms.Field:
        field = _choice(capfirst(kind), f"Each cell has {BLOCKS[kind].cell_form}.", self._headings)
        usual = USUAL_HEADINGS.get(kind, (kind,))
        field.initial = next(
            (heading for heading in self._headings if as_key(heading) in usual), ""
        )
        return field

    def clean(self) -> None:
        if self.errors:
            return
        chosen = self.cleaned_data
        self.advisers = [
            (chosen[f"kind_{place}"], chosen[f"name_{place}"], path)
            for place, path in enumerate(self.upload.score_files)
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
        if lacking := [factor for factor in stimuli.factors if factor not in self._headings]:
            self.add_error("stimuli.factors", f"This design needs one, such as {lacking[0]}.")
        if not (self.upload.pictures or chosen.get("text") or stimuli.fields):
            self.add_error("text" if "text" in self.fields else None, "Choose a column.")
        if absent := sorted(named - {None, *(name for _, name, _ in self.advisers)}, key=str):
            self.add_error(
                None, f"This design needs a model named {absent[0]}. Give one that name."
            )

    def _adapted_values(self) -> dict[str, Any]:
        """Return the chosen design's values, with the researcher's columns in place of its own."""
        chosen, tables = self.cleaned_data, self.upload.tables
        values = designs.given_values(start := self.points[chosen["design"]].design)
        stimuli, headings = values["stimuli"], []
        for name in (name for name in COLUMN_SETTINGS if chosen[f"stimuli.{name}"]):
            if name == "factors":
                designs.replace_factor(values, chosen["stimuli.factors"])
            else:
                stimuli[name] = chosen[f"stimuli.{name}"]
        for kind in (kind for kind in EXPLANATION_KINDS if chosen[f"explanation_{kind}"]):
            headings.append(heading := chosen[f"explanation_{kind}"])
            designs.replace_explanation(values, kind, as_key(heading))
        if chosen["least_accuracy"] is not None:
            stimuli["least_accuracy"] = chosen["least_accuracy"]
        rows = max((table["rows"] for table in tables.values()), default=0)
        held_out = (sum(self.upload.pictures.values()) or rows) * (
            1 - start.stimuli.calibration_share
        )
        if stimuli.get("count", 0) > held_out - start.trials.practice:
            del stimuli["count"]
        if start.stimuli.sampling == "all" and held_out > MAX_STIMULI:
            stimuli["sampling"] = "random"
        if chosen["design"] == designs.FROM_FILES:
            # An adviser has the explanations in its own file, and those in the items' file.
            shared = {self._column(role)[0] for role in ("text", "label")}
            advisers = {}
            for kind, name, path in self.advisers:
                held = {h for p in tables.keys() & {path, *shared} for h in tables[p]["headings"]}
                advisers[name] = kind, [heading for heading in headings if heading in held]
            designs.add_advisers(values, advisers)
        return values

    def _column(self, role: str) -> tuple[str, str]:
        """Return the table and the heading that were chosen for a role, or two empty texts."""
        return self._columns.get(self.cleaned_data.get(role, ""), ("", ""))

    @property
    def options(self) -> list[str]:
        """The options of `build_stimuli` that name the files and their columns."""
        chosen, labels = self.cleaned_data, self._column("label")[0]
        if pictures := [*self.upload.pictures]:
            files = {"images": chosen["images"] or os.path.commonpath(pictures) or "."}
        else:
            files = {"texts": self._column("text")[0]} if chosen["text"] else {"table": labels}
        files["labels"] = labels or self._column("group")[0]
        files["classes"] = "Classes" if chosen["classes"] else ""
        # An empty heading turns a column off. Without any, the build looks for a usual one.
        columns = {role: self._column(role)[1] for role in ROLES if chosen.get(role)}
        columns |= {"group": self._column("group")[1]} if files["labels"] else {}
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
