"""The cookie that remembers who was last taking part in a browser."""

from django.conf import settings
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect

from labeling_study.studies.models import Cohort, Participant, Study

COOKIE, SHARED_COOKIE = "participant", "shared_browser"
COOKIE_SECONDS = 90 * 24 * 3600


def enter(request: HttpRequest, participant: Participant) -> HttpResponse:
    """Send a participant to their own address, and remember them in this browser."""
    response = redirect(participant)
    # A preview sets no cookie, so that it never stands in for a real participant on this browser.
    cookies = {COOKIE: participant.key} if participant.cohort == Cohort.REAL else {}
    if cookies and remembered(request, participant.study) not in (None, participant):
        cookies[SHARED_COOKIE] = "1"
    for name, value in cookies.items():
        response.set_cookie(
            name,
            value,
            max_age=COOKIE_SECONDS,
            path=participant.study.get_absolute_url(),
            secure=settings.CSRF_COOKIE_SECURE,
            httponly=True,
            samesite="Lax",
        )
    return response


def remembered(request: HttpRequest, study: Study) -> Participant | None:
    """Return the participant who left the study unfinished in this browser, if there is one."""
    key = request.COOKIES.get(COOKIE, "")
    unfinished = study.participants.filter(finished_at=None, withdrawn_at=None)
    return unfinished.filter(cohort=Cohort.REAL, key=key).first() if key.isalnum() else None


def forget_when_done(request: HttpRequest, response: HttpResponse, person: Participant) -> None:
    """Delete the cookie of someone who has finished or withdrawn."""
    if person.status != "unfinished" and request.COOKIES.get(COOKIE) == person.key:
        response.delete_cookie(COOKIE, person.study.get_absolute_url())
