"""Read the texts of a table's items."""

import html
import re

from stimuli_pipeline.datasets.tables.table import Table
from stimuli_pipeline.errors import PipelineError, bullets, counted
from stimuli_pipeline.notes import Notes
from user_errors import phrase

MAX_CHARACTERS = 20_000
_TAG = r"(?i)</?([a-z]|h\d|br|hr|em|ul|ol|li|div|span|strong|code|pre|img)( [^<>=]*=[^<>]*)? ?/?>"


def read_texts(table: Table, decode_html: bool, notes: Notes) -> dict[str, str]:
    """Return the texts by their ids, or name all the faulty rows at once."""
    texts, faults, cells = dict[str, str](), [], table.texts(table.require("text"), strip=False)
    for line, name, text in zip(table.lines, table.names, cells, strict=True):
        if bool(name) != bool(text.strip()):
            faults.append(f"line {line} has no {'text' if name else 'id'}")
        elif len(text) > MAX_CHARACTERS:
            faults.append(f"line {line} is over the limit of {MAX_CHARACTERS:,} characters")
        elif name and texts.setdefault(name, text).strip() != text.strip():
            faults.append(f'line {line}: the id "{name}" has another text on an earlier line')
    if faults:
        raise PipelineError(f"Correct or delete these rows of {table.path}.\n{bullets(faults)}")
    decoded = {name: _decoded(text) for name, text in texts.items() if "<" in text or "&" in text}
    count = sum(plain != texts[name] for name, plain in decoded.items())
    found = f"Found {counted(count, 'text')} with HTML tags or entities, which"
    if count and decode_html:
        notes.add(f"{found} were decoded.")
    elif count:
        page = "To decode them, build again with {--decode-html} ticked."
        remedy = phrase("To decode them, add {--decode-html}", page)
        notes.add(f"{found} participants will see as they stand.", remedy)
    return texts | decoded if decode_html else texts


def _decoded(text: str) -> str:
    lines = re.sub(_TAG, "", re.sub(r"(?i)<br ?/?>|</(p|div|li|h\d)>", "\n", text))
    plain = re.sub(r"&#?\w+;", lambda entity: html.unescape(entity[0]), lines)
    return text if plain == text else plain.strip() or text
