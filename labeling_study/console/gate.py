"""Everything under /console/ needs a login, whichever app it belongs to."""

from django.contrib.auth.middleware import AuthenticationMiddleware
from django.contrib.auth.views import redirect_to_login
from django.contrib.messages.middleware import MessageMiddleware
from django.contrib.sessions.middleware import SessionMiddleware
from django.http import HttpRequest, HttpResponse
from django.utils.cache import add_never_cache_headers

from labeling_study.hosting.limits import Handler

OPEN_TO_ALL = ("/console/login/", "/console/invitation/")


def gate(get_response: Handler) -> Handler:
    """Sessions are set up here, so that no participant's request pays for them."""

    def checked(request: HttpRequest) -> HttpResponse:
        if not (request.path_info.startswith(OPEN_TO_ALL) or request.user.is_authenticated):
            return redirect_to_login(request.get_full_path())
        response = get_response(request)
        if not response.has_header("Cache-Control"):
            add_never_cache_headers(response)
        return response

    console = SessionMiddleware(AuthenticationMiddleware(MessageMiddleware(checked)))

    def middleware(request: HttpRequest) -> HttpResponse:
        handler = console if request.path_info.startswith("/console/") else get_response
        return handler(request)  # type: ignore[return-value]

    return middleware
