from django.urls import path

from labeling_study.labeling.trials import files
from labeling_study.labeling.trials.steps import TRIALS

urlpatterns = [
    *TRIALS.urls(),
    path("p/<slug:key>/pictures/<int:position>/<int:place>/", files.picture),
    path("p/<slug:key>/labels/", files.labels),
    path("p/<slug:key>/labels/<int:label>/", files.label_picture),
]
