from django.urls import path

from labeling_study.labeling.trials import api, files

urlpatterns = [
    path("p/<slug:key>/api/trial/", api.trial),
    path("p/<slug:key>/api/answers/", api.answers),
    path("p/<slug:key>/api/looks/", api.looks),
    path("p/<slug:key>/api/onward/", api.onward),
    path("p/<slug:key>/pictures/<int:position>/", files.item),
    path("p/<slug:key>/texts/<int:position>/", files.item),
    path("p/<slug:key>/labels/", files.labels),
    path("p/<slug:key>/labels/<int:label>/", files.label_picture),
]
