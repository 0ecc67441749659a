from django.contrib.auth.decorators import login_not_required
from django.contrib.auth.views import LogoutView
from django.urls import include, path

from labeling_study.console.views import (
    accounts,
    analysis,
    data,
    housekeeping,
    monitor,
    participant,
    payments,
    settings,
    study,
)
from labeling_study.studies.tasks import TASKS

urlpatterns = [
    path("", study.studies, name="studies"),
    path("login/", accounts.log_in, name="login"),
    path("logout/", login_not_required(LogoutView.as_view(next_page="login")), name="logout"),
    path("invitation/<str:token>/", accounts.invitation, name="invitation"),
    path("accounts/", accounts.page, name="accounts"),
    path("s/<slug:slug>/", study.overview, name="study"),
    path("s/<slug:slug>/settings/", settings.page, name="settings"),
    path("s/<slug:slug>/settings/sentences.po", settings.sentences, name="sentences"),
    path("s/<slug:slug>/monitor/", monitor.page, name="monitor"),
    path("s/<slug:slug>/monitor/<slug:cohort>/<int:number>/", participant.page, name="participant"),
    path("s/<slug:slug>/payments/", payments.page, name="payments"),
    path("s/<slug:slug>/payments/<int:number>/", payments.batch, name="batch"),
    path("s/<slug:slug>/data/", data.page, name="data"),
    path("s/<slug:slug>/data/export.zip", data.export, name="export"),
    path("s/<slug:slug>/data/protocol.json", data.protocol, name="protocol"),
    path("s/<slug:slug>/data/study.toml", data.settings_file, name="settings_file"),
    path("s/<slug:slug>/data/recruiter_ids.csv", data.recruiter_ids, name="recruiter_ids"),
    path("s/<slug:slug>/analysis/", analysis.page, name="analysis"),
    path("s/<slug:slug>/analysis/simulate/", analysis.simulate, name="simulate"),
    path("s/<slug:slug>/analysis/report.html", analysis.report, name="report"),
    path("s/<slug:slug>/analysis/results.zip", analysis.results, name="results"),
    path("s/<slug:slug>/analysis/package.zip", analysis.package, name="package"),
    path("s/<slug:slug>/analysis/plan.md", analysis.plan, name="preregistration"),
    path("s/<slug:slug>/manage/", housekeeping.page, name="housekeeping"),
    *(path("", include(task.console_urls)) for task in TASKS.values()),
]
