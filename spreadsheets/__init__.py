"""Tables as people, spreadsheets and programs save them, and CSV that is safe to open."""

from spreadsheets.reading import MAX_BYTES, Sheet, SheetError, number, plain_heading, read_text
from spreadsheets.typed import ThousandsError, typed_number
from spreadsheets.writing import name_text, no_formula, typed_text

__all__ = [
    "MAX_BYTES",
    "Sheet",
    "SheetError",
    "ThousandsError",
    "name_text",
    "no_formula",
    "number",
    "plain_heading",
    "read_text",
    "typed_number",
    "typed_text",
]
