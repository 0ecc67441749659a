from django.urls import path

from labeling_study.counting.trials import api

urlpatterns = [
    path("p/<slug:key>/api/counting/state/", api.state),
    path("p/<slug:key>/api/counting/looks/", api.looks),
    path("p/<slug:key>/api/counting/guesses/", api.guesses),
    path("p/<slug:key>/api/counting/onward/", api.onward),
    path("p/<slug:key>/counted/<int:position>/", api.picture, name="counted_picture"),
]
