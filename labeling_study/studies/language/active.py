"""Which language is being spoken, and how Django's `gettext` comes to use it.

Django's own languages are one for each code, and two studies with the same code can differ in their
sentences. So Django stays in English, and asks here for each sentence.
"""

import gettext
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from decimal import Decimal
from html import escape

from babel.numbers import format_decimal
from django.http import HttpRequest, HttpResponse
from django.utils.translation import trans_real

from labeling_study.studies.language.catalogs import (
    ENGLISH,
    Language,
    with_adviser,
    with_name,
    with_noun,
)

Handler = Callable[[HttpRequest], HttpResponse]
# The gettext context in which templates ask for a sentence.
AS_HTML = "html"
_HTML_PREFIX = f"{AS_HTML}\x04"

_language = ContextVar("language", default=ENGLISH)
_adviser = ContextVar[str | None]("adviser", default=None)
_is_for_participant = ContextVar("is_for_participant", default=False)


def active_language() -> Language:
    return _language.get()


@contextmanager
def speaking(language: Language) -> Iterator[None]:
    token = _language.set(language)
    try:
        yield
    finally:
        _language.reset(token)


@contextmanager
def naming(adviser: str | None) -> Iterator[None]:
    """Call the adviser by this name in every sentence. With none, it is "the AI"."""
    token = _adviser.set(adviser)
    try:
        yield
    finally:
        _adviser.reset(token)


def adopt(language: Language) -> None:
    """Speak this language for the rest of a participant's request. Anywhere else, do nothing."""
    if _is_for_participant.get():
        _language.set(language)


def language_middleware(get_response: Handler) -> Handler:
    """Start each request in English. A participant's changes once its study is found."""

    def middleware(request: HttpRequest) -> HttpResponse:
        token = _is_for_participant.set(request.path_info.startswith("/s/"))
        try:
            with speaking(ENGLISH):
                return get_response(request)
        finally:
            _is_for_participant.reset(token)

    return middleware


def format_number(number: float | Decimal, grouped: bool = True) -> str:
    """Write a number as the active language does, such as 1,000.5 or 1.000,5."""
    locale = active_language().locale
    return format_decimal(
        number, locale=locale, decimal_quantization=False, group_separator=grouped
    )


class _ActiveTranslations(gettext.NullTranslations):
    def gettext(self, message: str) -> str:
        return self.ngettext(message, message, 1)

    def ngettext(self, msgid1: str, msgid2: str, n: int) -> str:
        if "tem]" in msgid1:
            msgid1, msgid2 = (
                with_noun(form, active_language().noun()) for form in (msgid1, msgid2)
            )
        if name := _adviser.get():
            msgid1, msgid2 = with_adviser(msgid1), with_adviser(msgid2)
        english = msgid1.removeprefix(_HTML_PREFIX)
        translation = active_language().translate(english, n, as_html := english != msgid1)
        sentence = translation or (msgid1 if n == 1 else msgid2).removeprefix(_HTML_PREFIX)
        if not name:
            return sentence
        name = name.replace("%", "%%") if as_html or "%(" in msgid1 + msgid2 else name
        return with_name(sentence, escape(name) if as_html else name)


def connect_to_gettext() -> None:
    trans_real.translation("en").add_fallback(_ActiveTranslations())
