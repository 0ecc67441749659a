"""The console's page with each condition's live error rates."""

from django.http import Http404, HttpRequest, HttpResponse
from django.shortcuts import render
from django.urls import path
from django.views.decorators.http import require_safe

from labeling_study.dialogues.curves import panel_of
from labeling_study.dialogues.task import DialogueTask
from labeling_study.studies.console_pages import chosen_cohort, study_page
from labeling_study.studies.models import Cohort, Study
from labeling_study.studies.tasks import task_of


@require_safe
@study_page
def error_rates(request: HttpRequest, study: Study) -> HttpResponse:
    task, cohort = task_of(study), chosen_cohort(request)
    if not (isinstance(task, DialogueTask) and (conditions := task.dialogue_conditions(study))):
        raise Http404
    context = {
        "study": study,
        "cohort": cohort,
        "cohorts": Cohort.values,
        "panels": [panel_of(condition, cohort) for condition in conditions.values()],
        "problems": task.ai_problems(study, cohort),
    }
    return render(request, "dialogues/console/error_rates.html", context)


urlpatterns = [path("s/<slug:slug>/error-rates/", error_rates, name="error_rates")]
