"""Made-up participants that send what a browser sends, at little cost to the shared cores."""

import asyncio
import json
import os
import random
import re
import secrets
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any
from urllib.parse import urlencode, urlsplit

from tests.host import Host

EVENTS_PER_TRIAL = 8
FORMS = {"comprehension": {"question1": 1, "question2": 2, "question3": 0}, "survey": {"pay_1": 1}}


class Connection:
    """HTTP/1.1 with cookies and redirects. It stays open until it has been idle for a second."""

    def __init__(self, port: int) -> None:
        self.port, self.path, self._used_at = port, "", 0.0
        self._cookies: dict[str, str] = {}
        self._streams: Any = None

    async def fetch(self, path: str, form: Any = None, body: Any = None) -> bytes:
        content = (json.dumps(body) if form is None else urlencode(form)).encode()
        kind = "json" if form is None else "x-www-form-urlencoded"
        is_post = form is not None or body is not None
        head = (
            f"{'POST' if is_post else 'GET'} {path} HTTP/1.1\r\nHost: 127.0.0.1:{self.port}\r\n"
            f"Cookie: {'; '.join(self._cookies.values())}\r\nAccept-Encoding: gzip\r\n"
            + f"Content-Type: application/{kind}\r\nContent-Length: {len(content)}\r\n"
            * is_post
        )
        if time.monotonic() - self._used_at > 1:
            self.close()
            self._streams = await asyncio.open_connection("127.0.0.1", self.port)
        reader, writer = self._streams
        writer.write(f"{head}\r\n".encode() + content * is_post)
        status, *lines = (await reader.readuntil(b"\r\n\r\n")).decode().strip().split("\r\n")
        headers = {name.lower(): value for name, _, value in (x.partition(": ") for x in lines)}
        for cookie in (x[12:].split(";")[0] for x in lines if x.lower().startswith("set-cookie")):
            self._cookies[cookie.split("=")[0]] = cookie
        reply = await reader.readexactly(int(headers.get("content-length", 0)))
        while "transfer-encoding" in headers:
            size = int(await reader.readline(), 16)
            reply += (await reader.readexactly(size + 2))[:size]
            if not size:
                break
        self._used_at = 0 if headers.get("connection") == "close" else time.monotonic()
        if "location" in headers:
            self.path = urlsplit(headers["location"]).path
            return await self.fetch(self.path)
        if not status.split()[1].startswith("2"):
            raise ConnectionError(f"{status} for {path}")
        return reply

    def close(self) -> None:
        if self._streams:
            self._streams[1].close()


def trial_events(page: str, trial: int | None, position: int) -> list[dict[str, Any]]:
    shared = {"page": page, "trial": trial, "step": 1, "time_ms": 1500}
    hover = {"kind": "hover", "duration_ms": 400, "detail": {"label": 7, "place": "predictions"}}
    painted = {"kind": "painted", "detail": {"again": False, "position": position}}
    events = [*[hover] * (EVENTS_PER_TRIAL - 1), painted]
    return [shared | event | {"token": secrets.token_hex(10)} for event in events]


class Person:
    """`waits` gets (when, seconds) for each answer that was saved."""

    def __init__(self, port: int, slug: str, waits: list[tuple[float, float]]) -> None:
        self.http, self._waits, self._html = Connection(port), waits, ""
        self.http.path = f"/s/{slug}/?PROLIFIC_PID={secrets.token_hex(12)}"

    @property
    def page(self) -> str:
        return re.findall(r'data-page="(.*?)"', self._html)[0]

    async def arrive(self, with_static_files: bool = False) -> None:
        await self._load()
        await self._submit({"width": 1280, "height": 720})
        if with_static_files:
            static = Path(__file__).parents[1] / "static"
            for folder in ("studies", "blocks", "labeling"):
                for file in (static / folder).rglob("*.*"):
                    await self.http.fetch(f"/static/{file.relative_to(static)}")
            await self.http.fetch(f"{self.http.path}labels/")

    async def go_to(self, page: str, think_seconds: float = 0, hovers: int = 0) -> None:
        while self.page != page:
            if self.page.startswith(("practice", "trials")):
                state = await self.state()
                while state["trial"]:
                    state = await self.answer(state, think_seconds, hovers)
                await self._load()
            else:
                await self._submit(FORMS.get(self.page, {}))

    async def state(self) -> dict[str, Any]:
        return json.loads(await self.http.fetch(f"{self.http.path}api/trial/"))

    async def answer(self, state: Any, think_seconds: float = 0, hovers: int = 0) -> Any:
        trial, own = state["trial"], self.http.path
        await self.http.fetch(own + trial["item"][0]["files"][0])
        for label in random.sample(range(1000), hovers):
            await self.http.fetch(f"{own}labels/{label}/")
        await asyncio.sleep(think_seconds)
        shown = trial["display"]["labels"] if trial["display"] else [random.randrange(1000)]
        answer = {"position": trial["position"], "step": 1, "label": shown[0], "response_ms": 9000}
        sizes = {"found_by": "dropdown", "drawn_width": 299, "drawn_height": 299, "pixel_ratio": 1}
        answer["events"] = trial_events(state["page"], trial["number"], trial["position"])
        start = time.perf_counter()
        state = json.loads(await self.http.fetch(f"{own}api/answers/", body=answer | sizes))
        assert state["saved"]
        assert state["events_saved"]
        self._waits.append((start, time.perf_counter() - start))
        return state

    async def tell(self, events: list[dict[str, Any]], leaving: bool = False) -> None:
        body = {"events": events, "leaving": leaving}
        await self.http.fetch(f"{self.http.path}api/events/", body=body)

    async def _load(self) -> None:
        self._html = (await self.http.fetch(self.http.path)).decode()

    async def _submit(self, fields: dict[str, Any]) -> None:
        hidden = dict(re.findall(r'type="hidden" name="(\w+)" value="(.*?)"', self._html))
        self._html = (await self.http.fetch(self.http.path, form=hidden | fields)).decode()


@contextmanager
def hosted(bundle: str, config: str = "", database_url: str = "") -> Iterator[tuple[Host, str]]:
    """A running server with an open study, and that study's slug."""
    with TemporaryDirectory() as folder, (Path(folder) / "log").open("w") as log:
        host = Host(Path(folder))
        host.environment["DATABASE_URL"] = database_url
        slug, _ = host.load(Path(bundle).resolve(), config)
        host.serve(log=log)
        try:
            yield host, slug
        finally:
            host.kill()


def cpu_seconds(session: int) -> float:
    """Of all the processes in a session, in user and in system mode."""
    ticks = 0
    for file in Path("/proc").glob("[0-9]*/stat"):
        with suppress(OSError):
            fields = file.read_text().rpartition(")")[2].split()
            ticks += (int(fields[11]) + int(fields[12])) * (int(fields[3]) == session)
    return ticks / os.sysconf("SC_CLK_TCK")
