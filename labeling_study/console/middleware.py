"""Sessions and the login, for everything under /console/, whichever app it belongs to."""

from typing import Any

from django.contrib.auth.middleware import AuthenticationMiddleware, LoginRequiredMiddleware
from django.contrib.messages.middleware import MessageMiddleware
from django.contrib.sessions.middleware import SessionMiddleware
from django.http import HttpRequest
from django.utils.cache import add_never_cache_headers


class ConsoleMiddleware:
    """Django's own middleware, for the console alone so that it slows no participant."""

    def __init__(self, get_response: Any) -> None:
        self.get_response, self._login = get_response, LoginRequiredMiddleware(get_response)
        self._console = SessionMiddleware(AuthenticationMiddleware(MessageMiddleware(get_response)))

    def __call__(self, request: HttpRequest) -> Any:
        if not _is_in_console(request):
            return self.get_response(request)
        response: Any = self._console(request)
        if "Cache-Control" not in response:
            add_never_cache_headers(response)
        return response

    def process_view(self, request: HttpRequest, *view: Any) -> Any:
        return self._login.process_view(request, *view) if _is_in_console(request) else None


def _is_in_console(request: HttpRequest) -> bool:
    return request.path_info.startswith("/console/")
