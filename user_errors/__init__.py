"""Errors as data: a place, a problem and its remedies, which each interface puts in its own words.

The command line calls a setting `stimuli.alpha` and an option `--classes`. A page calls each by
the label of its field, and leaves out a remedy that it has no field for.
"""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from string import Formatter
from typing import Any, Self

# Plain text, and then the name of a setting or an option, which may be empty.
Pieces = list[tuple[str, str]]


class Phrase(str):
    """Text in the command line's words, which also keeps the `pieces` that a page words."""

    pieces: Pieces


def phrase(template: str, /, page: str | None = None, **values: Any) -> str:
    """Fill in a template, in which any other `{name}` is a setting or an option.

    `page` is the template for a page, if that differs: "" says nothing there. A template is never
    an f-string, as a user's text may hold braces. A value may be a phrase itself.
    """
    said = Phrase("".join(text + name for text, name in _filled(template, values, on_page=False)))
    said.pieces = _filled(template if page is None else page, values, on_page=True)
    return said


def named(name: str) -> str:
    """Return a setting's or an option's name as a value for `phrase`."""
    said = Phrase(name)
    said.pieces = [("", name)]
    return said


def _filled(template: str, values: Mapping[str, Any], on_page: bool) -> Pieces:
    pieces = []
    for text, key, spec, _ in Formatter().parse(template):
        if key is None or key not in values:
            pieces.append((text, key or ""))
        elif on_page and isinstance(values[key], Phrase):
            pieces += [(text, ""), *values[key].pieces]
        else:
            pieces.append((text + format(values[key], spec or ""), ""))
    return pieces


def _pieces(text: str) -> Pieces:
    return text.pieces if isinstance(text, Phrase) else [(text, "")]


@dataclass(frozen=True)
class Message:
    """An error or a note. `text` is what the command line says, and the rest is for a page."""

    text: str
    problem: Pieces
    remedies: list[Pieces]
    details: str
    place: str

    @classmethod
    def of(cls, problem: str, *remedies: str, details: str = "", place: str = "") -> Self:
        """Make a message. Its `place` is by default the first setting or option that it names."""
        text = _joined((problem, *remedies), details)
        parts = [_pieces(part) for part in (problem, *remedies)]
        place = place or next((name for part in parts for _, name in part if name), "")
        return cls(text, parts[0], parts[1:], details, place)

    def __str__(self) -> str:
        return self.text

    def on_page(self, labels: Mapping[str, str]) -> str:
        """Word the message for a page, whose fields' `labels` go by their settings and options."""
        possible = (r for r in self.remedies if all(name in labels for _, name in r if name))
        sentences = (
            "".join(
                text + (name and f"“{labels.get(name) or _plain(name)}”") for text, name in part
            )
            for part in (self.problem, *possible)
        )
        return _joined(sentences, self.details)


def _joined(sentences: Iterable[str], details: str) -> str:
    text = " ".join(filter(None, sentences)).replace(" \n", "\n")
    return f"{text}\n{details}" if details else text


def _plain(name: str) -> str:
    words = name.rpartition(".")[2].replace("_", " ").replace("-", " ")
    return words.strip(" =").capitalize()


class UserError(Exception):
    """Something that the user can put right. The arguments are those of `Message.of`."""

    def __init__(
        self, problem: str = "", *remedies: str, details: str = "", place: str = ""
    ) -> None:
        self.problem, self.remedies = problem, remedies
        self.message = Message.of(problem, *remedies, details=details, place=place)
        super().__init__(self.message.text)


class SettingError(UserError, ValueError):
    """What a validator of settings raises, if its message names a setting."""
