"""Sessions and the login, for everything under /console/, whichever app it belongs to."""

import re
from typing import Any

from django.contrib.auth.middleware import AuthenticationMiddleware, LoginRequiredMiddleware
from django.contrib.messages.middleware import MessageMiddleware
from django.contrib.sessions.middleware import SessionMiddleware
from django.http import Http404, HttpRequest, HttpResponse
from django.shortcuts import render
from django.urls import reverse
from django.utils.cache import add_never_cache_headers

from labeling_study.hosting.limits import is_in_console
from labeling_study.studies.enrolment.entrance import cookies_needed


class ConsoleMiddleware:
    """Django's own middleware, for the console alone so that it slows no participant."""

    def __init__(self, get_response: Any) -> None:
        self.get_response, self._login = get_response, LoginRequiredMiddleware(get_response)
        self._console = SessionMiddleware(AuthenticationMiddleware(MessageMiddleware(get_response)))

    def __call__(self, request: HttpRequest) -> Any:
        if not is_in_console(request.path_info):
            return self.get_response(request)
        response: Any = self._console(request)
        if "Cache-Control" not in response:
            add_never_cache_headers(response)
        return response

    def process_view(self, request: HttpRequest, *view: Any) -> Any:
        is_ours = is_in_console(request.path_info)
        to_login: Any = self._login.process_view(request, *view) if is_ours else None
        if to_login and request.method == "POST":
            to_login["Location"] += "&expired"
        return to_login

    def process_exception(self, request: HttpRequest, error: Exception) -> HttpResponse | None:
        if not is_in_console(request.path_info):
            return None
        if isinstance(error, Http404):
            return _failure(request, 404, "This page is not here")
        if re.search("disk is full|No space left", str(error)):
            return _failure(request, 507, "The server’s disk is full")
        return None


def expired_form(request: HttpRequest, **_: Any) -> HttpResponse:
    """Explain a failed CSRF check. In the console, a login since the page was opened causes it."""
    if not is_in_console(request.path_info):
        return cookies_needed(request)
    again = reverse("studies") if request.path == reverse("logout") else request.get_full_path()
    return _failure(request, 403, "This form has expired", again)


def _failure(request: HttpRequest, status: int, title: str, again: str = "") -> HttpResponse:
    context = {"status": status, "title": title, "again": again}
    return render(request, "console/failure.html", context, status=status)
