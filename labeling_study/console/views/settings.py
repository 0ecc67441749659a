"""A study's settings."""

from typing import Any

from django.contrib import messages
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.views.decorators.http import require_http_methods

from labeling_study.console.monitor import median_minutes
from labeling_study.console.settings_form.form import SettingsForm
from labeling_study.console.settings_form.parts import parts_of
from labeling_study.errors import StudyError
from labeling_study.studies.console_pages import study_page
from labeling_study.studies.design import lifecycle
from labeling_study.studies.design.settings import Section
from labeling_study.studies.locks import locked
from labeling_study.studies.models import Study


@require_http_methods(["GET", "POST"])
@study_page
def page(request: HttpRequest, study: Study) -> HttpResponse:
    """Save the form, or with `edit` only show it again, with its rows and previews up to date."""
    sent, question = request.POST, ""
    if request.method != "POST" or "edit" in sent:
        form = SettingsForm(study, sent, sent.getlist("open"))
        focus = form.edit_rows(sent.get("edit", ""))
        design = form.design()
        # A row that has only just been added is not marked as wrong before it is saved.
        waits_for, form.errors = form.problems(), {}
        return _render(request, form, design, focus=focus, waits_for=waits_for)
    # The lock keeps two saves from both being merged into the same earlier settings.
    with locked(study) as study:
        form = SettingsForm(study, sent)
        form.merge()
        try:
            if design := form.design():
                lifecycle.change_settings(study, design, "delete_test_data" in sent)
                messages.success(request, "The settings are saved.")
                return redirect("study", study.slug)
        except lifecycle.WouldDeleteError as error:
            question = str(error)
        except StudyError as error:
            form.add_error(error.message)
    return _render(request, form, design, question=question, waits_for=form.problems())


def _render(
    request: HttpRequest, form: SettingsForm, design: Section | None, **context: Any
) -> HttpResponse:
    context |= {
        "study": form.study,
        "form": form,
        "parts": parts_of(form, design),
        "measured": median_minutes(form.study),
    }
    return render(request, "console/settings/page.html", context)
