"""Keep text from turning into something else when a spreadsheet opens it."""

import re

_MONTH = r"(jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*"
# What a spreadsheet would take for a number, a date, a time or a truth value.
_VALUE = re.compile(
    rf"[\W\d]*\d(\W*|e[+-]?\d+|\s*[ap]m?|\W*{_MONTH}[\W\d]*)|{_MONTH}[\W\d]*\d\s*|(true|false)\s*",
    re.IGNORECASE,
)
# Where the separator is a semicolon or a tab, a spreadsheet starts a cell after each of those, and
# after a line break, whatever the quotes.
_FORMULA_START = re.compile(r"""(^|[;\t\r\n])(?=[ "]*[=+\-@])""")


def no_formula(text: str) -> str:
    """Put an apostrophe wherever a spreadsheet could start a formula."""
    return _FORMULA_START.sub(r"\1'", text)


def name_text(text: str) -> str:
    """Guard a name, such as the class 3-4, that a spreadsheet would change. 3 stays as it is."""
    is_changed = _VALUE.fullmatch(text) and not re.fullmatch(r"0|[1-9][0-9]{0,10}", text)
    return no_formula(f"'{text}" if is_changed else text)


def typed_text(text: str) -> str:
    """Guard what a person typed freely: all of it that does not start as an ordinary word."""
    return no_formula(f"'{text}" if re.match(r"[\W\d_]", text) or _VALUE.fullmatch(text) else text)
