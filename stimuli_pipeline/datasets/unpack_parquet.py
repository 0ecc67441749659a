"""Unpack a dataset's Parquet files into photos and a labels.csv.

python -m stimuli_pipeline.datasets.unpack_parquet OUT FILE...
"""

import csv
import re
import sys
from collections.abc import Iterable
from pathlib import Path
from typing import Any

from pyarrow.parquet import ParquetFile

from stimuli_pipeline.datasets.decoding import is_picture


def write_photos(rows: Iterable[dict[str, Any]], out: Path) -> int:
    """Write each row's photo under its own path, and its texts and numbers to labels.csv."""
    table = []
    for number, row in enumerate(rows):
        cells = [row.get("image"), *row.values()]
        cells = [{"bytes": cell} if isinstance(cell, bytes) else cell for cell in cells]
        if not (photo := next((c for c in cells if isinstance(c, dict) and c.get("bytes")), None)):
            sys.exit(f"Row {number} holds no photo. Its columns are {', '.join(row)}.")
        # No part of the path starts with a dot, so it is not hidden and can't lead outside.
        name = "/".join(re.findall(r"[^./\\:][^/\\:]*", photo.get("path") or "")) or str(number)
        name += "" if is_picture(name) else ".png"
        name = f"row-{number}/{name}" if (out / name).exists() else name
        (out / name).parent.mkdir(parents=True, exist_ok=True)
        (out / name).write_bytes(photo["bytes"])
        kept = {key: cell for key, cell in row.items() if isinstance(cell, str | int | float)}
        table.append(({"label": row["labels"]} if "labels" in row else {}) | kept | {"file": name})
    with (out / "labels.csv").open("w", newline="", encoding="utf-8") as file:
        writer = csv.DictWriter(file, list(dict.fromkeys(key for row in table for key in row)))
        writer.writeheader()
        writer.writerows(table)
    return len(table)


if __name__ == "__main__":
    batches = (batch for file in sys.argv[2:] for batch in ParquetFile(file).iter_batches(256))
    rows = (row for batch in batches for row in batch.to_pylist())
    print(f"Wrote {write_photos(rows, Path(sys.argv[1])):,} photos.")
