"""Read translations from .po files, and give a study its `Language`."""

import gettext
import io
import re
from collections.abc import Callable, Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from functools import cache, cached_property
from html import escape
from pathlib import Path

from babel import Locale, UnknownLocaleError
from babel.messages import Catalog, Message
from babel.messages.plurals import get_plural
from babel.messages.pofile import PoFileError, read_po

from labeling_study.hosting.plugins import in_plugins

FOLDER = Path(__file__).parent
# The comment, in a .po file, on a sentence that a page's script shows.
IN_SCRIPTS = "Shown by a script."
# The comment on a sentence that is shown only where an item is called by some noun.
FOR_NOUN = "For the noun: "
# The comment on a sentence that is shown only where the adviser has a name.
FOR_NAME = "For an adviser with a name. Keep {adviser} as the subject."
ADVISER = "{adviser}"
_THE_AI = re.compile(r"\b(?:[Tt]he|[Aa]n) AI(?: model)?\b")
_REWORDED = {
    "other AI tools": "other tools",
    "with no AI": "with no advice",
    "a label that it shows": f"a label that {ADVISER} shows",
    "It may keep yours, and add its own": "The set may keep yours, and add others",
}
TAG = re.compile(r"(</?[a-z][^<>]*>)")
_LONE_PERCENT = re.compile(r"%%|%(?!\(\w+\)[sd])")

Forms = tuple[str, ...]
"""A translation: one text, or one for each of the language's plural forms."""


def with_noun(sentence: str, noun: str) -> str:
    """Put what an item is called in place of `[item]` and `[Item]`.

    A sentence is written once, and translated for each noun, as grammar can depend on the noun.
    """
    return sentence.replace("[item]", noun).replace("[Item]", noun.capitalize())


def with_adviser(sentence: str) -> str:
    """Reword a sentence for an adviser that has a name, which takes the place of `ADVISER`."""
    for words, others in _REWORDED.items():
        sentence = sentence.replace(words, others)
    return _THE_AI.sub(ADVISER, sentence)


def with_name(sentence: str, name: str) -> str:
    """Fill in the adviser's name, with a capital letter where a sentence starts with it."""
    capital = name[0].upper() + name[1:]
    return re.sub(
        rf"(^|[.!?] )?{ADVISER}", lambda at: name if at[1] is None else at[1] + capital, sentence
    )


def forms_of(text: str | tuple[str, ...] | list[str] | None) -> Forms:
    return (text,) if isinstance(text, str) else tuple(text or ())


def locale_of(code: str) -> Locale:
    # Babel also takes codes that a browser does not, such as "root" and "de@euro".
    if re.fullmatch(r"[A-Za-z]{2,3}([-_][A-Za-z0-9]{2,8})*", code):
        with suppress(ValueError, UnknownLocaleError):
            return Locale.parse(code.replace("_", "-"), sep="-")
    raise ValueError(f'"{code}" is no language code. Give one such as "de" or "pt-BR"')


def parse_po(text: str) -> Catalog:
    try:
        # As bytes, Babel would decode it again by the charset in its header.
        return read_po(io.StringIO(text), abort_invalid=True)
    except (PoFileError, ValueError, LookupError) as error:
        raise ValueError(f"this is not the text of a .po file: {str(error)[:200]}") from None


def translations_in(catalog: Catalog) -> dict[str, Forms]:
    """Return a catalog's translations by their English sentence, without those left empty."""
    return {
        forms_of(message.id)[0]: forms_of(message.string)
        for message in catalog
        if message.id and any(forms_of(message.string))
    }


@cache
def shipped(language: str) -> Catalog:
    """Return the translations that come with the product and its plug-ins."""
    path = FOLDER / f"{language}.po"
    catalog = parse_po(path.read_text(encoding="utf-8")) if path.exists() else Catalog()
    for file in in_plugins(path.name):
        for message in parse_po(file.read_text(encoding="utf-8")):
            if message.id:
                catalog.add(message.id, message.string, auto_comments=[IN_SCRIPTS])
    return catalog


@cache
def all_sentences() -> dict[str, Message]:
    """Return every sentence that a participant can see. A test keeps the German file complete."""
    return {forms_of(message.id)[0]: message for message in shipped("de") if message.id}


@dataclass(frozen=True, eq=False)
class Language:
    """A locale, and the translations by their English sentence. The rest stays in English."""

    locale: Locale
    translations: Mapping[str, Forms] = field(default_factory=dict)
    noun: Callable[[], str] = lambda: "item"

    @classmethod
    def of(cls, code: str, own: Mapping[str, Forms], **noun: Callable[[], str]) -> "Language":
        """Return a language with the shipped translations, and a researcher's `own` over them."""
        locale = locale_of(code)
        return cls(locale, translations_in(shipped(locale.language)) | dict(own), **noun)

    @cached_property
    def tag(self) -> str:
        return str(self.locale).replace("_", "-")

    def _form(self, forms: Forms, count: float) -> str:
        if len(forms) == 1:
            return forms[0]
        # gettext's rules are for whole numbers. Most languages treat a fraction as they treat 2.
        whole = int(count) if count == int(count) else 2
        return forms[_plural_rule(get_plural(self.locale).plural_expr)(whole)]

    def translate(self, english: str, count: float = 1, as_html: bool = False) -> str | None:
        """Return a sentence's translation, with its placeholders, or `None` if it has none.

        As HTML, all but the English sentence's own tags is escaped.
        """
        if not (forms := self.translations.get(english)):
            return None
        text = self._form(forms, count)
        if as_html:
            tags = TAG.findall(english)
            text = "".join(part if part in tags else escape(part) for part in TAG.split(text))
        message = all_sentences().get(english)
        is_formatted = as_html or "%(" in "".join(forms_of(message.id) if message else english)
        return _LONE_PERCENT.sub("%%", text) if is_formatted else text

    @cached_property
    def for_scripts(self) -> dict[str, dict[str, str]]:
        """The translations that scripts need, each by the plural categories of `Intl`."""
        if not self.translations:
            return {}
        counts = {self.locale.plural_form(count): count for count in (1.5, *range(200, -1, -1))}
        return {
            english: {name: self._form(forms, count) for name, count in counts.items()}
            if len(forms) > 1
            else {"other": forms[0]}
            for english, message in all_sentences().items()
            if IN_SCRIPTS in message.auto_comments and (forms := self.translations.get(english))
        }


_plural_rule = cache(gettext.c2py)
ENGLISH = Language(Locale("en"))
