"""Where a participant is, and how they move on. Only the server moves them."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from django import forms
from django.db import transaction
from django.shortcuts import get_object_or_404
from django.utils import timezone

from labeling_study.studies.models import Event, Participant
from labeling_study.studies.pages import COMPLETION, Page
from labeling_study.studies.tasks import task_of


def find_participant(slug: str, key: str) -> Participant:
    return get_object_or_404(Participant.objects.select_related("study"), study__slug=slug, key=key)


def pages_of(participant: Participant) -> list[Page]:
    return [*task_of(participant.study).pages(participant), COMPLETION]


def current_page(participant: Participant) -> Page:
    return next(page for page in pages_of(participant) if page.name == participant.page)


@contextmanager
def locked(participant: Participant) -> Iterator[None]:
    """A transaction in which `participant` is fresh, and counts as heard from."""
    with transaction.atomic():
        # Two tabs can submit at once. The update takes the row's lock, so the second waits here and
        # then reads the page and the bonus that the first left.
        Participant.objects.filter(pk=participant.pk).update(last_seen_at=timezone.now())
        participant.refresh_from_db(
            fields=["page", "bonus", "comprehension_attempts", "last_seen_at", "finished_at"]
        )
        yield


def advance(participant: Participant) -> None:
    """Go to the next page. The participant must be locked."""
    names = [page.name for page in pages_of(participant)]
    Event.objects.create(participant=participant, kind="page_done", page=participant.page)
    participant.page = names[names.index(participant.page) + 1]
    if participant.page == COMPLETION.name:
        participant.finished_at = timezone.now()
    participant.save(update_fields=["page", "finished_at"])


def submit_page(participant: Participant, data: Any) -> forms.Form | None:
    """Save the current page's form and move on, or return the form if it has errors.

    A form from any other page, as a stale tab or a second click sends, changes nothing.
    """
    with locked(participant):
        page = current_page(participant)
        form = page.form(participant, data)
        if form is None or data.get("page") != page.name:
            return None
        page.save(participant, form)
        if not form.is_valid():
            return form
        advance(participant)
    return None
