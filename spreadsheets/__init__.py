"""CSV files as people and spreadsheets save and open them."""

from spreadsheets.reading import (
    MAX_BYTES,
    MissingColumnError,
    Sheet,
    SheetError,
    number,
    plain_heading,
    read_lines,
    text_lines,
)
from spreadsheets.writing import name_text, no_formula, typed_text

__all__ = [
    "MAX_BYTES",
    "MissingColumnError",
    "Sheet",
    "SheetError",
    "name_text",
    "no_formula",
    "number",
    "plain_heading",
    "read_lines",
    "text_lines",
    "typed_text",
]
