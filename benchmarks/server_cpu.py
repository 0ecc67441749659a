"""Server CPU per saved trial, beside the same trial in oTree 6, both on SQLite.

    python -m benchmarks.server_cpu RUN/bundle PATH/TO/otree

oTree needs an environment of its own. A trial is its picture, eight events and its answer. The two
servers take turns, with five people at a time.
"""

import asyncio
import json
import os
import shutil
import signal
import subprocess
import sys
import time
from collections.abc import Awaitable, Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from urllib.parse import urlsplit

import httpx

from benchmarks.crowd import Connection, Person, cpu_seconds, hosted, trial_events
from stimuli_pipeline.bundle import Bundle
from tests.host import Host

ROUNDS, AT_ONCE, TRIALS = 20, 5, 15
Trials = Callable[[], Awaitable[None]]


@contextmanager
def otree(program: Path, host: Host, picture: Path) -> Iterator[tuple[int, str]]:
    """Its process, and the path at which people join its session."""
    project = shutil.copytree(Path(__file__).with_name("otree_peer"), host.folder / "project")
    (project / "_static").mkdir()
    shutil.copy(picture, project / "_static" / "picture.png")
    server = subprocess.Popen(
        [program, "prodserver", f"127.0.0.1:{host.port}"],
        cwd=project,
        env=host.environment | {"OTREE_PRODUCTION": "1", "PATH": str(program.parent)},
        stdout=subprocess.DEVNULL,
        start_new_session=True,
    )
    session = {"session_config_name": "labeling", "num_participants": (ROUNDS + 1) * AT_ONCE}
    try:
        while server.poll() is None:
            with suppress(httpx.ConnectError):
                made = httpx.post(f"{host.url}/api/sessions", json=session, timeout=120).json()
                yield server.pid, urlsplit(made["session_wide_url"]).path
                return
            time.sleep(0.5)
    finally:
        os.killpg(server.pid, signal.SIGKILL)


async def ready_in_otree(port: int, path: str) -> Trials:
    http = Connection(port)
    await http.fetch(path)

    async def trials() -> None:
        for number in range(1, TRIALS + 1):
            await http.fetch("/static/picture.png")
            events = json.dumps(trial_events("trials-1", number, number))
            page = await http.fetch(http.path, {"label": 3, "response_ms": 9000, "events": events})
            assert f"Picture {number + 1} of".encode() in page

    return trials


async def ready_in_ours(port: int, slug: str) -> Trials:
    person = Person(port, slug, [])
    await person.arrive()
    await person.go_to("trials-1")
    first = await person.state()

    async def trials() -> None:
        state = first
        for _ in range(TRIALS):
            state = await person.answer(state)

    return trials


async def milliseconds(session: int, ready: Callable[[], Awaitable[Trials]]) -> float:
    people = [await ready() for _ in range(AT_ONCE)]
    before = cpu_seconds(session)
    await asyncio.gather(*(trials() for trials in people))
    return 1000 * (cpu_seconds(session) - before) / (AT_ONCE * TRIALS)


async def main(bundle: str, program: str) -> None:
    picture = Path(bundle) / Bundle(Path(bundle)).stimuli[0].picture
    with hosted(bundle) as (host, slug):
        peer = Host(host.folder / "otree")
        with otree(Path(program), peer, picture) as (process, path):
            _warm_up, *rounds = [
                (
                    await milliseconds(host.server.pid, lambda: ready_in_ours(host.port, slug)),
                    await milliseconds(process, lambda: ready_in_otree(peer.port, path)),
                )
                for _ in range(ROUNDS + 1)
            ]
    ours, theirs = (sum(side) / ROUNDS for side in zip(*rounds, strict=True))
    print(f"CPU per trial: ours {ours:.2f} ms, oTree {theirs:.2f} ms, ratio {theirs / ours:.2f}")


if __name__ == "__main__":
    asyncio.run(main(*sys.argv[1:]))
