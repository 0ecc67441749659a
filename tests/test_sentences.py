"""Every word that a participant sees can be translated, and has its German."""

import re
from html import unescape

import pytest

from labeling_study.studies.language.catalogs import (
    forms_of,
    shipped,
    translations_in,
    with_adviser,
)
from labeling_study.studies.language.own_words import check_translations
from tests.sentences import german_catalog, participants_files

WORD = re.compile(r"[^\W\d_]{2,}")
TRANSLATED = r"\{% blocktranslate.*?\{% endblocktranslate %\}|\{% translate .*?%\}"
TOKEN = re.compile(r"""//.*|/\*[\s\S]*?\*/|"(?:\\.|[^"\\\n])*"|'[^'\n]*'|`[^`]*`|\w+|[()]""")
# Capitalised strings in scripts that name a key or a header.
NAMES = re.compile(
    r"Enter|Escape|Tab|Home|End|Backspace|Delete|(Arrow|Page|Key|Digit)\w*|Content-Type"
)


def entries(catalog):
    return {(forms_of(m.id), *sorted(m.locations), *m.auto_comments) for m in catalog if m.id}


def test_the_german_file_has_every_sentence_and_a_sound_translation_of_each():
    found, german = german_catalog(), translations_in(shipped("de"))
    assert len(found) > 200
    assert entries(found) == entries(shipped("de")), "Run python -m tests.sentences"
    assert [m.id for m in found if m.id and forms_of(m.id)[0] not in german] == []
    check_translations("de", "", list(german.items()))


def test_a_sentence_for_an_adviser_with_a_name_never_speaks_of_the_ai():
    german = translations_in(shipped("de"))
    for message in shipped("de"):
        if message.id and any("/counting/" not in path for path, _ in message.locations):
            named = with_adviser(forms_of(message.id)[0])
            assert not re.search(r"\b(AI|KI)\b", " ".join([named, *german[named]]))


def words_outside_tags(template):
    """Return the words of a template's text, of its attributes that are read out, and of its
    tags' arguments that look like text."""
    rest = re.sub(
        rf"(?s){TRANSLATED}|\{{#.*?#\}}|labeling-study|(?<=block page %\}})\w+", "", template
    )
    arguments = re.findall(
        r"""["']([A-Z][a-z].*?)["']""", " ".join(re.findall(r"\{[%{].*?[%}]\}", rest))
    )
    rest = re.sub(r"(?s)\{[%{].*?[%}]\}", "", rest)
    spoken = re.findall(r' (?:alt|title|placeholder|aria-label|aria-description)="(.*?)"', rest)
    return WORD.findall(unescape(" ".join([re.sub(r"(?s)<.*?>", " ", rest), *spoken, *arguments])))


def unwrapped_strings(script):
    """Return the strings that look like text, but for those in a call of t, tn or an error."""
    callers, previous, found = [], None, []
    for token in TOKEN.findall(script):
        if token in ("(", ")"):
            callers = [*callers, previous] if token == "(" else callers[:-1]
        elif token[0] in "\"'`":
            text = re.sub(r"\$\{.*?\}", "", token[1:-1])
            is_text = re.search(r"^[A-Z][a-z]|\b(the|of|is|to|and|for|in) ", text)
            if is_text and not NAMES.fullmatch(text) and not {"t", "tn", "Error"} & {*callers[-1:]}:
                found.append(text)
        previous = token
    return found


@pytest.mark.parametrize(
    ("folder", "suffix", "check", "faulty"),
    [
        (
            "templates",
            ".html",
            words_outside_tags,
            '<b alt="one">two</b>{% include x with y="Three" %}',
        ),
        ("static", ".js", unwrapped_strings, 'say("One"); say(`${a} of ${b}`, t("Fine"), "Two")'),
    ],
)
def test_no_template_or_script_has_words_that_skip_translation(folder, suffix, check, faulty):
    assert len(check(faulty)) == 3
    found = {
        str(path): check(path.read_text("utf-8")) for path in participants_files(folder, suffix)
    }
    assert len(found) > 20
    assert {name: words for name, words in found.items() if words} == {}
