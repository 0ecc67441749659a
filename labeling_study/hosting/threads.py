"""Keep slow clients from holding up the few requests that run Django at a time."""

from collections.abc import Iterable
from io import BytesIO
from queue import SimpleQueue
from typing import Any
from wsgiref.types import StartResponse, WSGIEnvironment

from django.core.handlers.wsgi import WSGIHandler
from django.db import DEFAULT_DB_ALIAS, connections
from django.db.backends.base.base import BaseDatabaseWrapper

from labeling_study.hosting.limits import MAX_UPLOAD_BYTES, content_length, max_bytes


class BufferedApplication:
    """A WSGI application that hands Django only the requests that have arrived whole.

    The server gives each open request a thread of its own, which costs little while it waits for
    a phone that has lost its signal. A whole request then waits for one of a few database
    connections, and borrows it for as long as Django runs.
    """

    def __init__(self, django: WSGIHandler, at_once: int) -> None:
        self._django, self._idle = django, SimpleQueue[BaseDatabaseWrapper]()
        for _ in range(at_once):
            database = connections.create_connection(DEFAULT_DB_ALIAS)
            database.inc_thread_sharing()
            self._idle.put(database)

    def __call__(self, environ: WSGIEnvironment, start_response: StartResponse) -> Iterable[bytes]:
        length, limit = content_length(environ), max_bytes(environ)
        if limit == MAX_UPLOAD_BYTES:
            # An upload is too large to hold in memory, so it runs with a connection of its own.
            try:
                return self._respond(environ, start_response)
            finally:
                connections.close_all()
        if 0 < length <= limit:
            environ["wsgi.input"] = BytesIO(body := environ["wsgi.input"].read(length))
            if len(body) < length:
                start_response("408 Request Timeout", [])
                return []
        connections[DEFAULT_DB_ALIAS] = database = self._idle.get()
        try:
            return self._respond(environ, start_response)
        finally:
            del connections[DEFAULT_DB_ALIAS]
            self._idle.put(database)

    def _respond(self, environ: WSGIEnvironment, start_response: StartResponse) -> Any:
        response: Any = self._django(environ, start_response)
        if response.streaming:
            return response
        response.close()
        return [response.content]
