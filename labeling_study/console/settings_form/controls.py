"""The form's controls: one for a single setting, a table of controls, and rows of tables.

A control is filled from a stored value, or from what the page sent, which is text. Either way it
holds what is `typed`, and `value` turns that into the setting.
"""

import re
import unicodedata
from collections.abc import Iterator
from decimal import Decimal
from functools import cached_property
from itertools import count
from typing import TYPE_CHECKING, Any

from pydantic.fields import FieldInfo

from labeling_study.studies.design.markdown_pictures import words_and_pictures
from labeling_study.studies.design.marks import Options, label_of, shape_of
from spreadsheets import typed_number
from user_errors import Message, SettingError, phrase

if TYPE_CHECKING:
    from labeling_study.console.settings_form.form import SettingsForm

MAX_ROWS, MAX_IN_SUMMARY = 100, 4
NOUNS = {"analysis.contrasts": "comparison", "analysis.conditions": "title"}
# What a row of these lists shows first. Its other settings are under "More options" until changed.
UP_FRONT = {
    "conditions": "name display k rounds adviser alpha explanations scores first_answer factors",
    "questionnaires": "name when conditions questions",
    "questionnaires.questions": "text kind options points labels min max required name",
    "analysis.contrasts": "name hypothesis outcome condition reference",
}


def parse_amount(typed: str, currency: str) -> Decimal:
    """Read an amount that is typed as 5, 5.50, 5,50 or with the study's currency, as $5."""
    text = typed.removeprefix(currency).removesuffix(currency)
    if signs := [sign for sign in text if unicodedata.category(sign) == "Sc"]:
        problem = "the study pays in {own}. Leave out {other}, or change {study.currency}"
        raise SettingError(phrase(problem, own=currency, other=signs[0]))
    return typed_number(text, remedy="enter an amount, such as 5.00", places=2)


class Control:
    """A setting on the page. `name` is its place, such as conditions.0.k."""

    def __init__(
        self, form: "SettingsForm", name: str, declared: FieldInfo, parent: "Control | None" = None
    ) -> None:
        self.form, self.name, self.declared, self.parent = form, name, declared, parent
        self.key, self.setting = name.rpartition(".")[2], re.sub(r"\.\d+", "", name)
        self.shape, self.label = shape_of(declared), label_of(self.key, declared)
        self.offered = form.options.get(self.setting) or self.shape.options
        # Where the study lists the values, the description only says what to write in a file.
        is_listed = self.widget == "choice" and not self.shape.options
        self.help = "" if is_listed else Message.of(declared.description or "").on_page(form.labels)
        self.parts: list[Control] = []
        self.typed: Any = ""
        self.was = ""

    def fill(self, given: Any) -> "Control":
        self.typed = self._as_text(self.shape.default if self.shape.is_fixed else given)
        return self

    def _as_text(self, given: Any) -> str:
        if isinstance(given, dict):
            given = [f"{name}: {level}" for name, level in given.items()]
        elif isinstance(given, bool):
            given = "on" if given else "off" * self.shape.is_optional
        elif isinstance(given, float):
            given = str(given).removesuffix(".0")
        elif self.shape.widget == "amount" and re.fullmatch(r"\d+\.\d", given or ""):
            given += "0"
        entries = given if isinstance(given, list) else ["" if given is None else given]
        text = re.sub(r"\r\n?", "\n", "\n".join(map(str, entries)))
        if self.shape.widget == "markdown":
            words, pictures = words_and_pictures(text)
            return "\n\n".join([words, *pictures])
        if self.shape.widget == "text":
            return text
        # A name in the data can have no spaces, so each becomes an underscore.
        if self.key == "name" and self.shape.limit("pattern"):
            return "_".join(text.split())
        lines = filter(None, map(str.strip, text.splitlines()))
        return ("\n" if self.shape.widget in ("list", "pairs") else " ").join(lines)

    def value(self) -> Any:
        """Return the value to check. If what was typed can't be read, the form gets an error."""
        try:
            return None if self.shape.is_optional and not self.typed else self._parse(self.renamed)
        except SettingError as error:
            self.form.add_error(error.message, self.name)
            return self.typed

    def _parse(self, text: str) -> Any:
        shape, lines = self.shape, text.splitlines()
        match shape.widget:
            case "tick":
                return text == "on"
            case "amount":
                return parse_amount(text, self.form.fields["study.currency"].typed)
            case "number" if shape.type is int:
                return int(typed_number(text, "enter a whole number", places=0))
            case "number":
                is_share = 1 in (shape.limit("le"), shape.limit("lt"))
                return shape.type(typed_number(text, is_share=is_share))
            case "list" if shape.type is float:
                return [float(typed_number(line, is_share=True)) for line in lines]
            case "list" if len(lines) > 1 or self.declared.annotation != str | list[str]:
                return lines
            case "pairs":
                pairs = [re.split(r"\s*[:=]\s*", line, maxsplit=1) for line in lines]
                if any(len(pair) < 2 for pair in pairs) or len(dict(pairs)) < len(pairs):
                    raise SettingError("give each name one level, as in “model: weak”")
                return dict(pairs)
        return text

    def walk(self) -> Iterator["Control"]:
        yield self
        for part in self.parts:
            yield from part.walk()

    @property
    def path(self) -> str:
        """The labels that lead to the control, such as "Condition 2, Name"."""
        parent = self.parent.parent if isinstance(self.parent, Rows) else self.parent
        return f"{parent.path}, {self.label}" if parent else self.label

    @property
    def words_and_pictures(self) -> tuple[str, list[str]]:
        """The text for a box, and its pictures' data, which the page keeps out of sight."""
        return words_and_pictures(self.typed) if self.widget == "markdown" else (self.typed, [])

    @property
    def error(self) -> str:
        return self.form.errors.get(self.name, "")

    @property
    def is_default(self) -> bool:
        return bool(self.typed == self._as_text(self.shape.default))

    @property
    def widget(self) -> str:
        if self.offered:
            return "ticks" if self.shape.widget in ("list", "pairs") else "choice"
        return self.shape.widget

    @cached_property
    def _from_source(self) -> dict[str, str]:
        """The options that come from another setting. A row's is its old name, with its new one."""
        source = self.offered.source if self.offered else ""
        if rows := self.form.fields.get(source):
            return {row.was: " ".join(row.typed["name"].split()) for row in rows.parts}
        lines = self.parent.typed.get(source, "") if source and self.parent else ""
        return {line: line for line in lines.splitlines()}

    @property
    def renamed(self) -> Any:
        """What is typed, with the new name of each condition or other row that it names."""
        if names := {old.lower(): new for old, new in self._from_source.items() if old != new}:
            return "\n".join(names.get(line.lower(), line) for line in self.typed.splitlines())
        return self.typed

    @cached_property
    def options(self) -> list[tuple[str, str, bool]]:
        """Each option's value and label, and whether it is chosen. What is chosen always stays."""
        if not self.offered:
            return []
        chosen, offered = self.typed.splitlines(), {**self.offered.labels, **self._from_source}
        # What is chosen keeps its own letter case and order, so that saving it changes nothing.
        spelled = {value.lower(): value for value in chosen if value not in offered}
        labels = {spelled.get(value.lower(), value): label for value, label in offered.items()}
        labels |= {value: f"{value} (not available)" for value in chosen if value not in labels}
        in_order = iter(chosen)
        values = [next(in_order) if value in chosen else value for value in labels]
        return [(value, labels[value], value in chosen) for value in values]


class Table(Control):
    """Settings that belong together. Where there are several kinds, one setting picks the rest.

    The page sends back the `_kind` that it showed, and the name that the table had at first, as
    `_was`. Other settings refer to the table by that name until the form is saved.
    """

    def fill(self, given: Any) -> Control:
        models, key, given = self.shape.models, self.shape.kind_key, dict(given or {})
        self.kind = given[key] = given.get(key) or next(iter(models))
        self.was = given.get("_was") or given.get("name", "")
        if given.get("_kind", self.kind) != self.kind:
            # A new kind brings its own defaults, and keeps what was changed from the old ones.
            given = {p.key: p.typed for p in self._parts(given["_kind"], given) if not p.is_default}
        self.parts = self._parts(self.kind, given)
        self.typed = {part.key: part.typed for part in self.parts}
        for part in (part for part in self.parts if part.key == key):
            part.offered = part.offered or Options.of(models)
            part.help = models.get(self.kind).__doc__ or ""
        return self

    def _parts(self, kind: str, given: dict[str, Any]) -> list[Control]:
        model = self.shape.models.get(kind) or next(iter(self.shape.models.values()))
        declared = model.model_fields.items()
        parts = (control_for(self.form, f"{self.name}.{key}", one, self) for key, one in declared)
        return [part.fill(given.get(part.key, part.shape.default)) for part in parts]

    def value(self) -> dict[str, Any]:
        return {part.key: part.value() for part in self.parts}

    @cached_property
    def up_front(self) -> list[Control]:
        parts = {part.key: part for part in self.parts}
        order = UP_FRONT.get(self.setting, " ".join(parts)).split()
        changed = [key for key, p in parts.items() if p.declared.is_required() or not p.is_default]
        return [parts[key] for key in dict.fromkeys(order + changed) if key in parts]

    @property
    def more(self) -> list[Control]:
        return [part for part in self.parts if part not in self.up_front]

    @property
    def summary(self) -> list[str]:
        """What tells a closed row from the others: its text or name, and what is chosen in it."""
        texts = {part.key: part.typed for part in self.parts if not part.offered}
        chosen = [label for p in self.up_front for _, label, is_chosen in p.options if is_chosen]
        if len(chosen) > MAX_IN_SUMMARY:
            chosen[MAX_IN_SUMMARY - 1 :] = [f"and {len(chosen) - MAX_IN_SUMMARY + 1} more"]
        return [texts.get("text") or texts.get("name") or self.label, *chosen]


class Rows(Control):
    """A list of tables, which are added, copied, moved and removed one by one."""

    def fill(self, given: Any) -> Control:
        rows = given.values() if isinstance(given, dict) else [{}] if given is None else given
        self._rows = [row for row in rows if isinstance(row, dict)]
        self.noun = NOUNS.get(self.setting, self.key.removesuffix("s"))
        self.parts, self.help = [], "" if self.parent else self.help
        for place, one in enumerate(self._rows):
            row = Table(self.form, f"{self.name}.{place}", self.declared, self).fill(one)
            row.label = f"{self.noun.capitalize()} {place + 1}"
            if any(part.key == "name" and not (part.typed or part.offered) for part in row.parts):
                row.fill(row.typed | {"name": self._free_name(), "_was": row.was})
            self.parts.append(row)
        self.typed = [row.typed for row in self.parts]
        self.is_full = len(self.parts) >= (self.shape.limit("max_length") or MAX_ROWS)
        return self

    def _free_name(self) -> str:
        taken = {row.get(key) for row in self._rows for key in ("name", "_was")}
        names = (f"{self.noun}{number}" for number in count(len(self.parts) + 1))
        return next(name for name in names if name not in taken)

    def value(self) -> list[Any]:
        return [row.value() for row in self.parts]

    def edit(self, verb: str, place: int) -> str:
        """Add, copy, remove or move a row up or down. Return the name of what to focus."""
        rows = self._rows
        if verb in ("add", "copy") and not self.is_full:
            self.fill([*rows, rows[place] | {"name": "", "_was": ""} if verb == "copy" else {}])
            return self.parts[-1].name
        if verb in ("up", "down"):
            target = min(max(place + (1 if verb == "down" else -1), 0), len(rows) - 1)
            rows.insert(target, rows.pop(place))
            return f"{verb}_{self.fill(rows).name}.{target}"
        if verb == "remove":
            self.fill(rows[:place] + rows[place + 1 :])
        return f"add_{self.name}"


def control_for(
    form: "SettingsForm", name: str, declared: FieldInfo, parent: Control | None = None
) -> Control:
    kind = {"rows": Rows, "table": Table}.get(shape_of(declared).widget, Control)
    return kind(form, name, declared, parent)
