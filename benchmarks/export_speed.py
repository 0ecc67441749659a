"""CPU time and peak memory of `export` for 6,000 people, beside another checkout's.

    python -m benchmarks.export_speed PEER_CHECKOUT BUNDLE

The peer makes the study, so it must be able to read the bundle. It simulates twenty people, whose
rows are then copied.
"""

import os
import shutil
import sqlite3
import subprocess
import sys
from contextlib import closing
from pathlib import Path
from tempfile import TemporaryDirectory

from tests.host import Host

PEOPLE, COPIES, APART = 20, 300, 10**6
# What changes in each copy of a table's rows, besides the id.
CHANGES = {
    "studies_participant": {
        "number": "number + {n} * 20",
        "key": "key || {n}",
        "recruiter_id": "''",
    },
    "studies_event": {"participant_id": "participant_id + {offset}"},
    "labeling_trial": {"participant_id": "participant_id + {offset}"},
    "labeling_answer": {"trial_id": "trial_id + {offset}"},
}


def multiply(path: Path) -> None:
    with closing(sqlite3.connect(path)) as database, database:
        for table, changes in CHANGES.items():
            names = [column[1] for column in database.execute(f"PRAGMA table_info({table})")]
            values = ", ".join((changes | {"id": "id + {offset}"}).get(c, f'"{c}"') for c in names)
            for n in range(1, COPIES):
                copied = values.format(n=n, offset=n * APART)
                database.execute(
                    f"INSERT INTO {table} SELECT {copied} FROM {table} WHERE id < {APART}"
                )


def measure(host: Host, slug: str) -> tuple[float, float]:
    host.run("migrate")
    command = [*host.program, "export", slug, "--out", "export", "--include-simulated"]
    child = subprocess.Popen(command, cwd=host.folder, env=host.environment)
    usage = os.wait4(child.pid, 0)[2]
    return usage.ru_utime + usage.ru_stime, usage.ru_maxrss / 1024


if __name__ == "__main__":
    with TemporaryDirectory() as folder:
        peer = Host(
            Path(folder) / "peer", (sys.executable, Path(sys.argv[1]).resolve() / "manage.py")
        )
        name, _ = peer.load(Path(sys.argv[2]).resolve())
        peer.run("simulate", name, "--participants", str(PEOPLE))
        multiply(peer.folder / "data" / "db.sqlite3")
        ours = Host(shutil.copytree(peer.folder, Path(folder) / "ours"))
        (mine, my_mb), (theirs, their_mb) = measure(ours, name), measure(peer, name)
    print(f"Ours: {mine:.1f} s, {my_mb:.0f} MB. Peer: {theirs:.1f} s, {their_mb:.0f} MB.")
    print(f"Ratio: {theirs / mine:.1f}")
