"""The page on which a participant withdraws."""

from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.views.decorators.cache import never_cache
from django.views.decorators.http import require_http_methods

from labeling_study.studies.flow.views import page_context
from labeling_study.studies.locks import find_participant
from labeling_study.studies.privacy.erasure import withdraw


@never_cache
@require_http_methods(["GET", "HEAD", "POST"])
def withdrawal(request: HttpRequest, slug: str, key: str) -> HttpResponse:
    participant = find_participant(slug, key)
    if request.method == "POST":
        withdraw(participant)
    if request.method == "POST" or participant.withdrawn_at:
        return redirect(participant)
    return render(request, "studies/withdraw.html", page_context(participant))
