"""The task's pages in the console: a new study, and the live error curves."""

from django.db.models import Count
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.urls import path
from django.views.decorators.http import require_http_methods, require_safe

from labeling_study.counting.creation import create_study
from labeling_study.counting.models import Round
from labeling_study.counting.results import curves
from labeling_study.counting.settings import TASK, CountingFile
from labeling_study.errors import StudyError
from labeling_study.studies.console_pages import NewStudyForm, chosen_cohort, task_page
from labeling_study.studies.models import Cohort, Study


@require_http_methods(["GET", "POST"])
def new_study(request: HttpRequest) -> HttpResponse:
    form = NewStudyForm(request)
    if form.is_valid():
        try:
            design = form.design(CountingFile) or CountingFile()
            return redirect("study", create_study(form.cleaned_data["slug"], design).slug)
        except StudyError as error:
            form.add_error(None, str(error))
    return render(request, "counting/console/new_study.html", {"form": form})


@require_safe
@task_page(TASK)
def error_rates(request: HttpRequest, study: Study) -> HttpResponse:
    cohort = chosen_cohort(request)
    rounds = Round.objects.filter(
        trial__participant__study=study, trial__participant__cohort=cohort
    )
    failures = rounds.exclude(ai_failure="").values_list("ai_failure").annotate(times=Count("pk"))
    context = {
        "study": study,
        "cohort": cohort,
        "cohorts": Cohort.values,
        "arms": list(curves.arms(study, cohort)),
        "failures": failures.order_by("-times")[:5],
    }
    return render(request, "counting/console/error_rates.html", context)


urlpatterns = [
    path("new/counting/", new_study, name="new_counting_study"),
    path("s/<slug:slug>/error-rates/", error_rates, name="error_rates"),
]
