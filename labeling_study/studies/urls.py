from django.urls import path

from labeling_study.studies import entrance, events, views

urlpatterns = [
    path("p/<slug:key>/api/events/", events.events),
    path("p/<slug:key>/", views.page, name="page"),
    path("p/<slug:key>/withdraw/", views.withdrawal, name="withdrawal"),
    path("", entrance.entrance, name="entrance"),
    path("declined/", entrance.declined, name="declined"),
    path("preview/<str:token>/", entrance.previews, name="previews"),
]
