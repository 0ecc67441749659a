from django.urls import include, path
from django.views.generic import TemplateView
from drf_spectacular.views import SpectacularJSONAPIView

from labeling_study.studies.tasks import TASKS

handler404 = "labeling_study.studies.enrolment.entrance.not_found"
urlpatterns = [
    *(path("s/<slug:slug>/", include(task.participant_urls)) for task in TASKS.values()),
    path("s/<slug:slug>/", include("labeling_study.studies.urls")),
    path("console/", include("labeling_study.console.urls")),
    path("console/", include("labeling_study.dialogues.researcher_pages")),
    path("", TemplateView.as_view(template_name="studies/home.html")),
    path("openapi.json", SpectacularJSONAPIView.as_view()),
]
