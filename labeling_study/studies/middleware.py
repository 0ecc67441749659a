from collections.abc import Callable

from django.conf import settings
from django.http import HttpRequest, HttpResponse

Handler = Callable[[HttpRequest], HttpResponse]

CONTENT_SECURITY_POLICY = (
    "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; connect-src 'self'; "
    "form-action 'self'; base-uri 'none'; frame-ancestors 'none'"
)


def guard(get_response: Handler) -> Handler:
    """Refuse an oversized request unread, and let no page load anything from elsewhere."""

    def middleware(request: HttpRequest) -> HttpResponse:
        length, most = request.META.get("CONTENT_LENGTH", ""), settings.DATA_UPLOAD_MAX_MEMORY_SIZE
        if str(length).isdecimal() and int(length) > most:
            message = f"The request is over the limit of {most // 2**10} kB."
            return HttpResponse(message, status=413, content_type="text/plain")
        response = get_response(request)
        response["Content-Security-Policy"] = CONTENT_SECURITY_POLICY
        return response

    return middleware
