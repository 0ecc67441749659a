"""What a task's pages in the console share with the console's own."""

import hashlib
from collections.abc import Callable
from functools import cache, partial, wraps
from typing import Any

from django import forms
from django.contrib import messages
from django.http import HttpRequest
from django.http.response import HttpResponseBase
from django.shortcuts import get_object_or_404, redirect
from pydantic import BaseModel

from labeling_study.errors import StudyError
from labeling_study.studies.design.marks import label_of, settings_of, settings_within
from labeling_study.studies.models import Cohort, Study
from labeling_study.studies.tasks import task_of
from user_errors import Message, UserError

View = Callable[..., HttpResponseBase]


class NewStudyForm(forms.Form):
    slug = forms.CharField(
        label="Name in the link", help_text="Letters, digits and hyphens. Participants see it."
    )
    config = forms.FileField(
        label="study.toml (optional)",
        required=False,
        allow_empty_file=True,
        help_text="Without one you start from the paper's design. You can change either next.",
    )

    def __init__(self, request: HttpRequest, **options: Any) -> None:
        data, files = (request.POST, request.FILES) if request.method == "POST" else (None, None)
        super().__init__(data, files, label_suffix="", **options)


def in_page_words(said: str | Message, study: Study) -> str:
    """Word a message with the labels of a study's Settings."""
    return (Message.of(said) if isinstance(said, str) else said).on_page(labels_of(study))


def labels_of(study: Study) -> dict[str, str]:
    """Return the label of each setting that a study shows. One in a row goes by its key alone."""
    task = task_of(study)
    return _labels(task.settings_model, *task.hidden_settings(study))


@cache
def _labels(model: type[BaseModel], *hidden: str) -> dict[str, str]:
    shown = dict(settings_of(model, hidden))
    in_rows = [pair for declared in shown.values() for pair in settings_within(declared)]
    return {name: label_of(name, declared) for name, declared in [*in_rows[::-1], *shown.items()]}


def chosen_cohort(request: HttpRequest) -> str:
    return next((c for c in Cohort.values if c == request.GET.get("cohort")), Cohort.REAL.value)


def fingerprint(*values: object) -> str:
    """Return a short digest of what a page shows, by which a stale form can be recognised."""
    return hashlib.sha256(repr(values).encode()).hexdigest()[:12]


def whole_number(text: str | None) -> int:
    if not (text and text.isdecimal() and len(text) < 10):
        raise StudyError("The form could not be read. Reload the page, and try again.")
    return int(text)


def study_page(view: View, **only: str) -> View:
    """Give a view the study in place of its slug, and show on its page why a POST was refused."""

    @wraps(view)
    def page(request: HttpRequest, slug: str, **parts: Any) -> HttpResponseBase:
        study = get_object_or_404(Study, slug=slug, **only)
        try:
            return view(request, study, **parts)
        except UserError as error:
            if request.method != "POST":
                raise
            messages.error(request, in_page_words(error.message, study))
            return redirect(request.get_full_path())

    return page


def task_page(task: str) -> Callable[[View], View]:
    """Make a `study_page` that only studies of this task have."""
    return partial(study_page, task=task)
