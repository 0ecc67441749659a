"""Keep text from turning into something else when a spreadsheet opens it."""

import re

# What a spreadsheet would take for a formula, a number, a date, a time or a truth value.
_NOT_PLAIN_TEXT = re.compile(
    r"[\W\d_]|(true|false)\s*$|(jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*[\W\d]*\d\s*$",
    re.IGNORECASE,
)


def no_formula(text: str) -> str:
    return f"'{text}" if text.lstrip().startswith(("=", "+", "-", "@")) else text


def typed_text(text: str) -> str:
    """For what a person typed freely: an apostrophe goes before anything that would change."""
    return f"'{text}" if _NOT_PLAIN_TEXT.match(text) else text
