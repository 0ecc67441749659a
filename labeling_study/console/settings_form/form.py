"""Read the Settings form, merge it with what is stored, and check it."""

from typing import Any

from django.http import QueryDict
from pydantic import ValidationError

from labeling_study.console.settings_form.controls import Control, Rows, control_for
from labeling_study.errors import StudyError
from labeling_study.studies.console_pages import fingerprint, labels_of
from labeling_study.studies.design.marks import settings_of
from labeling_study.studies.design.settings import Section
from labeling_study.studies.design.settings_file import message_of
from labeling_study.studies.models import Study
from labeling_study.studies.tasks import task_of
from user_errors import Message

CONFLICT = (
    "this was changed in another tab, or by a colleague, after you opened the page. Discard your "
    "changes to see that version, or save again to replace it with yours"
)


class SettingsForm:
    """The settings of a study, as they are stored or as the page has sent them.

    Only the settings that the researcher edited are applied, so that a page left open in another
    tab undoes nothing. To tell which those are, the page sends back a fingerprint of what each
    showed. A list of rows counts as one setting.
    """

    def __init__(self, study: Study, sent: QueryDict) -> None:
        self.study, self.task, self.labels = study, task_of(study), labels_of(study)
        stored = self.task.settings_model.from_stored(study.settings)
        self.options = stored.form_options(study)
        self.errors: dict[str, str] = {}
        self.fields: dict[str, Control] = {}
        self.rebuild_reason, self.hidden = "", self.task.hidden_settings(study)
        self._stored: dict[str, Control] = {}
        self._values = stored.model_dump(mode="json")
        typed = _nested({name: "\n".join(texts).replace("\0", "") for name, texts in sent.lists()})
        was_shown = dict(entry.partition(":")[::2] for entry in sent.get("shown", "").split())
        for name, declared in settings_of(type(stored), self.hidden):
            table, key = _place(self._values, name)
            self._stored[name] = control_for(self, name, declared).fill(table[key])
            given = _place(typed, name)[0].get(key, table[key]) if name in was_shown else table[key]
            self.fields[name] = control_for(self, name, declared).fill(given)
        self.shown = was_shown or {
            name: fingerprint(control.typed)
            for name, control in self._stored.items()
            if name.startswith("recruiting.") or not study.is_frozen
        }

    def find(self, name: str) -> Control | None:
        """Return the control of this name, or else the innermost one that holds it."""
        controls = (control for field in self.fields.values() for control in field.walk())
        around = [control for control in controls if f"{name}.".startswith(f"{control.name}.")]
        return around[-1] if around else None

    def edit_rows(self, edit: str) -> str:
        """Carry out an edit such as "add phases" or "up phases.1". Return what to focus."""
        verb, _, name = edit.partition(" ")
        control = self.find(name)
        if control and control.setting == "phases":
            phases, count = self.fields["phases"], self.fields["trials.count"]
            # The first phase takes over the study's number of trials, and the last gives it back.
            if verb == "add" and not phases.parts:
                phases.fill([{"count": count.typed}])
                count.fill("")
                return phases.parts[0].name
            if verb == "remove" and len(phases.parts) == 1:
                count.fill(phases.typed[0]["count"])
        if isinstance(control, Rows) and verb == "add":
            return control.edit(verb, 0)
        if control and isinstance(control.parent, Rows):
            return control.parent.edit(verb, int(control.key))
        return name

    def merge(self) -> None:
        """Take the stored value of each setting that was not edited, and note any edited twice."""
        for name in self.shown.keys() & self.fields.keys():
            sent, stored = (fingerprint(of[name].typed) for of in (self.fields, self._stored))
            if sent == self.shown[name]:
                self.fields[name] = self._stored[name]
            elif stored not in (self.shown[name], sent):
                self.add_error(Message.of(CONFLICT), name)
            self.shown[name] = stored

    def design(self) -> Section | None:
        """Return the settings that the form holds, or `None` and fill in `errors`."""
        for name, field in self.fields.items():
            table, key = _place(self._values, name)
            follows_renaming = any(part.renamed != part.typed for part in field.walk())
            if follows_renaming or field.typed != self._stored[name].typed:
                table[key] = field.value()
            # An untouched default is left out, so that a newly chosen preset can set it.
            elif isinstance(table[key], str | bool) and table[key] == field.declared.default:
                del table[key]
        try:
            context = {"folder": None, "frozen": self.study.is_frozen}
            design = self.task.settings_model.model_validate(self._values, context=context)
            if not self.errors:
                self.rebuild_reason = self.task.rebuild_reason(self.study, design)
                if not self.rebuild_reason:
                    self.task.check(self.study, design)
                return design
        except ValidationError as error:
            for problem in error.errors():
                self.add_error(message_of(problem), ".".join(map(str, problem["loc"])))
        except StudyError as error:
            self.add_error(error.message)
        return None

    def add_error(self, message: Message, name: str = "") -> None:
        """Note a problem at the control that holds `name`, or else at the message's own place."""
        control = self.find(name) or self.find(message.place)
        words = message.on_page(self.labels).rstrip(".")
        self.errors.setdefault(control.name if control else "", f"{words[:1].upper()}{words[1:]}.")

    def problems(self) -> list[tuple[Control | None, str]]:
        return [(self.find(name), message) for name, message in self.errors.items()]


def _place(values: dict[str, Any], name: str) -> tuple[dict[str, Any], str]:
    """Return the table that holds a setting such as study.title, and the setting's key in it."""
    section, _, key = name.rpartition(".")
    return values.get(section, {}) if section else values, key


def _nested(flat: dict[str, str]) -> Any:
    """Turn {"a.b": "text"} into {"a": {"b": "text"}}, in the same order."""
    if flat.keys() == {""}:
        return flat[""]
    groups: dict[str, dict[str, str]] = {}
    for name, text in flat.items():
        key, _, rest = name.partition(".")
        groups.setdefault(key, {})[rest] = text
    return {key: _nested(group) for key, group in groups.items()}
