"""Read JSON Lines, .xlsx and Parquet into Arrow's columns, as CSV is read."""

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

from spreadsheets.delimited import HEADER_WITHIN_LINES, Grid, Headings, read_csv, top_rank
from spreadsheets.reading import LINE_BREAK, MAX_BYTES, SheetError, as_text, open_file, plain_utf8

GLANCE_BYTES, GLANCE_ROWS = 2 * 2**20, 200


def read_grid(name: str, source: Any, expected: Headings, prose: set[str], glance: bool) -> Grid:
    """Read a table without its empty rows. A nested key becomes the column "outer.inner"."""
    try:
        if isinstance(source, Path | bytes):
            with open_file(source) if isinstance(source, Path) else io.BytesIO(source) as file:
                grid = _read(name, file, expected, prose, glance)
        else:
            grid = Grid(table := pa.table(source), range(1, len(table) + 1))
    except SheetError:
        raise
    # Each library reports a damaged file with errors of its own.
    except Exception as error:
        raise SheetError(f"{name} can't be read as a table ({error}). Save it again.") from None
    table = nested = grid.table
    while places := [i for i, field in enumerate(nested.schema) if pa.types.is_struct(field.type)]:
        nested = nested.select(places).flatten()
        table = pa.table(table.columns + nested.columns, table.column_names + nested.column_names)
    first = table[0].to_pylist() if table.num_columns else []
    blank = [row for row, cell in enumerate(first) if not str(cell or "").strip()]
    for column in table.columns:
        blank = [row for row in blank if not as_text(column[row].as_py())]
    if blank:
        table = table.take(np.delete(np.arange(len(table)), blank))
    return Grid(table, np.delete(np.array(grid.lines, int), blank), *grid[2:])


def _read(name: str, file: IO[bytes], expected: Headings, prose: set[str], glance: bool) -> Grid:
    suffix, rows = Path(name).suffix.lower(), GLANCE_ROWS if glance else None
    if suffix == ".parquet":
        return _read_parquet(name, ParquetFile(file), rows)
    if suffix == ".xlsx":
        return _read_excel(name, file, expected, rows)
    content = file.read(GLANCE_BYTES if glance else -1)
    share = len(content) / size if (size := file.seek(0, io.SEEK_END)) else 1
    text = plain_utf8(name, content[: max(map(content.rfind, b"\r\n"))] if share < 1 else content)
    if suffix in (".jsonl", ".ndjson", ".json"):
        return _read_json(name, text.decode())._replace(share=share)
    return read_csv(name, text, expected, prose, share)


def _read_parquet(name: str, file: ParquetFile, limit: int | None) -> Grid:
    count, groups = file.metadata.num_rows, map(file.metadata.row_group, range(file.num_row_groups))
    size = max(count * file.metadata.num_columns, sum(group.total_byte_size for group in groups))
    if size > MAX_BYTES:
        raise SheetError(f"{name} unpacks to over the limit of {MAX_BYTES // 2**20} MB.")
    table = pa.table(next(file.iter_batches(limit))) if limit and count else file.read()
    return Grid(table, range(1, len(table) + 1), share=len(table) / count if count else 1)


def _read_json(name: str, text: str) -> Grid:
    """Read one object to a line, or one list of objects."""
    whole = None
    with suppress(ValueError):
        whole = json.loads(text)
    if isinstance(whole, dict) and {*map(type, whole.values())} <= {list, dict}:
        raise SheetError(f'{name} needs one object for each row. In pandas, use orient="records".')
    lines = map(json.dumps, whole) if isinstance(whole, list) else LINE_BREAK.split(text)
    records = []
    for number, line in enumerate(lines, start=1):
        try:
            records.append({**json.loads(line.strip() or "{}")})
        except (ValueError, TypeError):
            raise SheetError(f"{name}, line {number}, is not one JSON object.") from None
    keys = {key: None for record in records for key in record}
    table = pa.table({key: _column([record.get(key) for record in records]) for key in keys})
    return Grid(table, range(1, len(table) + 1))


def _read_excel(name: str, file: IO[bytes], expected: Headings, limit: int | None) -> Grid:
    from openpyxl import load_workbook

    if sum(member.file_size for member in zipfile.ZipFile(file).infolist()) > MAX_BYTES:
        raise SheetError(f"{name} unpacks to over the limit of {MAX_BYTES // 2**20} MB.")
    pages: dict[Any, tuple[int, ...]] = {}
    page: Any
    for page in load_workbook(file, read_only=True, data_only=True).worksheets:
        page.count = page.max_row or 1
        page.reset_dimensions()
        start = islice(page.values, HEADER_WITHIN_LINES)
        pages[page] = top_rank([list(map(as_text, row)) for row in start], expected)
    page = max(pages, key=pages.__getitem__)
    if (alike := [f'"{p.title}"' for p in pages if pages[p][:3] == pages[page][:3]])[1:]:
        raise SheetError(f"{name} has tables on the sheets {', '.join(alike)}. Keep only one.")
    rows = list(islice(page.values, header := -pages[page][3], limit))
    # Excel writes a carriage return as _x000D_, which openpyxl leaves as it is.
    columns = [
        [cell.replace("_x000D_", "\r") if isinstance(cell, str) else cell for cell in column]
        for column in zip_longest(*rows)
    ]
    table = pa.table([_column(c[1:]) for c in columns], [as_text(c[0]) for c in columns])
    share = limit / page.count if limit and header + len(rows) == limit < page.count else 1
    return Grid(table, range(header + 2, header + 2 + len(table)), share=share)


def _column(values: Sequence[Any]) -> pa.Array:
    """Keep numbers and objects as they are, unless they are mixed with something else."""
    if {*map(type, values)} - {type(None)} in ({float}, {float, int}, {dict}):
        with suppress(pa.ArrowException, OverflowError):
            return pa.array(values, from_pandas=True)
    return pa.array(map(as_text, values), pa.string())
