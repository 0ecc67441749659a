"""Unpack a dataset's Parquet files into photos and a labels.csv.

python -m stimuli_pipeline.datasets.unpack_parquet OUT FILE...
"""

import csv
import re
import sys
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

from stimuli_pipeline.datasets.decoding import SUFFIXES

Row = dict[str, Any]


def write_photos(rows: Iterable[Row], out: Path) -> int:
    """Write each row's photo under its label and its own path, and return how many there are.

    labels.csv keeps the columns of text and numbers, so that --columns can name any of them.
    """
    table = []
    for number, row in enumerate(rows):
        content, written = _photo(row, number)
        cells = {key: cell for key, cell in row.items() if isinstance(cell, str | int | float)}
        if "labels" in row and "label" not in row:
            cells["label"] = cells.pop("labels", row["labels"])
        folder, name = out.joinpath(*_safe_parts(cells.get("label", ""))), _safe_parts(written)
        name = name or [str(number)]
        name[-1] += "" if name[-1].lower().endswith(SUFFIXES) else ".png"
        path = folder.joinpath(*name)
        if path.exists():
            path = folder.joinpath(f"row-{number}", *name)
        path.parent.mkdir(parents=True, exist_ok=True)
        with path.open("xb") as photo:
            photo.write(content)
        table.append(cells | {"file": path.relative_to(out).as_posix()})
    with (out / "labels.csv").open("w", newline="", encoding="utf-8") as file:
        writer = csv.DictWriter(file, list(dict.fromkeys(key for row in table for key in row)))
        writer.writeheader()
        writer.writerows(table)
    return len(table)


def _photo(row: Row, number: int) -> tuple[bytes, str]:
    """Return the bytes of a row's photo, and its path if it has one. A mask may lie beside it."""
    for cell in (row.get("image"), *row.values()):
        if isinstance(cell, bytes):
            return cell, ""
        if isinstance(cell, dict) and cell.get("bytes"):
            return cell["bytes"], cell.get("path") or ""
    sys.exit(f"Row {number} holds no photo. Its columns are {', '.join(row)}.")


def _safe_parts(path: object) -> list[str]:
    """Split a path into parts that can't lead out of a folder, and that are not hidden."""
    return [name for part in re.split(r"[/\\:]", str(path)) if (name := part.lstrip("."))]


def _rows(files: Iterable[str]) -> Iterator[Row]:
    from pyarrow.parquet import ParquetFile

    for file in files:
        for batch in ParquetFile(file).iter_batches(batch_size=256):
            yield from batch.to_pylist()


if __name__ == "__main__":
    print(f"Wrote {write_photos(_rows(sys.argv[2:]), Path(sys.argv[1])):,} photos.")
