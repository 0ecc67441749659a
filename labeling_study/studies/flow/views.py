"""Serve a participant's own address, which always shows the page that they are on."""

from collections.abc import Callable

from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.views.decorators.cache import never_cache
from django.views.decorators.http import require_http_methods, require_safe

from labeling_study.studies.enrolment import returning
from labeling_study.studies.enrolment.entrance import turn_away
from labeling_study.studies.flow.sequence import current_page, pages_of, submit_page
from labeling_study.studies.language.active import naming
from labeling_study.studies.locks import find_participant, mark_active
from labeling_study.studies.models import Participant
from labeling_study.studies.tasks import task_of


def own_page(
    view: Callable[[HttpRequest, Participant], HttpResponse],
) -> Callable[..., HttpResponse]:
    """Serve a view at a participant's address, except in a browser that is now someone else's."""

    @never_cache
    @require_http_methods(["GET", "HEAD", "POST"])
    def serve(request: HttpRequest, slug: str, key: str) -> HttpResponse:
        participant = find_participant(slug, key)
        if returning.is_someone_elses(request, participant):
            context = {"study": participant.study}
            return render(request, "studies/handed_over.html", context, status=403)
        return view(request, participant)

    return serve


@own_page
def page(request: HttpRequest, participant: Participant) -> HttpResponse:
    if not participant.finished_at and task_of(participant.study).missing_kinds(participant.study):
        return turn_away(request, participant.study, "paused", status=503)
    form = None
    if request.method == "POST":
        with mark_active(participant.study.slug, participant.key) as participant:
            form = submit_page(participant, request.POST)
        if form is None:
            return redirect(participant)
    current = current_page(participant)
    context = page_context(participant) | {
        "page": current,
        "stages": list(dict.fromkeys(other.stage for other in pages_of(participant))),
        "form": current.form(participant) if form is None else form,
    }
    with naming(current.context.get("adviser_name")):
        return render(request, current.template, context | current.context)


@own_page
def hand_over(request: HttpRequest, participant: Participant) -> HttpResponse:
    return returning.enter(request, participant, hands_over=request.method == "POST")


@never_cache
@require_safe
def enter(request: HttpRequest, slug: str, key: str) -> HttpResponse:
    """Let a participant back in, in any browser, by the address that the researcher sends them."""
    return returning.enter(request, find_participant(slug, key))


def page_context(participant: Participant) -> dict[str, object]:
    return {"study": participant.study, "participant": participant, "cohort": participant.cohort}
