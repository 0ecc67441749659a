"""The form's control for each type of setting.

A control holds what is *typed*: text, or for a table and for rows a dict and a list of what their
parts hold. `show` makes that from a stored value, and `read` from a form that was sent.
"""

import re
import unicodedata
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from decimal import Decimal
from functools import cache
from itertools import count, takewhile
from types import NoneType, UnionType
from typing import Any, ClassVar, Literal, Union, get_args, get_origin

from pydantic import BaseModel
from pydantic.fields import FieldInfo
from pydantic_core import to_jsonable_python

from labeling_study.studies.design.marks import (
    AMOUNT,
    LONG_TEXT,
    MARKDOWN,
    ByKind,
    KindName,
    Options,
    label_of,
)
from spreadsheets import typed_number
from user_errors import SettingError, phrase

Sent = Mapping[str, Any]
MAX_ROWS = 100
# What one row is called, where that is not the list's name without its "s".
_NOUNS = {"exclude": "rule"}


@dataclass
class Control:
    """A line of text. An `optional` one that is left empty stands for no value."""

    widget: ClassVar[str] = "short"
    key: str
    declared: FieldInfo
    optional: bool = False

    @property
    def label(self) -> str:
        return label_of(self.key, self.declared)

    def limit(self, name: str) -> Any:
        """Return a constraint of the declaration, such as `max_length`, or `None`."""
        return next((getattr(m, name) for m in self.declared.metadata if hasattr(m, name)), None)

    @property
    def is_fixed(self) -> bool:
        """Whether the default is the only value that is accepted."""
        return self.limit("pattern") == f"^{self.declared.default}$"

    @property
    def is_brief(self) -> bool:
        return (self.limit("max_length") or 100) <= 20

    def default(self) -> Any:
        default = self.declared.get_default(call_default_factory=True)
        return self.show(None if self.declared.is_required() else to_jsonable_python(default))

    def show(self, value: Any) -> Any:
        return "" if value is None else " ".join(str(value).splitlines()).strip()

    def read(self, sent: Sent, name: str, otherwise: Any) -> Any:
        return self.show(sent.get(name, otherwise).replace("\0", ""))

    def parse(self, typed: Any, currency: str) -> Any:
        """Return the setting's value, or raise `SettingError` with what to do."""
        return None if self.optional and not typed else typed

    def parts(self, typed: Any) -> Iterator[tuple[Any, "Control"]]:
        """Yield the key and the control of each part of a table or of rows."""
        return iter(())


class LongText(Control):
    widget = "text"

    def show(self, value: Any) -> str:
        return re.sub(r"\r\n?", "\n", value or "")


class MarkdownText(LongText):
    takes_pictures = True


class Lines(Control):
    """A list of texts, one on each line."""

    widget = "list"

    def show(self, value: Any) -> str:
        entries = value if isinstance(value, list) else [value]
        return "\n".join(filter(None, (Control.show(self, entry) for entry in entries)))

    def read(self, sent: Sent, name: str, otherwise: Any) -> str:
        return self.show(sent.get(name, otherwise).replace("\0", "").splitlines())

    def parse(self, typed: str, currency: str) -> Any:
        lines = typed.splitlines()
        return typed if len(lines) < 2 and self._takes_one_text else lines

    @property
    def _takes_one_text(self) -> bool:
        return get_origin(self.declared.annotation) is UnionType


class Pairs(Lines):
    """A name and its value on each line, such as model: weak."""

    widget = "pairs"

    def show(self, value: Any) -> str:
        is_table = isinstance(value, dict)
        return super().show([f"{k}: {v}" for k, v in value.items()] if is_table else value)

    def parse(self, typed: str, currency: str) -> dict[str, str]:
        lines = [re.split(r"\s*[:=]\s*", line, maxsplit=1) for line in typed.splitlines()]
        if any(len(parts) < 2 for parts in lines) or len(dict(lines)) < len(lines):
            raise SettingError("give each name once, on a line such as “site: north”")
        return dict(lines)


class Switch(Control):
    """A checkbox. The page sends "off" before it, so that an empty box is sent too."""

    widget = "tick"

    def show(self, value: Any) -> str:
        return "on" if value in (True, "on") else "off"

    def parse(self, typed: str, currency: str) -> bool:
        return typed == "on"


@dataclass
class Choice(Control):
    """One of `options`, or of the lines of the control `source` in the same table."""

    widget = "choice"
    options: Sequence[str] = ()
    source: str = ""

    def show(self, value: Any) -> Any:
        return ("off", "on")[value] if isinstance(value, bool) else super().show(value)


@dataclass
class Number(Control):
    """A number with a decimal point or a decimal comma. A share may be typed as 5%."""

    widget = "number"
    kind: type = float

    def show(self, value: Any) -> str:
        text: str = super().show(value)
        return text.removesuffix(".0") if isinstance(value, float) else text

    def parse(self, typed: str, currency: str) -> Any:
        if self.optional and not typed:
            return None
        if self.kind is int:
            return int(typed_number(typed, "enter a whole number", places=0))
        return self.kind(typed_number(typed, is_share=1 in (self.limit("le"), self.limit("lt"))))


def parse_amount(typed: str, currency: str) -> Decimal:
    """Read an amount that is typed as 5, 5.50, 5,50 or with the study's currency, as $5."""
    text = typed.removeprefix(currency).removesuffix(currency)
    if signs := [sign for sign in text if unicodedata.category(sign) == "Sc"]:
        problem = "the study pays in {own}. Leave out {other}, or change {study.currency}"
        raise SettingError(phrase(problem, own=currency, other=signs[0]))
    return typed_number(text, remedy="enter an amount, such as 5.00", places=2)


class Amount(Control):
    widget = "amount"

    def parse(self, typed: str, currency: str) -> Decimal | None:
        return None if self.optional and not typed else parse_amount(typed, currency)


@dataclass(kw_only=True)
class Table(Control):
    """Settings that belong together. With a `kind_key`, its value picks the rest from `kinds`."""

    widget = "table"
    kinds: Mapping[str, type[BaseModel]]
    kind_key: str = ""

    def kind_of(self, typed: Sent) -> str:
        kind = str(typed.get(self.kind_key))
        return kind if kind in self.kinds else next(iter(self.kinds))

    def parts(self, typed: Sent) -> Iterator[tuple[str, Control]]:
        model = self.kinds[self.kind_of(typed)]
        listed = list(controls_of(model).items())
        # What a kind can't do without comes before all that it inherits.
        if self.kind_key:
            listed.sort(key=lambda part: part[0] != "name" and not part[1].declared.is_required())
        for key, control in listed:
            if key == self.kind_key:
                about = FieldInfo(description=" ".join((model.__doc__ or "").split()))
                control = Choice(key, about, options=list(self.kinds))
            yield key, control

    def show(self, value: Any) -> dict[str, Any]:
        given = {self.kind_key: self.kind_of(value or {})} | (value or {})
        return {k: c.show(given[k]) if k in given else c.default() for k, c in self.parts(given)}

    def read(self, sent: Sent, name: str, otherwise: Any) -> dict[str, Any]:
        """Read the table. The page sends, under the table's own name, the kind that it showed."""
        before = self.show({self.kind_key: sent.get(name)})
        typed = {k: c.read(sent, f"{name}.{k}", before[k]) for k, c in self.parts(before)}
        # A new kind brings its own defaults, and keeps what had been changed from the old ones.
        now = self.show({self.kind_key: sent.get(f"{name}.{self.kind_key}")})
        kept = (k for k, c in self.parts(now) if typed.get(k) != before.get(k) and not c.is_fixed)
        return now | {key: typed[key] for key in kept if key != self.kind_key}


@dataclass(kw_only=True)
class Rows(Control):
    """A list whose entries are added, moved and removed one by one."""

    widget = "rows"
    row: Control

    def parts(self, typed: Any) -> Iterator[tuple[int, Control]]:
        return ((place, self.row) for place in range(len(typed)))

    def show(self, value: Any) -> list[Any]:
        if value is None:
            return [self.new_row([])]
        return [self.row.show(entry) for entry in value]

    def read(self, sent: Sent, name: str, otherwise: Any) -> list[Any]:
        names = takewhile(sent.__contains__, (f"{name}.{place}" for place in count()))
        return [self.row.read(sent, row, "") for row in names]

    @property
    def max_rows(self) -> int:
        if isinstance(self.row, Choice):
            return len(self.row.options)
        return self.limit("max_length") or MAX_ROWS

    def new_row(self, rows: list[Any]) -> Any:
        """Return a row to add: a choice that is not taken, or a table with a name that is not."""
        if isinstance(self.row, Choice):
            return next(option for option in self.row.options if option not in rows)
        if "name" in (row := self.row.default()):
            names = (f"{self.row.key}{number}" for number in count(len(rows) + 1))
            row["name"] = next(name for name in names if all(name != r["name"] for r in rows))
        return row


@cache
def controls_of(model: type[BaseModel]) -> dict[str, Control]:
    return {key: _control(key, declared) for key, declared in model.model_fields.items()}


def _control(key: str, declared: FieldInfo) -> Control:
    kind: Any = declared.annotation
    kinds = get_args(kind) if get_origin(kind) in (Union, UnionType) else (kind,)
    optional, marks = NoneType in kinds, declared.metadata
    if get_origin(kind) is dict:
        return Pairs(key, declared)
    if list[str] in kinds:
        return Lines(key, declared)
    if len(kinds := tuple(k for k in kinds if k is not NoneType)) > 1:
        return Control(key, declared, optional)
    inner = FieldInfo.from_annotation(kinds[0])
    kind, marks = inner.annotation, [*marks, *inner.metadata]
    for mark in marks:
        if isinstance(by_kind := getattr(mark, "func", None), ByKind):
            return Table(key, declared, kinds=by_kind.kinds, kind_key=by_kind.key)
        if isinstance(by_kind, KindName):
            return Choice(key, declared, options=list(by_kind.kinds))
        if isinstance(mark, Options) and mark.source:
            return Choice(key, declared, source=mark.source)
    if get_origin(kind) is list:
        row = _control(_NOUNS.get(key, key[:-1]), FieldInfo.from_annotation(get_args(kind)[0]))
        has_rows = isinstance(row, Table | Choice)
        return Rows(key, declared, row=row) if has_rows else Lines(key, declared)
    if kind is bool and optional:
        return Choice(key, declared, optional, options=["", "on", "off"])
    if get_origin(kind) is Literal:
        return Choice(key, declared, optional, options=[""] * optional + [*get_args(kind)])
    if isinstance(kind, type) and issubclass(kind, BaseModel):
        return Table(key, declared, kinds={"": kind})
    if kind in (int, float, Decimal) and AMOUNT not in marks:
        return Number(key, declared, optional, kind)
    marked = {AMOUNT: Amount, LONG_TEXT: LongText, MARKDOWN: MarkdownText}
    plain = next((control for mark, control in marked.items() if mark in marks), Control)
    return Switch(key, declared) if kind is bool else plain(key, declared, optional)
