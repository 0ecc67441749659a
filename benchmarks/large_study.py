"""6,250 people through two servers on one PostgreSQL, and then an export while more answer.

    python -m benchmarks.large_study RUN/bundle postgres://…/an_empty_database [PEOPLE]

Four people take part at a time, with no pause between answers, so the load stays the same.
"""

import asyncio
import csv
import os
import subprocess
import sys
import time
from collections import Counter
from collections.abc import Iterable, Iterator
from decimal import Decimal
from itertools import count, takewhile
from pathlib import Path

import numpy as np

from benchmarks.crowd import Person, hosted
from tests.host import Host

AT_ONCE = 4


def rows(path: Path) -> Iterator[dict[str, str]]:
    with path.open(encoding="utf-8", newline="") as file:
        yield from csv.DictReader(file)


def export(host: Host, slug: str, name: str) -> None:
    """Check that each person's counts and bonus are those of their rows in the other file."""
    out, start = host.folder / name, time.perf_counter()
    command = [*host.program, "export", slug, "--out", out]
    process = subprocess.Popen(
        command, cwd=host.folder, env=host.environment, stdout=subprocess.DEVNULL
    )
    megabytes, seconds = os.wait4(process.pid, 0)[2].ru_maxrss / 1000, time.perf_counter() - start
    answered, correct = Counter[str](), Counter[str]()
    for row in rows(out / "responses.csv"):
        answered[row["participant"]] += 1
        correct[row["participant"]] += int(row["correct"])
    people = list(rows(out / "participants.csv"))
    consistent = answered.total() == sum(int(p["n_answered"]) for p in people) and all(
        (int(p["n_answered"]), Decimal(p["bonus"]) * 4) == (answered[name], correct[name])
        for p in people
        for name in [p["participant"]]
    )
    finished = Counter(p["condition"] for p in people if p["status"] == "finished")
    print(
        f"Export of {answered.total():,} responses: {seconds:.0f} s, {megabytes:.0f} MB, "
        f"consistent: {consistent}; {len(people) - finished.total()} unfinished; {dict(finished)}",
        flush=True,
    )


async def crowd(ports: list[int], slug: str, numbers: Iterable[int]) -> list[float]:
    """Every wait for an answer, in order. Any error ends the benchmark."""
    waits: list[tuple[float, float]] = []
    queue = iter(numbers)

    async def one_after_another() -> None:
        for number in queue:
            person = Person(ports[number % 2], slug, waits)
            await person.arrive()
            await person.go_to("complete")
            person.http.close()

    await asyncio.gather(*(one_after_another() for _ in range(AT_ONCE)))
    return [1000 * wait for _, wait in sorted(waits)]


def summary(waits: list[float]) -> str:
    return "median {:.1f} ms, 95th percentile {:.1f} ms".format(*np.percentile(waits, [50, 95]))


async def main(bundle: str, database_url: str, size: str = "6250") -> None:
    tenth = int(size) // 10
    with hosted(bundle, database_url=database_url) as (host, slug):
        second = Host(host.folder)
        second.environment = host.environment
        second.serve(log=subprocess.DEVNULL)
        ports = [host.port, second.port]
        try:
            waits = await crowd(ports, slug, range(tenth))
            print(f"First tenth: {summary(waits)}", flush=True)
            export(host, slug, "small")
            waits = await crowd(ports, slug, range(9 * tenth))
            print(f"Last tenth: {summary(waits[-len(waits) // 9 :])}", flush=True)
            exporting = asyncio.create_task(asyncio.to_thread(export, host, slug, "large"))
            waits = await crowd(ports, slug, takewhile(lambda _: not exporting.done(), count()))
            await exporting
            print(f"During that export: {summary(waits)}")
        finally:
            second.kill()


if __name__ == "__main__":
    asyncio.run(main(*sys.argv[1:]))
