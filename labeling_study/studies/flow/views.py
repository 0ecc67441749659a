"""Serve a participant's own address, which always shows the page that they are on."""

from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.views.decorators.cache import never_cache
from django.views.decorators.http import require_http_methods

from labeling_study.studies.enrolment.returning import forget_when_done
from labeling_study.studies.flow.sequence import current_page, pages_of, submit_page
from labeling_study.studies.locks import find_participant, mark_active
from labeling_study.studies.models import Participant


@never_cache
@require_http_methods(["GET", "HEAD", "POST"])
def page(request: HttpRequest, slug: str, key: str) -> HttpResponse:
    form = None
    if request.method == "POST":
        with mark_active(slug, key) as participant:
            form = submit_page(participant, request.POST)
        if form is None:
            return redirect(participant)
    else:
        participant = find_participant(slug, key)
    current = current_page(participant)
    context = {
        "page": current,
        "stages": list(dict.fromkeys(other.stage for other in pages_of(participant))),
        "form": current.form(participant) if form is None else form,
    }
    response = render(
        request, current.template, page_context(participant) | context | current.context
    )
    forget_when_done(request, response, participant)
    return response


def page_context(participant: Participant) -> dict[str, object]:
    return {"study": participant.study, "participant": participant, "cohort": participant.cohort}
