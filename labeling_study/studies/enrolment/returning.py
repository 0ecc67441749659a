"""The cookies that remember who is taking part in a browser, and who did before.

A browser belongs to whoever entered the study in it last. It shows nobody else's pages.
"""

from django.conf import settings
from django.core import signing
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render

from labeling_study.studies.models import Cohort, Participant, Study

# The first has the key of the browser's owner, and the second the numbers of all who used it.
OWNER_COOKIE, USERS_COOKIE = "participant", "participants"
NOBODY = "handed-over"
COOKIE_SECONDS = 90 * 24 * 3600
MAX_USERS = 200


def enter(request: HttpRequest, participant: Participant) -> HttpResponse:
    """Send a participant to their own address, and make this browser theirs."""
    return _set_owner(request, participant, participant.key)


def hand_over(request: HttpRequest, participant: Participant) -> HttpResponse:
    """Hide a participant's pages in this browser, before the next person has started."""
    return _set_owner(request, participant, NOBODY)


def _set_owner(request: HttpRequest, participant: Participant, owner: str) -> HttpResponse:
    response, study = redirect(participant), participant.study
    # A preview sets no cookie, so that it never stands in for a real participant on this browser.
    if participant.cohort != Cohort.REAL:
        return response
    others = [number for number in users_of(request, study) if number != participant.number]
    users = _signer(study).sign_object([*others, participant.number][-MAX_USERS:])
    for name, value in {OWNER_COOKIE: owner, USERS_COOKIE: users}.items():
        response.set_cookie(
            name,
            value,
            max_age=COOKIE_SECONDS,
            path=study.get_absolute_url(),
            secure=settings.CSRF_COOKIE_SECURE,
            httponly=True,
            samesite="Lax",
        )
    return response


def _signer(study: Study) -> signing.Signer:
    return signing.Signer(salt=f"users of a browser in {study.token}")


def _owner(request: HttpRequest, study: Study) -> Participant | None:
    key = request.COOKIES.get(OWNER_COOKIE, "")
    return study.participants.filter(cohort=Cohort.REAL, key=key).first() if key.isalnum() else None


def users_of(request: HttpRequest, study: Study) -> list[int]:
    """Return the numbers of the real participants who have entered the study in this browser."""
    try:
        return _signer(study).unsign_object(request.COOKIES.get(USERS_COOKIE, ""))
    except signing.BadSignature:
        return [owner.number] if (owner := _owner(request, study)) else []


def remembered(request: HttpRequest, study: Study) -> Participant | None:
    """Return the browser's owner, if they left the study unfinished."""
    owner = _owner(request, study)
    return owner if owner and not (owner.finished_at or owner.withdrawn_at) else None


def refusal(request: HttpRequest, participant: Participant) -> HttpResponse | None:
    """Return the page to show in place of a participant's own, if the browser is not theirs."""
    owner = request.COOKIES.get(OWNER_COOKIE) or participant.key
    if participant.cohort != Cohort.REAL or owner == participant.key:
        return None
    return render(request, "studies/handed_over.html", {"study": participant.study}, status=403)
