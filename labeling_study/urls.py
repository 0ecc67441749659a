from django.db import DatabaseError
from django.http import HttpRequest, HttpResponse
from django.urls import include, path
from django.views.decorators.cache import never_cache
from django.views.generic import TemplateView
from drf_spectacular.views import SpectacularJSONAPIView

from labeling_study.studies.models import Study
from labeling_study.studies.tasks import TASKS


@never_cache
def health(request: HttpRequest) -> HttpResponse:
    try:
        Study.objects.exists()
    except DatabaseError:
        return HttpResponse("The database does not answer.\n", "text/plain", 503)
    return HttpResponse("ok\n", "text/plain")


urlpatterns = [
    *(path("s/<slug:slug>/", include(task.participant_urls)) for task in TASKS.values()),
    path("s/<slug:slug>/", include("labeling_study.studies.urls")),
    path("console/", include("labeling_study.console.urls")),
    path("", TemplateView.as_view(template_name="studies/home.html")),
    path("health/", health),
    path("openapi.json", SpectacularJSONAPIView.as_view()),
]
