"""A form for a study's settings, made from the models that declare them."""

from collections.abc import Iterator, Sequence
from decimal import Decimal
from tomllib import TOMLDecodeError
from typing import Any, Literal, get_args, get_origin

from django import forms
from pydantic import BaseModel, ValidationError
from pydantic.fields import FieldInfo

from labeling_study.studies.console_pages import fingerprint
from labeling_study.studies.design.settings import LONG_TEXT
from labeling_study.studies.design.settings_file import explain, parse_toml, toml_value

Place = tuple[str, ...]
ALWAYS_EDITABLE = "recruiting"
CONFLICT = (
    "This was changed in another tab, or by a colleague, after you opened the page. Open Settings "
    "again to see that version, or save again to replace it with yours."
)


class _TomlField(forms.CharField):
    """A list or a table, written as in study.toml."""

    def clean(self, value: Any) -> Any:
        try:
            return parse_toml(f"value = {super().clean(value) or '[]'}")["value"]
        except (TOMLDecodeError, RecursionError):
            raise forms.ValidationError(
                "Write this as in study.toml: text in straight quotes, a comma between entries, "
                "and each { … } on one line."
            ) from None


class SettingsForm(forms.Form):
    """The settings of a study. When the form is valid, `design` holds the new ones.

    Only the fields that the researcher edited are applied, so that a page left open in another tab
    undoes nothing. To tell which those are, the page sends back a fingerprint of what each showed.
    """

    def __init__(self, design: BaseModel, fixed: Sequence[str], is_frozen: bool, data: Any) -> None:
        super().__init__(data and data.copy(), label_suffix="")
        self.design, self._is_frozen = design, is_frozen
        self._conflicts: list[str] = []
        self._declared: dict[Place, FieldInfo] = {}
        shown = dict(entry.partition(":")[::2] for entry in self.data.get("shown", "").split())
        for place, declared, value in _settings(design):
            if place[0] in fixed:
                continue
            self._declared[place], name = declared, ".".join(place)
            field = self.fields[name] = _field(declared, value)
            field.label = place[-1].replace("_", " ").capitalize()
            field.help_text, field.required = declared.description or "", False
            is_fixed = is_frozen and place[0] != ALWAYS_EDITABLE
            field.disabled = name not in shown if shown else is_fixed
            if name in shown:
                self._merge(name, shown[name])

    def _merge(self, name: str, shown: str) -> None:
        """Take the stored value for a field that was not edited, and note one edited twice."""
        sent, stored = _fingerprint(self[name].data), _fingerprint(self[name].initial)
        if sent == shown:
            self.data[name] = self[name].initial  # type: ignore[index]
        elif stored not in (shown, sent):
            self._conflicts.append(name)

    @property
    def shown(self) -> str:
        editable = (field for field in self if not field.field.disabled)
        return " ".join(f"{field.name}:{_fingerprint(field.initial)}" for field in editable)

    def sections(self) -> dict[str, list[forms.BoundField]]:
        sections: dict[str, list[forms.BoundField]] = {}
        for place in self._declared:
            sections.setdefault(place[0], []).append(self[".".join(place)])
        return sections

    def clean(self) -> None:
        for name in self._conflicts:
            self.add_error(name, CONFLICT)
        if self.errors:
            return
        values = self.design.model_dump(mode="json")
        for place, declared in self._declared.items():
            field, table = self[".".join(place)], values[place[0]] if place[1:] else values
            if _fingerprint(field.value()) != _fingerprint(field.initial):
                value = self.cleaned_data[field.name]
                table[place[-1]] = value.replace("\r\n", "\n") if isinstance(value, str) else value
            # An untouched default is left out, so that a newly chosen preset can set it.
            elif isinstance(field.initial, str | bool) and field.initial == declared.default:
                del table[place[-1]]
        try:
            context = {"folder": None, "frozen": self._is_frozen}
            self.design = type(self.design).model_validate(values, context=context)
        except ValidationError as error:
            for problem in error.errors():
                names = (".".join(map(str, problem["loc"][:depth])) for depth in (2, 1))
                self.add_error(next((n for n in names if n in self.fields), None), explain(problem))


def _fingerprint(value: Any) -> str:
    """Return the same fingerprint for a value and for the text that a browser sends back for it."""
    return fingerprint("" if value is None else str(value).replace("\r\n", "\n"))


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
    if kind in (str, int, float, int | None, float | None, Decimal):
        return forms.CharField(
            initial=f"{value:.15g}" if isinstance(value, float) else value,
            empty_value=None if declared.default is None else "",
            widget=forms.TextInput({"size": 40 if kind is str else 10}),
        )
    text = toml_value(value)
    rows = text.count("\n") + 1 + isinstance(value, list)
    return _TomlField(initial=text, widget=forms.Textarea({"rows": rows, "class": "toml"}))
