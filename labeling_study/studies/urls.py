from django.urls import path

from labeling_study.studies.enrolment import entrance
from labeling_study.studies.flow import events, views
from labeling_study.studies.privacy.views import withdrawal

urlpatterns = [
    path("p/<slug:key>/api/events/", events.events),
    path("p/<slug:key>/", views.page, name="page"),
    path("p/<slug:key>/enter/", views.enter, name="enter"),
    path("p/<slug:key>/hand-over/", views.hand_over, name="hand_over"),
    path("p/<slug:key>/withdraw/", withdrawal, name="withdrawal"),
    path("", entrance.entrance, name="entrance"),
    path("declined/", entrance.declined, name="declined"),
    path("preview/<str:token>/", entrance.previews, name="previews"),
]
