"""The form that says which column is which, and so stands for the options of `build_stimuli`."""

import os
from typing import Any

from django import forms
from django.utils.text import capfirst
from pydantic import ValidationError

from labeling_study.labeling.design.settings import StudyFile
from labeling_study.labeling.researcher_pages.new_study import designs, extras
from labeling_study.labeling.researcher_pages.new_study.uploads import Upload
from labeling_study.studies.design.marks import label_of
from labeling_study.studies.design.settings_file import message_of
from spreadsheets import typed_number
from stimuli_pipeline.notes import LEAVE_OUT_CHOICES
from stimuli_pipeline.set_methods import SET_METHODS
from stimuli_pipeline.settings import SAMPLERS
from user_errors import Message

MAX_COLUMNS_OFFERED = 100
# The choices that turn a column off, where leaving it empty means something else.
TURNED_OFF = {"id": "None: number the rows", "split": "None: use every row"}
# For each role: its label, what it means, and what to call the choice of no column, if it has one.
ROLES = {
    "file": ("Picture", "Its file’s name, in every table.", None),
    "text": ("Text", "What participants read.", "None: only the fields below"),
    "id": ("Id", "What names a text, in every table.", None),
    "label": ("True label", "The right answer.", "None: folders, or columns of 0 and 1"),
    "group": (
        "Group",
        "Items of one group, such as a patient, are not split for calibration.",
        "None",
    ),
    "note": ("Note", "An explanation, which a condition can show.", "None"),
    "split": (
        "Split",
        "It marks training items, which are left out.",
        "A usual one, if there is one",
    ),
    "factor": ("Factor", "A property to balance the trials over, and to analyse by.", "None"),
}
# The settings that are fixed once the stimuli are built, each with its section of study.toml.
SETTINGS = {
    **dict.fromkeys(("sampling", "count", "calibration_share", "alpha", "method"), "stimuli"),
    **dict.fromkeys(("coverage_for", "match_top_k", "least_accuracy"), "stimuli"),
    "practice": "trials",
}
_DECLARED = {n: type(getattr(StudyFile(), s)).model_fields[n] for n, s in SETTINGS.items()}
# The label of the field that stands for each option and setting.
LABELS = {
    **{f"--columns {role}=": label for role, (label, *_) in ROLES.items()},
    **{f"{SETTINGS[name]}.{name}": label_of(name, field) for name, field in _DECLARED.items()},
    **dict.fromkeys(("--logits", "--probabilities"), "Kind of score"),
    **extras.COLUMN_LABELS,
    "stimuli.factors": "Factor",
    "stimuli.explanations": "Explanation",
    "--classes": "Classes",
    "--columns scores=": "Score columns",
    "--decode-html": "Decode HTML",
    "--leave-out": "Leave out incomplete items",
}
SCORE_KINDS = {"probabilities": "Probabilities", "logits": "Logits"}
SETTING_CHOICES = {"sampling": [*SAMPLERS], "method": [*SET_METHODS]}


def in_page_words(message: Message) -> str:
    return message.on_page(LABELS)


class ChoicesForm(forms.Form):
    """What to build from an upload. Once it is valid, it has the `design` and the `options`."""

    def __init__(self, upload: Upload, data: Any, initial: Any = None) -> None:
        super().__init__(data, initial=initial, label_suffix="")
        self.upload, self.points = upload, designs.starting_points(upload.own_design)
        self._columns = {
            f"{heading} in {path}" if len(upload.tables) > 1 else heading: (path, heading)
            for path, table in upload.tables.items()
            for heading in sorted(table["headings"], key=set(table["scores"]).__contains__)[
                :MAX_COLUMNS_OFFERED
            ]
        }
        unused = ("text", "id") if upload.pictures else ("file",)
        roles = [role for role in ROLES if role not in unused and upload.tables]
        self.fields = {role: self._column_field(role) for role in roles}
        self._add_score_fields()
        headings = [*dict.fromkeys(heading for _, heading in self._columns.values())]
        named = {c.adviser for point in self.points.values() for c in point.design.conditions}
        self.extras = dict([*extras.column_fields(headings), *extras.adviser_fields(upload, named)])
        self.extras |= {"images": extras.folder_field(upload)} if upload.pictures else {}
        self.fields |= self.extras
        self.fields["design"] = forms.ChoiceField(
            choices=[(name, point.title) for name, point in self.points.items()],
            initial=(first := next(iter(self.points))),
        )
        for name, value in self.settings_of(first).items():
            self.fields[name] = _setting_field(name, value)

    def _column_field(self, role: str) -> forms.Field:
        (label, meaning, none), files = ROLES[role], self.upload.score_files
        extra = [TURNED_OFF[role]] if role in TURNED_OFF else []
        return forms.ChoiceField(
            choices=[("", none or "Choose a column"), *((k, k) for k in (*self._columns, *extra))],
            label=label,
            required=none is None,
            # The rows of two files are paired by their order only if the researcher says so.
            initial=self._guess(role) or (extra[0] if role == "id" and len(files) == 1 else ""),
            help_text=meaning,
            error_messages={"required": "Choose a column."},
        )

    def _guess(self, role: str) -> str:
        tables, scores = self.upload.tables, self.upload.score_files[0]
        # A label beside the scores may be the predicted one, so another table's comes first, and
        # so do the names of the pictures' folders.
        paths = sorted(tables, key=lambda path: path == scores)
        if role in ("label", "group") and len(self.upload.item_folders) > 1:
            paths = [path for path in paths if path != scores]
        keys = {column: key for key, column in self._columns.items()}
        guesses = (keys.get((path, tables[path]["roles"].get(role, ""))) for path in paths)
        return next(filter(None, guesses), "")

    def _add_score_fields(self) -> None:
        files, tables = self.upload.score_files, self.upload.tables
        given = [path for path in tables if "advice" in tables[path]["roles"]]
        first = next((path for path in files if path not in given), "")
        table = tables.get(first)
        self.fields["scores"] = forms.ChoiceField(
            label="Predictions",
            choices=[*((path, path) for path in files), ("", "None: only labels as given")],
            required=False,
            initial="" if given and table and not table["scores"] else first,
            help_text="A column of scores for each class, headed by its name.",
        )
        self.fields["kind"] = forms.ChoiceField(
            label=LABELS["--logits"],
            choices=SCORE_KINDS,
            initial="probabilities" if table and table["are_shares"] else "logits",
            help_text="Any scores from 0 up, such as votes, count as probabilities.",
        )
        self.fields["classes"] = forms.CharField(
            required=False,
            widget=forms.Textarea({"rows": 3}),
            help_text="One to a line, in the model’s order. They are needed only if the columns "
            "are numbered, or if some column of fractions is no class.",
        )
        self.fields["score_columns"] = forms.CharField(
            required=False,
            help_text="Their headings in the order of the classes, with commas between them. They "
            "are needed only if the build asks for them.",
        )
        if not self.upload.pictures:
            self.fields["decode_html"] = forms.BooleanField(
                label=LABELS["--decode-html"],
                required=False,
                help_text="Turn the tags and entities of scraped texts into plain text.",
            )
        self.fields["leave_out"] = forms.BooleanField(
            label=LABELS["--leave-out"],
            required=False,
            help_text="Go on without items that lack a label, a file or scores.",
        )

    def settings_of(self, name: str) -> dict[str, Any]:
        """Return what a starting point fills the settings' fields with. "" is the default."""
        design = self.points[name].design
        given = designs.given_values(design)
        values = {setting: given[section].get(setting, "") for setting, section in SETTINGS.items()}
        rows = [table["rows"] for table in self.upload.tables.values() if "text" in table["roles"]]
        items = sum(self.upload.pictures.values()) or max(rows, default=0)
        held_out = items * (1 - design.stimuli.calibration_share) - design.trials.practice
        if (design.stimuli.count or 0) > held_out:
            values["count"] = ""
        return values | {setting: getattr(design.stimuli, setting) for setting in SETTING_CHOICES}

    def clean(self) -> None:
        if self.errors:
            return
        chosen, factor = self.cleaned_data, self._column("factor")[1]
        start = self.points[chosen["design"]].design
        headings = {heading for _, heading in self._columns.values()}
        if not factor and (lacking := [f for f in start.stimuli.factors if f not in headings]):
            self.add_error("factor", f"This design needs one, such as {lacking[0]}.")
        changes = {(section, name): chosen[name] for name, section in SETTINGS.items()}
        try:
            adapted = designs.adapted(start, changes, factor)
            self.design = extras.with_columns(designs.given_values(adapted), chosen)
        except ValidationError as error:
            message = message_of(problem := error.errors()[0])
            place = [*message.place.split("."), *problem["loc"]]
            name = (
                "factor"
                if "factors" in problem["loc"]
                else next((n for n in place if n in SETTINGS), None)
            )
            self.add_error(name and str(name), capfirst(f"{in_page_words(message)}."))
            return
        if not (self.upload.pictures or chosen.get("text") or self.design.stimuli.fields):
            self.add_error("text" if "text" in self.fields else None, "Choose a column.")
        if not (names := [name for _, name, _ in extras.adviser_options(self.upload, chosen)]):
            self.add_error("scores", "Choose a file, or say below which one has labels as given.")
        elif absent := sorted({c.adviser for c in start.conditions if c.adviser} - {*names}):
            remedy = f"This design needs an adviser named {absent[0]}. Give a file that name."
            self.add_error(None, remedy)

    def _column(self, role: str) -> tuple[str, str]:
        """Return the table and the heading that were chosen for a role, or two empty texts."""
        return self._columns.get(self.cleaned_data.get(role, ""), ("", ""))

    @property
    def options(self) -> list[str]:
        """The options of `build_stimuli` that name the files and their columns."""
        chosen, labels = self.cleaned_data, self._column("label")[0]
        if self.upload.pictures:
            files = {
                "images": chosen["images"] or os.path.commonpath([*self.upload.pictures]) or "."
            }
        elif chosen["text"]:
            files = {"texts": self._column("text")[0]}
        else:
            files = {"table": labels}
        files["labels"] = labels or self._column("group")[0]
        advisers = extras.adviser_options(self.upload, chosen)
        # A single adviser needs no name, unless the design calls it by one.
        is_named = len(advisers) > 1 or any(c.adviser for c in self.design.conditions)
        columns = {role: self._column(role)[1] for role in ROLES if role in self.fields}
        # An empty heading turns a column off, which these can't be.
        for role in ("factor", *["label"] * (not labels), *["group"] * (not files["labels"])):
            columns.pop(role, None)
        columns |= {"scores": chosen["score_columns"]} if chosen["score_columns"] else {}
        for role in (role for role in ("split", "text") if not chosen.get(role)):
            columns.pop(role, None)
        return [
            # With "=", a name that starts with a dash is never taken for an option.
            *(f"--{option}={path}" for option, path in files.items() if path),
            *(f"--{option}={f'{name}=' * is_named}{path}" for option, name, path in advisers),
            *(f"--columns={role}={heading}" for role, heading in columns.items()),
            *(f"--leave-out={kind}" for kind in LEAVE_OUT_CHOICES if chosen["leave_out"]),
            *["--decode-html"] * chosen.get("decode_html", False),
        ]


def _setting_field(name: str, value: Any) -> forms.Field:
    """Return a field for a setting, from its declaration, which also checks what is typed."""
    declared = _DECLARED[name]
    options = {"initial": value, "help_text": in_page_words(Message.of(declared.description or ""))}
    if name in SETTING_CHOICES:
        return forms.ChoiceField(choices=[(key, key) for key in SETTING_CHOICES[name]], **options)
    widget = forms.TextInput({"placeholder": declared.default or ""})
    kinds: dict[Any, Any] = {float: _ShareField, str: forms.CharField}
    kind = kinds.get(declared.annotation, forms.IntegerField)
    return kind(required=False, widget=widget, **options)


class _ShareField(forms.FloatField):
    def to_python(self, value: Any) -> Any:
        try:
            return (
                None
                if value in self.empty_values
                else float(typed_number(str(value), is_share=True))
            )
        except ValueError:
            raise forms.ValidationError("Enter a share, such as 0.1 or 10%.") from None
