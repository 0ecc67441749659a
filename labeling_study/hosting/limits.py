"""Limits on what a request may be, and on what a page may load."""

import re
import time
from collections import Counter
from collections.abc import Callable, Mapping
from typing import Any

from django.conf import settings
from django.http import HttpRequest, HttpResponse

Handler = Callable[[HttpRequest], HttpResponse]

CONTENT_SECURITY_POLICY = (
    "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self' data:; "
    "connect-src 'self'; form-action 'self'; base-uri 'none'; frame-ancestors 'none'"
)
MAX_BYTES, MAX_CONSOLE_BYTES, MAX_UPLOAD_BYTES = 256 * 2**10, 8 * 2**20, 4 * 2**30
# In each server process. Participants are counted one by one, so a classroom shares only its
# arrivals.
MAX_PER_MINUTE = 2_400
_PARTICIPANT = re.compile(r"/s/[^/]+/p/(\w{32})/")


def address_of(request: HttpRequest) -> str:
    """Return the client's address, as the HTTPS proxy reports it if there is one."""
    forwarded = request.META.get("HTTP_X_FORWARDED_FOR") if settings.BEHIND_PROXY else None
    return forwarded.rpartition(",")[2].strip()[:64] if forwarded else request.META["REMOTE_ADDR"]


def limit_requests(get_response: Handler) -> Handler:
    minute, requests = 0, Counter[str]()

    def middleware(request: HttpRequest) -> HttpResponse:
        nonlocal minute, requests
        if minute != (now := int(time.time()) // 60):
            minute, requests = now, Counter()
        own = _PARTICIPANT.match(request.path)
        requests[sender := own[1] if own else address_of(request)] += 1
        if requests[sender] > MAX_PER_MINUTE:
            message = f"Over the limit of {MAX_PER_MINUTE:,} requests a minute. Wait, and reload."
            return HttpResponse(message, "text/plain", 429, headers={"Retry-After": "60"})

        if content_length(request.META) > (limit := max_bytes(request.META)):
            message = f"The request is over the limit of {limit // 2**10:,} kB."
            return HttpResponse(message, "text/plain", 413)
        response = get_response(request)
        response.setdefault("Content-Security-Policy", CONTENT_SECURITY_POLICY)
        return response

    return middleware


def is_in_console(path: str) -> bool:
    return path.startswith("/console/")


def content_length(environ: Mapping[str, Any]) -> int:
    length = str(environ.get("CONTENT_LENGTH", ""))
    return int(length) if length.isdecimal() else 0


def is_chunked(environ: Mapping[str, Any]) -> bool:
    return "HTTP_TRANSFER_ENCODING" in environ


def max_bytes(environ: Mapping[str, Any]) -> int:
    """Return the largest body that a request may have."""
    if not is_in_console(environ["PATH_INFO"]):
        return MAX_BYTES
    # Django reads no PUT's body by itself, so only a view behind the login ever does. It must
    # say its length, by which the room on the disk is checked.
    is_upload = environ["REQUEST_METHOD"] == "PUT" and not is_chunked(environ)
    return MAX_UPLOAD_BYTES if is_upload else MAX_CONSOLE_BYTES
