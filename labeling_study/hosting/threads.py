"""Keep slow clients from holding up the few threads that run Django."""

from collections.abc import Iterable
from concurrent.futures import ThreadPoolExecutor
from io import BytesIO
from typing import Any
from wsgiref.types import StartResponse, WSGIEnvironment

from django.core.handlers.wsgi import WSGIHandler
from django.db import connections

from labeling_study.hosting.limits import MAX_UPLOAD_BYTES, content_length, max_bytes


class BufferedApplication:
    """A WSGI application that hands Django only the requests that have arrived whole.

    The server gives each open request a thread of its own, which costs little while it waits for
    a phone that has lost its signal. Only the pool's threads run Django, and so only they connect
    to the database.
    """

    def __init__(self, django: WSGIHandler, threads: int) -> None:
        self._django, self._pool = django, ThreadPoolExecutor(threads)

    def __call__(self, environ: WSGIEnvironment, start_response: StartResponse) -> Iterable[bytes]:
        length, limit = content_length(environ), max_bytes(environ)
        if limit == MAX_UPLOAD_BYTES:
            # A bundle is too large to hold in memory, so its upload keeps the server's thread.
            try:
                return self._respond(environ, start_response)
            finally:
                connections.close_all()
        if 0 < length <= limit:
            environ["wsgi.input"] = BytesIO(body := environ["wsgi.input"].read(length))
            if len(body) < length:
                start_response("408 Request Timeout", [])
                return []
        return self._pool.submit(self._respond, environ, start_response).result()

    def _respond(self, environ: WSGIEnvironment, start_response: StartResponse) -> Any:
        response: Any = self._django(environ, start_response)
        if response.streaming:
            return response
        response.close()
        return [response.content]
