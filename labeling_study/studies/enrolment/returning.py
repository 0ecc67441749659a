"""The cookies that remember who is taking part in a browser, and who did before.

A browser belongs to whoever entered the study in it last. It shows nobody else's pages.
"""

from typing import Any

from django.conf import settings
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect

from labeling_study.studies.models import Cohort, Participant, Study

# The first has the key of the browser's owner, and the second the numbers of all who used it.
OWNER_COOKIE, USERS_COOKIE = "participant", "participants"
COOKIE_SECONDS, MAX_USERS = 90 * 24 * 3600, 200


def enter(request: HttpRequest, participant: Participant, hands_over: bool = False) -> HttpResponse:
    """Send a participant to their address. The browser is now theirs, unless they hand it over."""
    response, study = redirect(participant), participant.study
    # A preview sets no cookie, so that it never stands in for a real participant on this browser.
    if participant.cohort == Cohort.REAL:
        others = [number for number in users_of(request, study) if number != participant.number]
        options: dict[str, Any] = {"max_age": COOKIE_SECONDS, "path": study.get_absolute_url()}
        options |= {"secure": settings.CSRF_COOKIE_SECURE, "httponly": True, "samesite": "Lax"}
        response.set_cookie(OWNER_COOKIE, "no-one" if hands_over else participant.key, **options)
        listed = "-".join(map(str, [*others[-MAX_USERS:], participant.number]))
        response.set_signed_cookie(USERS_COOKIE, listed, study.token, **options)
    return response


def owner_of(request: HttpRequest, study: Study) -> Participant | None:
    key = request.COOKIES.get(OWNER_COOKIE, "")
    return study.real_participants.filter(key=key).first() if key.isalnum() else None


def users_of(request: HttpRequest, study: Study) -> list[int]:
    """Return the numbers of the real participants who have entered the study in this browser."""
    if listed := request.get_signed_cookie(USERS_COOKIE, "", study.token):
        return [int(number) for number in listed.split("-")]
    # Release 0.2.0 set only the owner's cookie.
    return [owner.number] if (owner := owner_of(request, study)) else []


def is_someone_elses(request: HttpRequest, participant: Participant) -> bool:
    """Return whether this browser has passed to another person since the participant used it."""
    owner = request.COOKIES.get(OWNER_COOKIE) or participant.key
    return participant.cohort == Cohort.REAL and owner != participant.key
