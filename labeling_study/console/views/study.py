"""The list of studies, and one study's overview and settings."""

from django.contrib import messages
from django.db.models import Count, Q
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.views.decorators.http import require_http_methods, require_safe

from labeling_study.console.settings_form import SettingsForm
from labeling_study.errors import StudyError
from labeling_study.studies.console_pages import study_page
from labeling_study.studies.design import lifecycle
from labeling_study.studies.design.protocol import protocol_hash
from labeling_study.studies.enrolment.entrance import preview_links
from labeling_study.studies.enrolment.prolific import LINK_QUERY
from labeling_study.studies.models import Cohort, Study
from labeling_study.studies.payments.ledger import release_hold
from labeling_study.studies.tasks import TASKS, task_of


@require_safe
def studies(request: HttpRequest) -> HttpResponse:
    real = Q(participants__cohort=Cohort.REAL)
    rows = Study.objects.order_by("-pk").annotate(
        started=Count("participants", filter=real),
        finished=Count("participants__finished_at", filter=real),
    )
    context = {"studies": rows, "new_pages": [task.new_study_page for task in TASKS.values()]}
    return render(request, "console/studies.html", context)


@require_http_methods(["GET", "POST"])
@study_page
def overview(request: HttpRequest, study: Study) -> HttpResponse:
    if request.method == "POST":
        if "copy" in request.POST:
            pilot, study = study, lifecycle.copy_study(study, request.POST["copy"].strip())
            messages.success(request, f"This is the copy. It refuses the participants of {pilot}.")
        elif "checked" in request.POST:
            release_hold(study)
        else:
            lifecycle.set_state(study, request.POST.get("state", ""))
        return redirect("study", study.slug)
    task, link = task_of(study), request.build_absolute_uri(study.get_absolute_url())
    context = {
        "study": study,
        "summary": task.summary(study),
        "differences": task.differences(study),
        "obstacles": lifecycle.obstacles_to_opening(study),
        "link": link + LINK_QUERY * study.recruiting.prolific,
        "previews": preview_links(study),
        "protocol_hash": protocol_hash(study),
    }
    return render(request, "console/overview.html", context)


@require_http_methods(["GET", "POST"])
@study_page
def settings(request: HttpRequest, study: Study) -> HttpResponse:
    task = task_of(study)
    design = task.settings_model.from_stored(study.settings)
    form = SettingsForm(design, task.fixed_settings, study.is_frozen, request.POST or None)
    if form.is_valid():
        try:
            if study.is_frozen and request.POST.get("was_frozen") != "True":
                raise StudyError(f"Nothing was saved. {lifecycle.FROZEN}")
            lifecycle.change_settings(study, form.design)
        except StudyError as error:
            form.add_error(None, str(error))
        else:
            messages.success(request, "The settings are saved.")
            return redirect("study", study.slug)
    return render(request, "console/settings.html", {"study": study, "form": form})
