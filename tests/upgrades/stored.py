"""What the releases stored, and the ways to open it. conftest.py makes fixtures of them.

In every study "paid" (P0001) has finished and is approved, and "erased" (P0002) has withdrawn.
Release 0.2.0 has these, each with a base pay of $4:

first     Texts, a first answer and two questionnaires. "halfway" has given the first answer of
          trial 2. Batches 1 to 3 were paid through the API. Batch 4, the bonus of "unsure", was
          paid too, but its reply was lost. submissions.json has what Prolific then showed.
dialogue  Texts. "halfway" has had one round of trial 2. Batch 1 was pasted and marked as paid.
          Batch 2, a bonus, was shown and cancelled. Batch 3 has it again, shown and unpaid.
pictures  A look, a time limit and feedback. "halfway" is at the feedback of trial 1. The first
          answer of "late" came after the limit, and is stored as timed out.
counting  Closed and paid, with its ids destroyed. It still has "Time taken", "Total approvals" and
          exact times, and its comment is "My id is paid".
"""

import json
import re
import shutil
import zipfile
from contextlib import contextmanager
from pathlib import Path

import httpx

from tests.host import Host, read_csv

PASSWORD = "a long enough phrase"
# The faults that are mended: a formula after a semicolon, and the leaks in demographics.csv.
MENDED = {"I looked; =1+1": "I looked;' =1+1", "'1200.0": "1200.0", "CONSENT_REVOKED": ""}
DROPPED_COLUMNS = {"Completion code", "Started at"}


def unpack(release, folder):
    with zipfile.ZipFile(Path(__file__).with_name(f"{release}.zip")) as archive:
        archive.extractall(folder)
    return folder


def contents(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


def address_of(folder, slug, name):
    return json.loads((folder / "addresses.json").read_text())[slug][name]


def post(console, path, files=None, **form):
    token = re.search(r'name="csrfmiddlewaretoken" value="(\w+)"', console.get(path).text)[1]
    reply = console.post(path, data=form | {"csrfmiddlewaretoken": token}, files=files)
    return reply.raise_for_status()


@contextmanager
def serving(release, folder, **environment):
    """Serve an earlier release's data folder with this one, which migrates it."""
    host = Host(unpack(release, folder))
    host.environment |= environment
    host.serve()
    try:
        yield host
    finally:
        host.kill()


def browser(host):
    return httpx.Client(base_url=host.url, follow_redirects=True, timeout=60)


def download_export(console, slug, folder):
    download = console.get(f"/console/s/{slug}/data/export.zip?simulated")
    (folder / "export.zip").write_bytes(download.content)
    shutil.unpack_archive(folder / "export.zip", folder / "export")
    return folder / "export"


def assert_same_export(before, after):
    assert (after / "protocol.json").read_bytes() == (before / "protocol.json").read_bytes()
    was, now = (json.loads((folder / "study.json").read_text()) for folder in (before, after))
    for name in ("protocol_sha256", "settings", "provenance", "exclusion_rules"):
        assert now[name] == was[name]
    tables = [path.name for path in before.glob("*.csv") if path.name != "codebook.csv"]
    assert len(tables) >= 7
    for name in tables:
        expected = [
            {column: MENDED.get(cell, cell) for column, cell in row.items()}
            for row in read_csv(before / name)
        ]
        rows = read_csv(after / name)
        kept = [column for column in (expected or [{}])[0] if column not in DROPPED_COLUMNS]
        assert [[row[c] for c in kept] for row in rows] == [[r[c] for c in kept] for r in expected]
        assert not any(column in row for row in rows for column in DROPPED_COLUMNS)
