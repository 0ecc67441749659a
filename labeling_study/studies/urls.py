from django.urls import path

from labeling_study.studies import entrance, events, views

urlpatterns = [
    path("", entrance.entrance, name="entrance"),
    path("preview/<str:token>/", entrance.previews, name="previews"),
    path("p/<slug:key>/", views.page, name="page"),
    path("p/<slug:key>/api/events/", events.events),
]
