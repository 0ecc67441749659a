"""What a task's pages in the console share with the console's own."""

from collections.abc import Callable
from functools import wraps
from typing import Any

from django.contrib import messages
from django.http import HttpRequest
from django.http.response import HttpResponseBase
from django.shortcuts import get_object_or_404, redirect

from labeling_study.studies.errors import StudyError
from labeling_study.studies.models import Cohort, Study
from spreadsheets import SheetError

View = Callable[..., HttpResponseBase]


def chosen_cohort(request: HttpRequest) -> str:
    return next((c for c in Cohort.values if c == request.GET.get("cohort")), Cohort.REAL.value)


def whole_number(text: str | None) -> int:
    if not (text and text.isdecimal() and len(text) < 10):
        raise StudyError("The form was not as the page wrote it. Reload, and try again.")
    return int(text)


def study_page(view: View) -> View:
    """Passes the study in place of its slug. What a POST is refused for is told on that page."""

    @wraps(view)
    def page(request: HttpRequest, slug: str, **parts: Any) -> HttpResponseBase:
        try:
            return view(request, get_object_or_404(Study, slug=slug), **parts)
        except (StudyError, SheetError) as error:
            if request.method != "POST":
                raise
            messages.error(request, str(error))
            return redirect(request.get_full_path())

    return page
