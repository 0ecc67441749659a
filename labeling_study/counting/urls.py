from django.urls import path

from labeling_study.counting.trials import files
from labeling_study.counting.trials.guesses import TRIALS

urlpatterns = [
    *TRIALS.urls(),
    path("p/<slug:key>/counted/<int:position>/", files.picture, name="counted_picture"),
]
