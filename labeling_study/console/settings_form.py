"""A form for a study's settings, made from the models that declare them."""

import tomllib
from collections.abc import Iterator, Sequence
from decimal import Decimal
from typing import Any, Literal, get_args, get_origin

from django import forms
from pydantic import BaseModel, ValidationError
from pydantic.fields import FieldInfo

from labeling_study.studies.design.settings import LONG_TEXT
from labeling_study.studies.design.settings_file import explain, toml_value

Place = tuple[str, ...]
ALWAYS_EDITABLE = "recruiting"


class _TomlField(forms.CharField):
    """A list or a table, written as in study.toml."""

    def clean(self, value: Any) -> Any:
        try:
            return tomllib.loads(f"value = {super().clean(value) or '[]'}")["value"]
        except (tomllib.TOMLDecodeError, RecursionError):
            raise forms.ValidationError(
                "Write this as in study.toml: text in straight quotes, a comma between entries, "
                "and each { … } on one line."
            ) from None


class SettingsForm(forms.Form):
    """When it is valid, `design` holds the new settings."""

    def __init__(self, design: BaseModel, fixed: Sequence[str], is_frozen: bool, data: Any) -> None:
        super().__init__(data, label_suffix="")
        self.design = design
        self._declared = {p: field for p, field, _ in _settings(design) if p[0] not in fixed}
        for place, declared, value in _settings(design):
            if place in self._declared:
                field = self.fields[".".join(place)] = _field(declared, value)
                field.label = place[-1].replace("_", " ").capitalize()
                field.help_text, field.required = declared.description or "", False
                field.disabled = is_frozen and place[0] != ALWAYS_EDITABLE

    def sections(self) -> dict[str, list[forms.BoundField]]:
        sections: dict[str, list[forms.BoundField]] = {}
        for place in self._declared:
            sections.setdefault(place[0], []).append(self[".".join(place)])
        return sections

    def clean(self) -> None:
        if self.errors:
            return
        values = self.design.model_dump(mode="json")
        for place, declared in self._declared.items():
            if self.fields[name := ".".join(place)].disabled:
                continue
            table, value = values[place[0]] if place[1:] else values, self.cleaned_data[name]
            table[place[-1]] = value.replace("\r\n", "\n") if isinstance(value, str) else value
            # What is at its default is left out, so that a preset can set it.
            if isinstance(value, str | bool) and value == declared.default:
                del table[place[-1]]
        try:
            self.design = type(self.design).model_validate(values, context={"folder": None})
        except ValidationError as error:
            for problem in error.errors():
                names = (".".join(map(str, problem["loc"][:depth])) for depth in (2, 1))
                self.add_error(next((n for n in names if n in self.fields), None), explain(problem))


def _settings(design: BaseModel) -> Iterator[tuple[Place, FieldInfo, Any]]:
    for name, value in design:
        if isinstance(value, BaseModel):
            yield from (((name, key), type(value).model_fields[key], item) for key, item in value)
        else:
            yield (name,), type(design).model_fields[name], value


def _field(declared: FieldInfo, value: Any) -> forms.Field:
    kind = declared.annotation
    if kind is bool:
        return forms.BooleanField(initial=value)
    if get_origin(kind) is Literal:
        return forms.ChoiceField(choices=[(name, name) for name in get_args(kind)], initial=value)
    if LONG_TEXT in declared.metadata:
        return forms.CharField(initial=value, strip=False, widget=forms.Textarea({"rows": 6}))
    if kind in (str, int, float, Decimal):
        return forms.CharField(
            initial=value, widget=forms.TextInput({"size": 40 if kind is str else 10})
        )
    if isinstance(value, list) and any(isinstance(entry, BaseModel) for entry in value):
        text = "[\n" + "".join(f"  {toml_value(entry)},\n" for entry in value) + "]"
    else:
        text = toml_value(value)
    rows = text.count("\n") + 1 + isinstance(value, list)
    return _TomlField(initial=text, widget=forms.Textarea({"rows": rows, "class": "toml"}))
