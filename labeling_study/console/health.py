"""`/health/`, which tells a monitoring service whether answers can be saved."""

from django.db import DatabaseError
from django.http import HttpRequest, HttpResponse
from django.utils import timezone
from django.views.decorators.cache import never_cache

from labeling_study.console.models import HealthCheck
from labeling_study.hosting.data_folder import is_disk_full
from labeling_study.hosting.limits import Handler


def answer_health_checks(get_response: Handler) -> Handler:
    """Answer before Django checks the host's name, since monitors often ask by IP address."""

    def middleware(request: HttpRequest) -> HttpResponse:
        return health(request) if request.path in ("/health", "/health/") else get_response(request)

    return middleware


@never_cache
def health(request: HttpRequest) -> HttpResponse:
    if is_disk_full():
        return HttpResponse("The disk is full.\n", "text/plain", 503)
    # A database that is full or read-only still answers reads.
    try:
        HealthCheck.objects.update_or_create({"at": timezone.now()}, pk=1)
    except DatabaseError:
        return HttpResponse("The database can't be written.\n", "text/plain", 503)
    return HttpResponse("ok\n", "text/plain")
