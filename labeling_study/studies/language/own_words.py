"""A researcher's own translations: check them, and write the file in which to make them."""

import io
import re
from collections.abc import Iterable, Iterator
from difflib import get_close_matches

from babel.messages import Catalog
from babel.messages.plurals import get_plural
from babel.messages.pofile import write_po

from labeling_study.studies.language import catalogs
from labeling_study.studies.language.catalogs import TAG, Forms, Language, all_sentences, forms_of
from user_errors import SettingError, phrase

MAX_PROBLEMS_LISTED = 5
# Also what only looks like a placeholder, such as %s or { name }.
PLACEHOLDER = re.compile(r"%\([^)]*\)[a-z]?|%[sd]\b|\{[^{}]*\}")
_TASK_IN_PATH = re.compile(r"^(?:labeling_study|static|templates)/(\w+)/")
_HEADER = """\
# What participants read. Write each translation between the quotes after msgstr.
# Keep placeholders such as %(count)s and {number}, and tags such as <strong>, as they are.
# A sentence that is left empty stays as it is built in. Name this file in study.translation."""


def own_translations(po_text: str, sentences: Iterable[tuple[str, Forms]]) -> dict[str, Forms]:
    """Return the translations of a .po file's text, with single sentences over them."""
    in_file = catalogs.translations_in(catalogs.parse_po(po_text))
    return in_file | {_key(english): own for english, own in sentences}


def _key(english: str) -> str:
    """Return the singular, by which translations are kept, for either form of a sentence."""
    known = all_sentences()
    singulars = (key for key, message in known.items() if english in forms_of(message.id))
    return english if english in known else next(singulars, english)


def check_translations(code: str, po_text: str, sentences: list[tuple[str, Forms]]) -> None:
    """Raise `ValueError` unless every page can be shown in this language with these words."""
    written_for, locale = catalogs.parse_po(po_text).locale, catalogs.locale_of(code)
    if written_for and written_for.language != locale.language:
        raise ValueError(f'the translation is for "{written_for}", but language is "{code}"')
    language = Language.of(code, own := own_translations(po_text, sentences))
    if locale.language != "en" and not language.translations:
        lack = 'there are no translations for the language "{code}". '
        remedy = 'Run "init {code}.po --language {code}", fill it in, and set {study.translation}'
        on_page = "Paste a .po file under {study.translation}, or use {study.sentences}"
        raise SettingError(phrase(lack + remedy, page=lack + on_page, code=code))
    if problems := [problem for pair in own.items() for problem in _problems(language, *pair)]:
        more = [f"and {len(rest)} more"] if (rest := problems[MAX_PROBLEMS_LISTED:]) else []
        raise ValueError(";\n    ".join(problems[:MAX_PROBLEMS_LISTED] + more))


def _problems(language: Language, english: str, forms: Forms) -> Iterator[str]:
    quoted = f'"{english[:200]}"'
    if not (message := all_sentences().get(english)):
        close = get_close_matches(english[:500], all_sentences(), n=1)
        remedy = f'The nearest is "{close[0]}"' if close else "Copy it from a preview"
        yield f"no page has the sentence {quoted}. {remedy}"
        return
    wanted = get_plural(language.locale).num_plurals if message.pluralizable else 1
    if len(forms) not in (1, wanted) or not all(form.strip() for form in forms):
        yield f"{quoted} needs {'a text' if wanted == 1 else f'{wanted} plural forms, none empty'}"
    # One plural form may spell out its number, as in "one picture".
    needed, used = (set(PLACEHOLDER.findall(" ".join(f))) for f in (forms_of(message.id), forms))
    if wrong := sorted(used - needed):
        remedy = f"Its placeholders are {', '.join(sorted(needed))}" if needed else "It has none"
        yield f"{quoted} has no placeholder {wrong[0]}. {remedy}"
    elif missing := sorted(needed - used):
        yield f"the translation of {quoted} lacks the placeholder {missing[0]}"
    tags = TAG.findall(english)
    if any(sorted(t for t in TAG.findall(form) if t in tags) != sorted(tags) for form in forms):
        yield f"the translation of {quoted} must keep the tags {' '.join(tags)}"


def untranslated(language: Language, other_tasks: set[str], has_names: bool = False) -> list[str]:
    """Return the sentences that stay in English, but for those of other tasks or other nouns."""
    own = catalogs.FOR_NOUN + language.noun()
    return [
        english
        for english, message in all_sentences().items()
        if language.locale.language != "en"
        and english not in language.translations
        and (has_names or catalogs.FOR_NAME not in message.auto_comments)
        and all(c == own for c in message.auto_comments if c.startswith(catalogs.FOR_NOUN))
        and not {"".join(_TASK_IN_PATH.findall(p)) for p, _ in message.locations} <= other_tasks
    ]


def po_template(code: str) -> str:
    """Return a .po file with every sentence, and any translation that is built in."""
    locale = catalogs.locale_of(code)
    built_in = catalogs.shipped(locale.language)
    header = _HEADER + "\n# The translations given here were made by a machine." * bool(built_in)
    catalog = Catalog(locale, header_comment=header, project="labeling-study", fuzzy=False)
    for english, message in all_sentences().items():
        translation = known.string if (known := built_in.get(english)) else ""
        catalog.add(message.id, translation, message.locations).flags.clear()
    write_po(file := io.BytesIO(), catalog, width=100)
    return file.getvalue().decode()
