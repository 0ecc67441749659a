"""Keep slow clients from holding up the few threads that run Django."""

import asyncio
import sys
from collections.abc import Awaitable, Callable, Mapping
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, suppress
from typing import Any

from django.core.handlers.asgi import ASGIRequest
from django.core.signals import request_started
from django.http import HttpResponse

from labeling_study.hosting.limits import (
    MAX_UPLOAD_BYTES,
    content_length,
    is_chunked,
    is_in_console,
    max_bytes,
)

Message = Mapping[str, Any]
Receive = Callable[[], Awaitable[Message]]
Send = Callable[[Message], Awaitable[None]]
# A client has this long for each piece of a body, in either direction.
STALL_SECONDS, PIECE_BYTES = 30.0, 2**16
UPLOADS_AT_ONCE = 8


class BufferedApplication:
    """An ASGI application that hands Django only the requests that have arrived whole.

    A phone that has lost its signal waits in the event loop, where it costs no thread and no
    database connection. The console has threads of its own, so that no participant waits behind an
    export or a slow reply from Prolific. So have uploads, which are too large to hold in memory.
    """

    def __init__(self, django: Callable[[ASGIRequest], Any], at_once: int) -> None:
        self._django, self._for_uploads = django, ThreadPoolExecutor(UPLOADS_AT_ONCE)
        self._for_participants = ThreadPoolExecutor(at_once)
        self._for_console = ThreadPoolExecutor(at_once)

    async def __call__(self, scope: Message, receive: Receive, send: Send) -> None:
        try:
            response = await self._response(scope, _Body(receive))
        except (TimeoutError, ConnectionError):
            response = HttpResponse(status=408, headers={"Connection": "close"})
        with suppress(TimeoutError):
            await _send(response, send)

    async def _response(self, scope: Message, body: Any) -> Any:
        try:
            request = ASGIRequest(scope, body)
        except ValueError:
            return HttpResponse(status=400)
        threads = self._for_console if is_in_console(request.path) else self._for_participants
        if (limit := max_bytes(request.META)) == MAX_UPLOAD_BYTES:
            threads = self._for_uploads
        elif is_chunked(request.META) or 0 < content_length(request.META) <= limit:
            # A chunked request does not say its length, which Django and the limits go by.
            request.META["CONTENT_LENGTH"] = str(await body.gather(limit + 1))
        return await body.loop.run_in_executor(threads, self._run, request)

    def _run(self, request: ASGIRequest) -> Any:
        request_started.send(type(self))
        if not (response := self._django(request)).streaming:
            response.close()
        return response


class _Body:
    """A request's body, which the event loop receives and one of Django's threads reads."""

    def __init__(self, receive: Receive) -> None:
        self.loop, self._receive = asyncio.get_running_loop(), receive
        self._waiting, self._has_more = bytearray(), True

    async def gather(self, size: int) -> int:
        """Wait for this many bytes, or for the end, and return how many there are to read."""
        while self._has_more and len(self._waiting) < size:
            enough = min(size, len(self._waiting) + PIECE_BYTES)
            async with asyncio.timeout(STALL_SECONDS):
                while self._has_more and len(self._waiting) < enough:
                    if (message := await self._receive())["type"] != "http.request":
                        raise ConnectionError
                    self._waiting += message.get("body", b"")
                    self._has_more = message.get("more_body", False)
        return len(self._waiting)

    def read(self, size: int = -1) -> bytes:
        size = sys.maxsize if size < 0 else size
        if self._has_more:
            asyncio.run_coroutine_threadsafe(self.gather(size), self.loop).result()
        piece = bytes(self._waiting[:size])
        del self._waiting[:size]
        return piece

    def readline(self) -> bytes:
        """Return a line, or a piece of one. Django reads so what follows a form's last file."""
        return self.read(self._waiting.find(b"\n") + 1 or PIECE_BYTES)

    def close(self) -> None:
        self._waiting.clear()


async def _send(response: Any, send: Send) -> None:
    cookies = [("Set-Cookie", cookie.OutputString()) for cookie in response.cookies.values()]
    headers = [(n.encode(), value.encode("latin1")) for n, value in (*response.items(), *cookies)]
    await send({"type": "http.response.start", "status": response.status_code, "headers": headers})
    if response.streaming:
        response.block_size = PIECE_BYTES
        with closing(response):
            for piece in response:
                async with asyncio.timeout(STALL_SECONDS):
                    await send({"type": "http.response.body", "body": piece, "more_body": True})
    await send({"type": "http.response.body", "body": getattr(response, "content", b"")})
