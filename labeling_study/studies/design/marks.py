"""What a setting's declaration can say about it, and how forms and files read that."""

from collections.abc import Collection, Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from decimal import Decimal
from functools import cache
from types import NoneType, UnionType
from typing import Annotated, Any, Literal, Union, get_args, get_origin

from pydantic import BaseModel, ValidationInfo
from pydantic.fields import FieldInfo
from pydantic_core import to_jsonable_python

# How a form asks for a setting: on several lines, also with pictures, or in the study's currency.
LONG_TEXT, MARKDOWN, AMOUNT = "text", "markdown", "amount"
_WIDGETS = {bool: "tick", int: "number", float: "number", Decimal: "number", dict: "pairs"}


@dataclass(frozen=True)
class InFile:
    """The end of a setting's description that is about study.toml, and that a form leaves out."""

    text: str


@dataclass(frozen=True, eq=False)
class Options:
    """The values that a form offers for a setting, each with its label.

    It also offers the entries of `source`: a list in the same table, such as a question's
    "options", or else the names of the study's "conditions", "phases" or "questionnaires".
    """

    labels: Mapping[str, str] = field(default_factory=dict)
    source: str = ""

    @classmethod
    def of(cls, values: Iterable[str], **labels: str) -> "Options":
        """Return options that are called by their values, but for those that have `labels`."""
        return cls({value: value.replace("_", " ").capitalize() for value in values} | labels)


def is_stored(info: ValidationInfo) -> bool:
    """Tell whether the settings that are being read are those of a study in the database."""
    return bool(info.context and info.context.get("stored"))


def is_fixed(info: ValidationInfo) -> bool:
    """Tell whether the design is stored or frozen, so that no newer check may refuse it."""
    return is_stored(info) or bool(info.context and info.context.get("frozen"))


@dataclass(frozen=True, eq=False)
class ByKind:
    """A `BeforeValidator`'s function, which reads a table by the class that its `key` names.

    A stored table whose plug-in is not installed is read by the class `missing`.
    """

    key: str
    kinds: Mapping[str, type[BaseModel]]
    missing: type[BaseModel] | None = None

    def __call__(self, value: Any, info: ValidationInfo) -> Any:
        if not isinstance(value, dict):
            return value
        if (kind := str(value.get(self.key)).strip().lower()) not in self.kinds:
            if self.missing and is_stored(info):
                return self.missing.model_validate(value)
            raise ValueError(f"{self.key} must be one of {', '.join(self.kinds)}")
        return self.kinds[kind].model_validate(value, context=info.context)


class Shape:
    """What a declaration says of a setting's value, or for a list of each of its entries.

    `models` has the class of each kind of table that the value can be. Most tables have one, "".
    """

    def __init__(self, declared: FieldInfo) -> None:
        kind: Any = declared.annotation
        self.marks, self.is_optional, is_list = [*declared.metadata], False, False
        while (origin := get_origin(kind)) in (Annotated, Union, UnionType, list, tuple):
            kind, *rest = get_args(kind)
            self.marks += [m for mark in rest for m in getattr(mark, "metadata", [mark])]
            self.is_optional |= NoneType in rest
            is_list |= origin in (list, tuple) or list[str] in rest
        self.type, self.kind_key = kind, getattr(by_kind := self._mark(ByKind), "key", "")
        self.models = (
            by_kind.kinds if by_kind else {"": kind} if hasattr(kind, "model_fields") else {}
        )
        self.default = None if declared.is_required() else to_jsonable_python(declared.default)
        self.is_fixed = self.limit("pattern") == f"^{self.default}$"
        marked = (mark for mark in (LONG_TEXT, MARKDOWN, AMOUNT) if mark in self.marks)
        self.widget = "list" if is_list else next(marked, _WIDGETS.get(origin or kind, "short"))
        if self.models:
            self.widget = "rows" if is_list else "table"

    @property
    def options(self) -> Options | None:
        """The options that the declaration offers, or `None` if any text can be typed."""
        if self.type is bool and self.is_optional:
            return Options({"": "As in the rest of the study", "on": "Yes", "off": "No"})
        is_listed = get_origin(self.type) is Literal
        return self._mark(Options) or (Options.of(get_args(self.type)) if is_listed else None)

    def limit(self, name: str) -> Any:
        """Return a constraint, such as `max_length`, or `None`."""
        return next((getattr(mark, name) for mark in self.marks if hasattr(mark, name)), None)

    def _mark(self, kind: Any) -> Any:
        marks = (getattr(mark, "func", mark) for mark in self.marks)
        return next((mark for mark in marks if isinstance(mark, kind)), None)


shape_of = cache(Shape)


def settings_of(model: Any, hidden: Collection[str] = ()) -> Iterator[tuple[str, FieldInfo]]:
    """Yield each setting of a study.toml, such as study.title. A list of tables counts as one."""
    for name, declared in model.model_fields.items():
        inner = getattr(declared.annotation, "model_fields", None)
        settings = {f"{name}.{key}": inner[key] for key in inner} if inner else {name: declared}
        yield from (pair for pair in settings.items() if not {name, pair[0]} & {*hidden})


def settings_within(declared: FieldInfo) -> Iterator[tuple[str, FieldInfo]]:
    """Yield the key and declaration of each setting in a setting's tables, at every depth."""
    for model in shape_of(declared).models.values():
        for key, inner in model.model_fields.items():
            yield key, inner
            yield from settings_within(inner)


def label_of(key: str, declared: FieldInfo) -> str:
    """Return what a form calls a setting. Only a plug-in's setting may lack a title."""
    return declared.title or key.replace("_", " ").capitalize()


def description_in_file(declared: FieldInfo) -> str:
    """Return a setting's title and description, with what only a reader of study.toml needs."""
    sentences = [f"{declared.title}." if declared.title else "", declared.description or ""]
    for mark in declared.metadata:
        if isinstance(mark, Options):
            sentences += [f'"{value}": {label}.' for value, label in mark.labels.items()]
        elif isinstance(mark, InFile):
            sentences.append(mark.text)
    return " ".join(" ".join(sentences).split())
