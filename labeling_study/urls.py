from django.urls import include, path
from django.views.generic import TemplateView

urlpatterns = [
    path("", TemplateView.as_view(template_name="studies/home.html")),
    path("s/<slug:slug>/", include("labeling_study.studies.urls")),
    path("s/<slug:slug>/", include("labeling_study.labeling.urls")),
]
