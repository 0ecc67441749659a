"""The page on which a participant withdraws."""

import logging

from django.db import DatabaseError
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render

from labeling_study.studies.flow.views import own_page, page_context
from labeling_study.studies.models import Participant
from labeling_study.studies.privacy.erasure import withdraw

log = logging.getLogger(__name__)


@own_page
def withdrawal(request: HttpRequest, participant: Participant) -> HttpResponse:
    if is_asked := request.method == "POST":
        try:
            withdraw(participant)
        except (DatabaseError, OSError):
            log.exception("%s: a fault while %s withdrew", participant.study, participant)
        # A full disk can fail before the erasure or after it, and only the database knows which.
        participant.refresh_from_db(fields=["withdrawn_at"])
    if participant.withdrawn_at:
        return redirect(participant)
    context = page_context(participant) | {"has_failed": is_asked}
    return render(request, "studies/withdraw.html", context, status=503 if is_asked else 200)
