"""The production server."""

import logging
import os
import socket
from typing import Any

from django.conf import settings
from django.core.wsgi import get_wsgi_application
from django.db import connections
from django.urls import get_resolver

from labeling_study.logs import log_settings
from labeling_study.studies.errors import StudyError

DEFAULT_PORT = 8000
LOOPBACK = "127.0.0.1"


def base_url(port: int = DEFAULT_PORT) -> str:
    """Where participants reach the server."""
    return settings.PUBLIC_URL or f"http://{LOOPBACK}:{port}"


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
    """Serve until interrupted."""
    # gunicorn does not import on Windows, where every other command still works.
    from gunicorn.app.base import BaseApplication

    options = {
        "bind": f"fd://{listener.detach()}",
        "workers": workers or min(4, os.cpu_count() or 1),
        "worker_class": "gthread",
        "threads": 4,
        "preload_app": True,
        "graceful_timeout": 10,
        "logconfig_dict": log_settings("INFO"),
        "control_socket_disable": True,
    }

    class Server(BaseApplication):
        def load_config(self) -> None:
            for name, value in options.items():
                self.cfg.set(name, value)

        def load(self) -> Any:
            application = get_wsgi_application()
            # Setting Django up again puts back the commands' quieter logging.
            logging.getLogger("labeling_study").setLevel(logging.INFO)
            # Every view is imported now, and not in each worker at its first request.
            _ = get_resolver().url_patterns
            return application

    # A database connection must not be shared with the forked workers.
    connections.close_all()
    Server().run()
