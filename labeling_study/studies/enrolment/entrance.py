"""The study's link: consent for newcomers, and the way back in for those who return."""

import secrets
from typing import Any

from django import forms
from django.conf import settings
from django.core.signing import BadSignature
from django.http import Http404, HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.utils.crypto import salted_hmac
from django.views.decorators.cache import never_cache
from django.views.decorators.http import require_http_methods, require_safe

from labeling_study.studies.design.arms import arms_of
from labeling_study.studies.design.consent_text import (
    consent_markdown,
    consent_text,
    has_own_consent,
)
from labeling_study.studies.enrolment import prolific
from labeling_study.studies.enrolment.assignment import StudyChangedError, admit, with_recruiter_id
from labeling_study.studies.enrolment.tokens import CohortToken, read_token
from labeling_study.studies.locks import find_study
from labeling_study.studies.models import Cohort, Participant, Study
from labeling_study.studies.tasks import task_of

COOKIE = "participant"
COOKIE_SECONDS = 90 * 24 * 3600


class ConsentForm(forms.Form):
    """`ticket` is new on each showing of the page, so that a double click takes one place."""

    ticket = forms.CharField(min_length=32, max_length=32)
    text = forms.CharField()
    width = forms.IntegerField()
    height = forms.IntegerField()


@never_cache
@require_http_methods(["GET", "HEAD", "POST"])
def entrance(request: HttpRequest, slug: str) -> HttpResponse:
    study = find_study(slug)
    entry = _token_or_404(study, request.GET.get("pass"))
    recruiter_id = prolific.arriving_id(study, request.GET, request.get_host())
    if participant := _returning(request, study, entry, recruiter_id):
        return _enter(participant)
    if entry.cohort == Cohort.REAL:
        if reason := _reason_to_turn_away(study, recruiter_id):
            return render(request, "studies/turned_away.html", {"study": study, "reason": reason})
        if study.recruiting.public_keys and "arrival" not in request.GET:
            return redirect(prolific.arrival_link(study, recruiter_id))
    return _consent(request, study, entry, recruiter_id)


def _consent(
    request: HttpRequest, study: Study, entry: CohortToken, recruiter_id: str
) -> HttpResponse:
    task, checksum = task_of(study), consent_text(study).checksum
    width, height = task.smallest_window(study)
    given = None
    if request.method == "POST" and (form := ConsentForm(request.POST)).is_valid():
        given = form.cleaned_data
    fits = bool(given and given["width"] >= width and given["height"] >= height)
    if given and fits and given["text"] == checksum:
        place = f"{study.slug} {entry.cohort} {given['ticket']}"
        key = salted_hmac("participant key", place, algorithm="sha256").hexdigest()[:32]
        try:
            return _enter(admit(study, entry, key, recruiter_id))
        except StudyChangedError:
            return redirect(request.get_full_path())
    context = {
        "study": study,
        "cohort": entry.cohort,
        "overview": task.overview(study),
        "consent": consent_markdown(study),
        "is_sample": not has_own_consent(study),
        "checksum": checksum,
        "ticket": secrets.token_hex(16),
        "window": {"width": width, "height": height},
        "too_small": request.method == "POST" and not fits,
        "text_changed": fits,
    }
    return render(request, "studies/consent.html", context)


def _reason_to_turn_away(study: Study, recruiter_id: str) -> str | None:
    if study.state != Study.State.OPEN:
        return study.state
    if not recruiter_id and (study.recruiting.prolific or study.recruiting.public_keys):
        return "no_id"
    return "in_pilot" if prolific.was_in_a_pilot(study, recruiter_id) else None


@require_safe
def declined(request: HttpRequest, slug: str) -> HttpResponse:
    context = {"study": find_study(slug), "reason": "declined"}
    return render(request, "studies/turned_away.html", context)


@never_cache
@require_safe
def previews(request: HttpRequest, slug: str, token: str) -> HttpResponse:
    study = find_study(slug)
    if _token_or_404(study, token) != CohortToken(Cohort.PREVIEW):
        raise Http404
    task = task_of(study)
    context = {
        "study": study,
        "summary": task.summary(study),
        "paper": task.paper,
        "differences": task.differences(study),
        "links": preview_links(study),
    }
    return render(request, "studies/previews.html", context)


def preview_links(study: Study) -> dict[str, str]:
    return {arm: CohortToken(Cohort.PREVIEW, arm).link(study) for arm in arms_of(study)}


def cookies_needed(request: HttpRequest, **_: Any) -> HttpResponse:
    """Django's CSRF check fails when its cookie was refused or cleared."""
    return render(request, "studies/cookies.html", {"again": request.get_full_path()}, status=403)


def _token_or_404(study: Study, token: str | None) -> CohortToken:
    try:
        entry = read_token(study, token)
    except BadSignature:
        raise Http404 from None
    if entry.arm and entry.arm not in arms_of(study):
        raise Http404
    return entry


def _returning(
    request: HttpRequest, study: Study, entry: CohortToken, recruiter_id: str
) -> Participant | None:
    cohort = study.participants.filter(cohort=entry.cohort)
    if recruiter_id:
        return with_recruiter_id(cohort, recruiter_id)
    key = request.COOKIES.get(COOKIE, "")
    participant = cohort.filter(key=key).first() if key.isalnum() else None
    # A link whose token has expired still tells that this is someone else at the same browser.
    claimed = prolific.plain_id(request.GET.get("PROLIFIC_PID"))
    return participant if participant and claimed in ("", participant.recruiter_id) else None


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
