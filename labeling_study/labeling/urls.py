from django.urls import path

from labeling_study.labeling.trials import api, files

urlpatterns = [
    path("p/<slug:key>/api/trial/", api.trial),
    path("p/<slug:key>/api/answers/", api.answers),
    path("p/<slug:key>/pictures/<int:position>/", files.picture),
    path("p/<slug:key>/labels/", files.labels),
    path("p/<slug:key>/labels/<int:label>/", files.label_picture),
]
