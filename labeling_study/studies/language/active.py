"""The language of the current request, and the hook by which Django's `gettext` uses it.

Django has one catalog for each language code, but two studies with the same code can have different
sentences. So Django stays in English, and asks here for each sentence.
"""

import gettext
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from decimal import Decimal
from functools import partial
from html import escape
from typing import Any

from babel.numbers import format_decimal
from django.http import HttpRequest, HttpResponse

from labeling_study.studies.language import catalogs
from labeling_study.studies.language.catalogs import ENGLISH, Language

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
def _while(variable: ContextVar[Any], value: Any) -> Iterator[None]:
    token = variable.set(value)
    try:
        yield
    finally:
        variable.reset(token)


speaking = partial(_while, _language)
"""`with speaking(language):` translates every sentence into that language."""
naming = partial(_while, _adviser)
"""`with naming(name):` calls the adviser by that name. With `None`, it is "the AI"."""


def adopt(language: Language) -> None:
    """Speak this language for the rest of a participant's request. Anywhere else, do nothing."""
    if _is_for_participant.get():
        _language.set(language)


def language_middleware(get_response: Handler) -> Handler:
    """Start each request in English. A participant's changes once its study is found."""

    def middleware(request: HttpRequest) -> HttpResponse:
        with _while(_is_for_participant, request.path_info.startswith("/s/")), speaking(ENGLISH):
            return get_response(request)

    return middleware


def format_number(number: float | Decimal, grouped: bool = True) -> str:
    """Write a number as the active language does, such as 1,000.5 or 1.000,5."""
    locale = active_language().locale
    return format_decimal(number, None, locale, decimal_quantization=False, group_separator=grouped)


class ActiveTranslations(gettext.NullTranslations):
    def gettext(self, message: str) -> str:
        return self.ngettext(message, message, 1)

    def ngettext(self, msgid1: str, msgid2: str, n: int) -> str:
        if "tem]" in msgid1:
            noun = active_language().noun()
            msgid1, msgid2 = catalogs.with_noun(msgid1, noun), catalogs.with_noun(msgid2, noun)
        if name := _adviser.get():
            msgid1, msgid2 = catalogs.with_adviser(msgid1), catalogs.with_adviser(msgid2)
        english = msgid1.removeprefix(_HTML_PREFIX)
        translation = active_language().translate(english, n, as_html := english != msgid1)
        sentence = translation or (msgid1 if n == 1 else msgid2).removeprefix(_HTML_PREFIX)
        if not name:
            return sentence
        name = name.replace("%", "%%") if as_html or "%(" in msgid1 + msgid2 else name
        return catalogs.with_name(sentence, escape(name) if as_html else name)
