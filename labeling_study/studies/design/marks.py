"""What a setting's declaration can say about it, beside its type and its description."""

from collections.abc import Mapping
from dataclasses import dataclass, field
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


@dataclass(frozen=True, eq=False)
class Options:
    """The values that a form offers for a setting, each with its label.

    It also offers the entries of `source`: a list in the same table, such as a question's
    "options", or else the names of the study's "conditions", "phases" or "questionnaires".
    """

    labels: Mapping[str, str] = field(default_factory=dict)
    source: str = ""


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
