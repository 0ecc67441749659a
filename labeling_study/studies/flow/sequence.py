"""Where a participant is, and how they move on. Only the server moves them."""

import logging
from typing import Any

from django import forms
from django.utils import timezone

from labeling_study.studies.flow.pages import COMPLETION, WITHDRAWN, Page
from labeling_study.studies.flow.summaries import store_summary
from labeling_study.studies.models import Event, Participant
from labeling_study.studies.records import record_participant
from labeling_study.studies.tasks import task_of

log = logging.getLogger(__name__)


def pages_of(participant: Participant) -> list[Page]:
    return [*task_of(participant.study).pages(participant), COMPLETION]


def current_page(participant: Participant) -> Page:
    return next(p for p in (*pages_of(participant), WITHDRAWN) if p.name == participant.page)


def advance(participant: Participant) -> None:
    """Go to the next page. The participant must be locked."""
    names = [page.name for page in pages_of(participant)]
    Event.objects.create(participant=participant, kind="page_done", page=participant.page)
    participant.page = names[names.index(participant.page) + 1]
    if participant.page == COMPLETION.name:
        participant.finished_at = timezone.now()
        record_participant(participant)
        store_summary(participant)
        log.info("%s: %s finished", participant.study, participant)
    participant.save(update_fields=["page", "finished_at"])


def submit_page(participant: Participant, data: Any) -> forms.Form | None:
    """Save the current page's form and move on, or return the form if it has errors.

    The participant must be locked. A form from any other page, as a stale tab or a second click
    sends, changes nothing.
    """
    page = current_page(participant)
    form = page.form(participant, data)
    if form is None or data.get("page") != page.name:
        return None
    page.save(participant, form)
    if not form.is_valid():
        return form
    advance(participant)
    return None
