"""A participant's own address, which always shows the page that they are on."""

from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.views.decorators.cache import never_cache
from django.views.decorators.http import require_http_methods

from labeling_study.studies.sequence import current_page, find_participant, pages_of, submit_page


@never_cache
@require_http_methods(["GET", "HEAD", "POST"])
def page(request: HttpRequest, slug: str, key: str) -> HttpResponse:
    participant = find_participant(slug, key)
    form = None
    if request.method == "POST":
        form = submit_page(participant, request.POST)
        if form is None:
            return redirect(participant)
    current = current_page(participant)
    context = {
        "study": participant.study,
        "participant": participant,
        "cohort": participant.cohort,
        "page": current,
        "stages": list(dict.fromkeys(other.stage for other in pages_of(participant))),
        "form": current.form(participant) if form is None else form,
    }
    return render(request, current.template, context | current.context)
