"""One participant: step through what they did, let them back in, exclude them, or erase them."""

from django.contrib import messages
from django.core.paginator import Paginator
from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.urls import reverse
from django.views.decorators.http import require_http_methods

from labeling_study.errors import StudyError
from labeling_study.studies.console_pages import study_page
from labeling_study.studies.models import Participant, Study
from labeling_study.studies.payments.ledger import describe_pay
from labeling_study.studies.privacy.erasure import exclude, withdraw
from labeling_study.studies.questionnaires.answers import questionnaire_steps
from labeling_study.studies.tasks import task_of

MAX_EVENTS_SHOWN = 500
MAX_REASON_CHARACTERS = 500


@require_http_methods(["GET", "POST"])
@study_page
def page(request: HttpRequest, study: Study, cohort: str, number: int) -> HttpResponse:
    only = study.participants.filter(cohort=cohort, number=number)
    participant = get_object_or_404(only)
    if request.method == "POST" and "address" not in request.POST:
        messages.success(request, _act(request, participant))
        return redirect(request.path)
    task, is_anonymous = task_of(study), study.is_anonymous(cohort)
    hides_trials = is_anonymous and task.has_dialogues(study)
    screens = [
        *([] if hides_trials else task.steps(participant)),
        *questionnaire_steps(participant),
    ]
    steps = Paginator(screens, 1).get_page(request.GET.get("page"))
    events = participant.events.exclude(kind="page_done").order_by("time_ms", "pk")
    context = {
        "study": study,
        "person": participant,
        "is_anonymous": is_anonymous,
        "hides_trials": hides_trials,
        "summary": next(task.summaries(study, only)),
        "shown": steps,
        "events": [
            (event, task.readable(study, event.detail))
            for step in steps
            for event in events.filter(page=step.page, trial=step.trial)[:MAX_EVENTS_SHOWN]
        ],
        "pay": describe_pay(participant),
        "address": "address" in request.POST
        and request.build_absolute_uri(reverse("enter", args=[study.slug, participant.key])),
    }
    return render(request, "console/participant.html", context)


def _act(request: HttpRequest, participant: Participant) -> str:
    action = request.POST.get("action")
    note = " Any analysis was deleted, as it may quote why they were excluded. Run it again."
    note *= bool(participant.exclusion_reason)
    if action == "withdraw":
        if request.POST.get("confirm", "").strip().upper() != participant.code:
            raise StudyError(f"Nothing was erased. Type {participant.code} to confirm.")
        withdraw(participant)
        return f"{participant} is withdrawn, and their data is erased.{note}"
    reason = request.POST.get("reason", "").replace("\0", "").strip() if action == "exclude" else ""
    if action != "include" and not 0 < len(reason) <= MAX_REASON_CHARACTERS:
        raise StudyError(f"Give a reason, in at most {MAX_REASON_CHARACTERS} characters.")
    exclude(participant, reason)
    return f"{participant} is {'excluded' if reason else 'included again'}.{note}"
