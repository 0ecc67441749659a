"""Keep slow clients from holding up the few requests that run Django at a time."""

from collections.abc import Iterable
from io import BytesIO
from queue import SimpleQueue
from typing import Any
from wsgiref.types import StartResponse, WSGIEnvironment

from django.core.handlers.wsgi import WSGIHandler
from django.db import DEFAULT_DB_ALIAS, connections
from django.db.backends.base.base import BaseDatabaseWrapper

from labeling_study.hosting.limits import MAX_UPLOAD_BYTES, content_length, is_in_console, max_bytes


class BufferedApplication:
    """A WSGI application that hands Django only the requests that have arrived whole.

    The server gives each open request a thread of its own, which costs little while it waits for
    a phone that has lost its signal. A whole request then waits for one of a few database
    connections, and borrows it for as long as Django runs. The console has connections of its
    own, so that no participant waits behind an export or a slow reply from Prolific.
    """

    def __init__(self, django: WSGIHandler, at_once: int) -> None:
        self._django = django
        self._for_participants, self._for_console = _connections(at_once), _connections(at_once)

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
        idle = self._for_console if is_in_console(environ["PATH_INFO"]) else self._for_participants
        connections[DEFAULT_DB_ALIAS] = database = idle.get()
        try:
            return self._respond(environ, start_response)
        finally:
            del connections[DEFAULT_DB_ALIAS]
            idle.put(database)

    def _respond(self, environ: WSGIEnvironment, start_response: StartResponse) -> Any:
        response: Any = self._django(environ, start_response)
        if response.streaming:
            return response
        response.close()
        return [response.content]


def _connections(count: int) -> SimpleQueue[BaseDatabaseWrapper]:
    """Return database connections that any thread may use. Each opens when it is first used."""
    idle = SimpleQueue[BaseDatabaseWrapper]()
    for _ in range(count):
        database = connections.create_connection(DEFAULT_DB_ALIAS)
        database.inc_thread_sharing()
        idle.put(database)
    return idle
