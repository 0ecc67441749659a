"""The list of studies, and one study's overview."""

from django.db.models import Count
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.views.decorators.http import require_http_methods, require_safe

from labeling_study.console.checklist import checklist
from labeling_study.hosting.data_folder import unfinished_uploads
from labeling_study.studies.console_pages import in_page_words, study_page
from labeling_study.studies.design import lifecycle
from labeling_study.studies.design.protocol import protocol_hash
from labeling_study.studies.enrolment.entrance import preview_links
from labeling_study.studies.enrolment.prolific import link_query
from labeling_study.studies.models import FINISHED, Cohort, Participant, Study
from labeling_study.studies.payments.through_api import release_hold
from labeling_study.studies.tasks import TASKS, task_of


@require_safe
def studies(request: HttpRequest) -> HttpResponse:
    real = Participant.objects.filter(cohort=Cohort.REAL).values_list("study")
    started, finished = (dict(p.annotate(Count("pk"))) for p in (real, real.filter(FINISHED)))
    rows = [(s, started.get(s.pk, 0), finished.get(s.pk, 0)) for s in Study.objects.order_by("-pk")]
    context = {
        "studies": [row for row in rows if not row[0].is_archived],
        "archived": [row for row in rows if row[0].is_archived],
        "new_pages": [task.new_study_page for task in TASKS.values()],
        "uploads": unfinished_uploads(),
    }
    return render(request, "console/studies.html", context)


@require_http_methods(["GET", "POST"])
@study_page
def overview(request: HttpRequest, study: Study) -> HttpResponse:
    if request.method == "POST":
        if "checked" in request.POST:
            release_hold(study, request.user.get_username())
        else:
            lifecycle.set_state(study, request.POST.get("state", ""))
        return redirect("study", study.slug)
    task, link = task_of(study), request.build_absolute_uri(study.get_absolute_url())
    context = {
        "study": study,
        "summary": task.summary(study),
        "warnings": [in_page_words(line, study) for line in task.warnings(study)],
        "differences": [in_page_words(line, study) for line in task.differences(study)],
        "checklist": (checks := checklist(study)),
        "can_open": all(check.status != "needed" for check in checks),
        "language_notes": task.language_notes(study),
        "link": link + link_query(study),
        "previews": preview_links(study),
        "protocol_hash": protocol_hash(study),
    }
    return render(request, "console/overview.html", context)
