from django.urls import path

from labeling_study.labeling.researcher_pages import label_pictures, review, strategies
from labeling_study.labeling.researcher_pages.new_study import pages as new_study

urlpatterns = [
    path("new/labeling/", new_study.start, name="new_labeling_study"),
    path("new/labeling/example.zip", new_study.example, name="example_files"),
    path("new/labeling/<uuid:upload>/", new_study.page, name="upload"),
    path("new/labeling/<uuid:upload>/files/", new_study.add_file, name="upload_file"),
    path("new/labeling/<uuid:upload>/report.html", new_study.report, name="upload_report"),
    path("s/<slug:slug>/settings/new/stimuli/", new_study.rebuilding, name="rebuilding"),
    path("s/<slug:slug>/review/", review.page, name="review"),
    path("s/<slug:slug>/review/<slug:name>/picture/", review.picture, name="candidate_picture"),
    path("s/<slug:slug>/label-pictures/", label_pictures.page, name="label_pictures"),
    path(
        "s/<slug:slug>/label-pictures/<int:label>/<int:place>/",
        label_pictures.picture,
        name="label_picture",
    ),
    path("s/<slug:slug>/strategies/", strategies.overview, name="strategies"),
    path("s/<slug:slug>/strategies/codes/", strategies.codes, name="strategy_codes"),
    path("s/<slug:slug>/strategies/<slug:cohort>/<int:number>/", strategies.page, name="strategy"),
]
