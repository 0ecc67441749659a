"""Read the Settings page, merge it with what is stored, and check it."""

from collections.abc import Collection, Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from pydantic import ValidationError

from labeling_study.console.settings_form.controls import (
    Choice,
    Control,
    Rows,
    Sent,
    Table,
    controls_of,
)
from labeling_study.errors import StudyError
from labeling_study.studies.console_pages import fingerprint, in_page_words
from labeling_study.studies.design.settings import Section
from labeling_study.studies.design.settings_file import message_of
from labeling_study.studies.models import Study
from labeling_study.studies.tasks import task_of
from user_errors import Message, SettingError

ALWAYS_EDITABLE = "recruiting."
CONFLICT = (
    "this was changed in another tab, or by a colleague, after you opened the page. Open Settings "
    "again to see that version, or save again to replace it with yours"
)


@dataclass
class Field:
    """A control on the page, with what it holds. `name` is its place, such as conditions.0.k."""

    form: "SettingsForm"
    name: str
    control: Control
    typed: Any
    label: str
    parent: "Field | None" = None

    @property
    def parts(self) -> list["Field"]:
        def part(key: str | int, control: Control) -> Field:
            label = f"{control.label} {key + 1}" if isinstance(key, int) else control.label
            return Field(self.form, f"{self.name}.{key}", control, self.typed[key], label, self)

        return [part(key, control) for key, control in self.control.parts(self.typed)]

    def walk(self) -> Iterator["Field"]:
        yield self
        for part in self.parts:
            yield from part.walk()

    @property
    def path(self) -> str:
        """The labels that lead to the field, such as "Condition 2, Name"."""
        parent = self.parent
        if parent and isinstance(parent.control, Rows):
            parent = parent.parent
        return f"{parent.path}, {self.label}" if parent else self.label

    @cached_property
    def help(self) -> str:
        return in_page_words(self.control.declared.description or "", self.form.study)

    @property
    def error(self) -> str:
        return self.form.errors.get(self.name, "")

    @property
    def options(self) -> list[tuple[str, str]]:
        """A choice's values, each with its label."""
        assert isinstance(self.control, Choice)
        if self.control.source and self.parent:
            return [(o, o) for o in ("", *self.parent.typed[self.control.source].splitlines())]
        return [(option, str(option).replace("_", " ")) for option in self.control.options]

    @property
    def kind(self) -> str:
        assert isinstance(self.control, Table)
        return self.control.kind_of(self.typed)

    @property
    def kind_label(self) -> str:
        return self.kind.replace("_", " ")

    @property
    def summary(self) -> str:
        """What tells a closed row from the others."""
        return str(next(filter(None, map(self.typed.get, ("text", "name"))), ""))

    @property
    def is_open(self) -> bool:
        return any(
            f"{n}.".startswith(f"{self.name}.") for n in (*self.form.open, *self.form.errors)
        )

    @property
    def is_disabled(self) -> bool:
        return self.name not in self.form.shown

    def value(self, currency: str) -> Any:
        """Return the value to check. If what was typed can't be read, the form gets an error."""
        if isinstance(self.control, Table):
            return {part.control.key: part.value(currency) for part in self.parts}
        if isinstance(self.control, Rows):
            return [part.value(currency) for part in self.parts]
        try:
            return self.control.parse(self.typed, currency)
        except SettingError as error:
            self.form.add_error(error.message, self.name)
            return self.typed


class SettingsForm:
    """The settings of a study, as they are stored or as the page has sent them.

    Only the settings that the researcher edited are applied, so that a page left open in another
    tab undoes nothing. To tell which those are, the page sends back a fingerprint of what each
    showed. A list of rows counts as one setting.
    """

    def __init__(self, study: Study, sent: Sent, open_rows: Collection[str] = ()) -> None:
        self.study, self.model, self.open = study, task_of(study).settings_model, set(open_rows)
        self.errors: dict[str, str] = {}
        self.fields: dict[str, Field] = {}
        self._stored: dict[str, Any] = {}
        self._values = self.model.from_stored(study.settings).model_dump(mode="json")
        was_shown = dict(entry.partition(":")[::2] for entry in sent.get("shown", "").split())
        for name, control, value in self._settings():
            typed = self._stored[name] = control.show(value)
            if name in was_shown:
                typed = control.read(sent, name, typed)
            self.fields[name] = Field(self, name, control, typed, control.label)
        self.shown = was_shown or {
            name: fingerprint(typed)
            for name, typed in self._stored.items()
            if name.startswith(ALWAYS_EDITABLE) or not study.is_frozen
        }

    def _settings(self) -> Iterator[tuple[str, Control, Any]]:
        hidden = task_of(self.study).hidden_settings(self.study)
        for section, control in controls_of(self.model).items():
            value = self._values[section]
            if section in hidden:
                continue
            if not isinstance(control, Table):
                yield section, control, value
            for key, part in control.parts(value) if isinstance(control, Table) else ():
                if (name := f"{section}.{key}") not in hidden:
                    yield name, part, value[key]

    @cached_property
    def _every_field(self) -> dict[str, Field]:
        return {part.name: part for field in self.fields.values() for part in field.walk()}

    def edit_rows(self, edit: str) -> str:
        """Carry out "add LIST", or "up ROW", "down ROW" or "remove ROW". Return what to focus."""
        verb, _, name = edit.partition(" ")
        list_name, _, number = (name, "", "0") if verb == "add" else name.rpartition(".")
        field = self._every_field.get(list_name)
        if not (field and isinstance(field.control, Rows) and name in self._every_field):
            return name
        del self._every_field
        rows, place = field.typed, int(number)
        self.open = {row for row in self.open if not row.startswith(f"{list_name}.")}
        if verb == "add" and len(rows) < field.control.max_rows:
            rows.append(field.control.new_row(rows))
            added = field.parts[-1]
            self.open |= {part.name for part in added.walk()}
            return added.name
        if verb == "remove":
            del rows[place]
        elif verb in ("up", "down"):
            target = min(max(place + (1 if verb == "down" else -1), 0), len(rows) - 1)
            rows.insert(target, rows.pop(place))
            return f"{verb}_{list_name}.{target}"
        return f"add_{list_name}"

    def merge(self) -> None:
        """Take the stored value of each setting that was not edited, and note any edited twice."""
        for name in self.shown.keys() & self.fields.keys():
            sent, stored = fingerprint(self.fields[name].typed), fingerprint(self._stored[name])
            if sent == self.shown[name]:
                self.fields[name].typed = self._stored[name]
            elif stored not in (self.shown[name], sent):
                self.add_error(Message.of(CONFLICT), name)
            self.shown[name] = stored

    def design(self) -> Section | None:
        """Return the settings that the form holds, or `None` and fill in `errors`."""
        values = {k: dict(v) if isinstance(v, dict) else v for k, v in self._values.items()}
        currency = self.fields["study.currency"].typed
        for name, field in self.fields.items():
            section, _, key = name.rpartition(".")
            table = values[section] if section else values
            if field.typed != self._stored[name]:
                table[key] = field.value(currency)
            # An untouched default is left out, so that a newly chosen preset can set it.
            elif (
                isinstance(table[key], str | bool) and table[key] == field.control.declared.default
            ):
                del table[key]
        try:
            context = {"folder": None, "frozen": self.study.is_frozen}
            design = self.model.model_validate(values, context=context)
            if not self.errors:
                task_of(self.study).check(self.study, design)
                return design
        except ValidationError as error:
            for problem in error.errors():
                self.add_error(message_of(problem), ".".join(map(str, problem["loc"])))
        except StudyError as error:
            self.add_error(error.message)
        return None

    def add_error(self, message: Message, name: str = "") -> None:
        """Note a problem at the field that holds `name`, or else at the message's own place."""
        while name and name not in self._every_field:
            name = name.rpartition(".")[0]
        name = name or (message.place if message.place in self._every_field else "")
        words = in_page_words(message, self.study).rstrip(".")
        self.errors.setdefault(name, f"{words[:1].upper()}{words[1:]}.")

    def problems(self) -> list[tuple[Field | None, str]]:
        return [(self._every_field.get(name), message) for name, message in self.errors.items()]
