"""`/health/`, which tells a monitoring service whether answers can be saved."""

import shutil

from django.conf import settings
from django.db import DatabaseError
from django.http import HttpRequest, HttpResponse
from django.utils import timezone
from django.views.decorators.cache import never_cache

from labeling_study.console.models import HealthCheck

MIN_FREE_BYTES = 2**20


@never_cache
def health(request: HttpRequest) -> HttpResponse:
    if shutil.disk_usage(settings.HOME).free < MIN_FREE_BYTES:
        return HttpResponse("The disk is full.\n", "text/plain", 503)
    # A database that is full or read-only still answers reads.
    try:
        HealthCheck.objects.update_or_create({"at": timezone.now()}, pk=1)
    except DatabaseError:
        return HttpResponse("The database can't be written.\n", "text/plain", 503)
    return HttpResponse("ok\n", "text/plain")
