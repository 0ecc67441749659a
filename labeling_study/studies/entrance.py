"""The study's link: consent for newcomers, and the way back in for those who return."""

import re
import secrets
from typing import Any

from django import forms
from django.conf import settings
from django.core.signing import BadSignature
from django.http import Http404, HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.utils.crypto import salted_hmac
from django.views.decorators.cache import never_cache
from django.views.decorators.http import require_http_methods, require_safe

from labeling_study.studies.arms import arms_of
from labeling_study.studies.assignment import admit
from labeling_study.studies.models import Cohort, Participant, Study
from labeling_study.studies.passes import Pass, read_pass
from labeling_study.studies.tasks import task_of

COOKIE = "participant"
COOKIE_SECONDS = 90 * 24 * 3600


class ConsentForm(forms.Form):
    """`ticket` is new on each showing of the page, so that a double click takes one place."""

    ticket = forms.CharField(min_length=32, max_length=32)
    width = forms.IntegerField()
    height = forms.IntegerField()


@never_cache
@require_http_methods(["GET", "HEAD", "POST"])
def entrance(request: HttpRequest, slug: str) -> HttpResponse:
    study = get_object_or_404(Study, slug=slug)
    entry = _pass_or_404(study, request.GET.get("pass"))
    recruiter_id = _recruiter_id(request)
    if participant := _returning(request, study, entry, recruiter_id):
        return _enter(participant)

    task = task_of(study)
    width, height = task.smallest_window(study)
    form = ConsentForm(request.POST)
    given = form.cleaned_data if form.is_valid() else None
    if given and given["width"] >= width and given["height"] >= height:
        place = f"{study.slug} {entry.cohort} {given['ticket']}"
        key = salted_hmac("participant key", place, algorithm="sha256").hexdigest()[:32]
        return _enter(admit(study, entry, key, recruiter_id))
    context = {
        "study": study,
        "cohort": entry.cohort,
        "overview": task.overview(study),
        "ticket": secrets.token_hex(16),
        "window": {"width": width, "height": height},
        "refused": request.method == "POST",
    }
    return render(request, "studies/consent.html", context)


@never_cache
@require_safe
def previews(request: HttpRequest, slug: str, token: str) -> HttpResponse:
    study = get_object_or_404(Study, slug=slug)
    if _pass_or_404(study, token) != Pass(Cohort.PREVIEW):
        raise Http404
    task = task_of(study)
    context = {
        "study": study,
        "summary": task.summary(study),
        "differences": task.differences(study),
        "links": {arm: Pass(Cohort.PREVIEW, arm).link(study) for arm in arms_of(study)},
    }
    return render(request, "studies/previews.html", context)


def cookies_needed(request: HttpRequest, **_: Any) -> HttpResponse:
    """Django's CSRF check fails when its cookie was refused or cleared."""
    return render(request, "studies/cookies.html", {"again": request.get_full_path()}, status=403)


def _pass_or_404(study: Study, token: str | None) -> Pass:
    try:
        return read_pass(study, token)
    except BadSignature:
        raise Http404 from None


def _recruiter_id(request: HttpRequest) -> str:
    """A placeholder that was never filled in, such as {{%PROLIFIC_PID%}}, is no id."""
    given = request.GET.get("PROLIFIC_PID", "").strip()
    return given if re.fullmatch(r"[A-Za-z0-9][A-Za-z0-9_.@-]{0,63}", given) else ""


def _returning(
    request: HttpRequest, study: Study, entry: Pass, recruiter_id: str
) -> Participant | None:
    cohort = study.participants.filter(cohort=entry.cohort)
    if recruiter_id:
        return cohort.filter(recruiter_id=recruiter_id).first()
    key = request.COOKIES.get(COOKIE, "")
    return cohort.filter(key=key).first() if key.isalnum() else None


def _enter(participant: Participant) -> HttpResponse:
    response = redirect(participant)
    # A preview sets no cookie, so that it never stands in for a real participant on this browser.
    if participant.cohort == Cohort.REAL:
        response.set_cookie(
            COOKIE,
            participant.key,
            max_age=COOKIE_SECONDS,
            path=participant.study.get_absolute_url(),
            secure=settings.CSRF_COOKIE_SECURE,
            httponly=True,
            samesite="Lax",
        )
    return response
