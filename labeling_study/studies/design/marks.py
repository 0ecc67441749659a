"""What a setting's declaration can say about it, beside its type and its description."""

import re
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from pydantic import BaseModel, ValidationInfo
from pydantic.fields import FieldInfo

# A form gives this setting several lines.
LONG_TEXT = "long text"
# A form gives this setting several lines, and a button that adds a picture.
MARKDOWN = "markdown"
# This setting is an amount in the study's currency.
AMOUNT = "amount"


@dataclass(frozen=True)
class InFile:
    """The end of a setting's description that is about study.toml, and that a form leaves out."""

    text: str


@dataclass(frozen=True)
class OneOf:
    """A form offers, for this setting, the entries of the named list in the same table."""

    name: str


@dataclass(frozen=True, eq=False)
class KindName:
    """An `AfterValidator`'s function, which accepts the name of one of the `kinds`."""

    kinds: Mapping[str, object]

    def __call__(self, name: str, info: ValidationInfo) -> str:
        if name not in self.kinds and not is_stored(info):
            raise ValueError(f"it must be one of {', '.join(self.kinds)}")
        return name


def is_stored(info: ValidationInfo) -> bool:
    """Tell whether the settings that are being read are those of a study in the database."""
    return bool(info.context and info.context.get("stored"))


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


def label_of(key: str, field: FieldInfo) -> str:
    """Return what a form calls a setting."""
    return field.title or re.sub(r" (ms|seconds)$", r" (\1)", key.replace("_", " ")).capitalize()


def description_in_file(field: FieldInfo) -> str:
    hints = (mark.text for mark in field.metadata if isinstance(mark, InFile))
    return " ".join(filter(None, (field.description, *hints)))
