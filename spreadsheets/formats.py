"""Read a table of any format into Arrow's columns."""

import io
import json
import zipfile
from collections.abc import Sequence
from contextlib import suppress
from itertools import islice, zip_longest
from pathlib import Path
from typing import IO, Any

import numpy as np
import pyarrow as pa
from pyarrow.parquet import ParquetFile

from spreadsheets.delimited import read_csv
from spreadsheets.reading import Sheet, SheetError, as_text, check_size, open_file, plain_utf8

GLANCE_BYTES, GLANCE_ROWS = 2 * 2**20, 200


def read_table(sheet: Sheet, source: Any, glance: bool) -> tuple[pa.Table, list[int]]:
    """Return a table's rows that are not empty, and their lines. A nested key is "outer.inner"."""
    try:
        table, lines = _read(sheet, source, GLANCE_ROWS if glance else None)
    except SheetError:
        raise
    # Each library reports a damaged file with errors of its own.
    except Exception as error:
        raise SheetError(f"{sheet.name} can't be read as a table ({error}).") from None
    nested, lines = table, range(1, len(table) + 1) if lines is None else lines
    while places := [i for i, field in enumerate(nested.schema) if pa.types.is_struct(field.type)]:
        nested = nested.select(places).flatten()
        table = pa.table(table.columns + nested.columns, table.column_names + nested.column_names)
    first = table[0].to_pylist() if table.num_columns else []
    blank = [row for row, cell in enumerate(first) if not str(cell or "").strip()]
    for column in table.columns:
        blank = [row for row in blank if not as_text(column[row].as_py())]
    kept = np.delete(np.arange(len(table)), blank)
    return table.take(kept) if blank else table, np.array(lines, int)[kept].tolist()


def _read(sheet: Sheet, source: Any, limit: int | None) -> tuple[pa.Table, Any]:
    if not isinstance(source, Path | bytes):
        return pa.table(source), None
    suffix = Path(sheet.name).suffix.lower()
    with io.BytesIO(source) if isinstance(source, bytes) else open_file(source) as file:
        if suffix in (".parquet", ".xlsx"):
            return (_read_excel if suffix == ".xlsx" else _read_parquet)(sheet, file, limit)
        text = file.read(GLANCE_BYTES if limit else -1)
        if len(text) < (size := file.seek(0, io.SEEK_END)):
            sheet.share, text = len(text) / size, text[: max(map(text.rfind, b"\r\n"))]
    read = _read_json if suffix in (".jsonl", ".ndjson", ".json") else read_csv
    return read(sheet, plain_utf8(sheet.name, text))


def _read_parquet(sheet: Sheet, file: IO[bytes], limit: int | None) -> tuple[pa.Table, None]:
    about = (parquet := ParquetFile(file)).metadata
    size = sum(about.row_group(n).total_byte_size for n in range(about.num_row_groups))
    check_size(f"Unpacked, {sheet.name}", max(size, about.num_rows * about.num_columns))
    if not limit or about.num_rows <= limit:
        return parquet.read(), None
    sheet.share = len(start := next(parquet.iter_batches(limit))) / about.num_rows
    return pa.table(start), None


def _read_json(sheet: Sheet, text: bytes) -> tuple[pa.Table, None]:
    """Read one object to a line, or one list of objects."""
    lines: list[Any] = text.splitlines()
    records = []
    with suppress(json.JSONDecodeError):
        if isinstance(whole := json.loads(text), list):
            lines = [*map(json.dumps, whole)]
        elif {*map(type, whole.values())} <= {list, dict}:
            raise SheetError(f'{sheet.name} needs an object for each row, as orient="records" has.')
    for number, line in enumerate(lines, start=1):
        try:
            records.append({**json.loads(line.strip() or "{}")})
        except (ValueError, TypeError):
            raise sheet.error(number, "is not one JSON object.") from None
    keys = {key: None for record in records for key in record}
    return pa.table({key: _column([record.get(key) for record in records]) for key in keys}), None


def _read_excel(sheet: Sheet, file: IO[bytes], limit: int | None) -> tuple[pa.Table, range]:
    from openpyxl import load_workbook

    check_size(f"Unpacked, {sheet.name}", sum(m.file_size for m in zipfile.ZipFile(file).filelist))
    headers, sizes = {}, {}
    page: Any
    for page in load_workbook(file, read_only=True, data_only=True).worksheets:
        # The size that a file states may be wrong, so it serves only for an estimate.
        sizes[page] = page.max_row or 1
        page.reset_dimensions()
        headers[page] = sheet.find_header([*map(as_text, row)] for row in page.values)
    best = max(header.fit for header in headers.values())
    page, *others = [page for page, header in headers.items() if header.fit == best]
    if others:
        titles = ", ".join(f'"{each.title}"' for each in (page, *others))
        raise SheetError(f"{sheet.name} has tables on the sheets {titles}. Keep one.")
    # Excel writes a carriage return as _x000D_, which openpyxl leaves as it is.
    found = islice(page.values, above := headers[page].place, limit)
    rows = [[c.replace("_x000D_", "\r") if isinstance(c, str) else c for c in row] for row in found]
    if above + len(rows) == limit:
        sheet.share = min(1, limit / sizes[page])
    columns = [*zip_longest(*rows)]
    table = pa.table([_column(c[1:]) for c in columns], [as_text(c[0]) for c in columns])
    return table, range(above + 2, above + 2 + len(table))


def _column(values: Sequence[Any]) -> pa.Array:
    """Keep numbers and objects as they are, unless they are mixed with something else."""
    if {*map(type, values)} - {type(None)} in ({float}, {float, int}, {dict}):
        with suppress(pa.ArrowException, OverflowError):
            return pa.array(values, from_pandas=True)
    return pa.array([v if isinstance(v, str) else as_text(v) for v in values], pa.string())
