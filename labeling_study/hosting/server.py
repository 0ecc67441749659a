"""The production server."""

import gc
import logging
import multiprocessing
import os
import socket
import sys
import threading
from typing import Any

from django.conf import settings
from django.db import connections
from django.urls import get_resolver
from granian import Granian
from granian.constants import HTTPModes, Interfaces
from granian.log import LogLevels

from labeling_study.errors import StudyError
from labeling_study.hosting.data_folder import served_ports, server_lock
from labeling_study.hosting.logs import log_settings
from labeling_study.hosting.threads import BufferedApplication

MAX_CONNECTIONS = 16_384
DEFAULT_PORT = 8000
LOOPBACK = "127.0.0.1"
# With Python's 700, every tenth newcomer to a long study would hold the write lock while the
# garbage collector visits all objects.
GC_THRESHOLD = 50_000


def base_url(port: int | None = None) -> str:
    """Return the address at which participants reach the server, by default the running one."""
    in_use = port or next(iter(served_ports()), DEFAULT_PORT)
    return settings.PUBLIC_URL or f"http://{LOOPBACK}:{in_use}"


def listen(host: str, port: int) -> socket.socket:
    if host not in (LOOPBACK, "localhost", "::1") and not settings.PUBLIC_URL:
        raise StudyError(
            f"To serve on {host}, set LABELING_STUDY_URL to the address that participants will "
            "open, such as https://study.example.org."
        )
    family = socket.AF_INET6 if ":" in host else socket.AF_INET
    try:
        return socket.create_server((host, port), family=family)
    except (OSError, OverflowError) as error:
        raise StudyError(
            f"Can't listen on {host}, port {port}: {error}. Choose another with --port."
        ) from None


def run_server(listener: socket.socket, workers: int | None = None) -> None:
    """Serve until interrupted. `listener` has held the port so far."""
    host, port, *_ = listener.getsockname()
    listener.close()
    _allow_many_connections()
    # A database connection must not be shared with the forked workers.
    connections.close_all()
    server = Granian(
        "labeling_study.wsgi:application",
        host,
        port,
        interface=Interfaces.ASGINL,
        http=HTTPModes.http1,
        websockets=False,
        workers=workers or min(4, os.cpu_count() or 1),
        backpressure=MAX_CONNECTIONS,
        respawn_failed_workers=True,
        workers_kill_timeout=10,
        log_level=LogLevels.warning,
        log_dictconfig=log_settings("INFO"),
    )
    with server_lock(port):
        server.serve(target_loader=_start_worker, wrap_loader=False)


def _allow_many_connections() -> None:
    """Raise the limit on open files, which is usually 1,024: each connection takes one."""
    if sys.platform != "win32":
        import resource

        soft, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
        resource.setrlimit(
            resource.RLIMIT_NOFILE, (max(soft, min(hard, 2 * MAX_CONNECTIONS)), hard)
        )


def _start_worker() -> Any:
    from labeling_study.wsgi import application

    # Setting Django up has put back the commands' quieter logging.
    logging.getLogger("labeling_study").setLevel(logging.INFO)
    # Every view is imported now, and not at the first request.
    _ = get_resolver().url_patterns
    gc.set_threshold(GC_THRESHOLD)
    threading.Thread(target=_end_with_the_parent, daemon=True).start()
    return BufferedApplication(application.get_response, at_once=min(4, 2 * (os.cpu_count() or 1)))


def _end_with_the_parent() -> None:
    """End this worker when the server is killed, so that the next server can have the port."""
    if parent := multiprocessing.parent_process():
        parent.join()
        os._exit(1)
