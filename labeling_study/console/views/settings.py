"""A study's settings."""

import io
from typing import Any

from django.contrib import messages
from django.http import FileResponse, Http404, HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.views.decorators.http import require_http_methods, require_safe

from labeling_study.console.monitor import median_minutes
from labeling_study.console.settings_form.form import SettingsForm
from labeling_study.console.settings_form.parts import parts_of
from labeling_study.console.settings_form.preview import Preview
from labeling_study.errors import StudyError
from labeling_study.hosting.background import rebuild_job
from labeling_study.studies.console_pages import study_page
from labeling_study.studies.design import lifecycle
from labeling_study.studies.design.settings import Section
from labeling_study.studies.language.own_words import po_template
from labeling_study.studies.locks import locked
from labeling_study.studies.models import Study


@require_http_methods(["GET", "POST"])
@study_page
def page(request: HttpRequest, study: Study) -> HttpResponse:
    """Save the form, or with `edit` only show it again, with its rows and preview up to date."""
    sent, question = request.POST, ""
    if request.method != "POST" or "edit" in sent:
        form = SettingsForm(study, sent)
        focus = form.edit_rows(sent.get("edit", ""))
        design, problems = form.design(), form.problems()
        # Nothing is marked as wrong until the researcher has tried to save.
        if "tried" not in sent:
            form.errors = {}
        return _render(request, form, design, focus=focus, problems=problems)
    # The lock keeps two saves from both being merged into the same earlier settings.
    with locked(study) as study:
        form = SettingsForm(study, sent)
        form.merge()
        try:
            if (design := form.design()) and not form.rebuild_reason:
                lifecycle.change_settings(study, design, "delete_test_data" in sent)
                if (rebuild := rebuild_job(study.token)).status().failure:
                    rebuild.delete()
                messages.success(request, "The settings are saved.")
                return redirect("settings", study.slug)
            if design and "rebuild" in sent:
                return redirect(form.task.rebuild(study, design))
        except lifecycle.WouldDeleteError as error:
            question = str(error)
        except StudyError as error:
            form.add_error(error.message)
    focus, problems = next(iter(form.errors), ""), form.problems()
    return _render(request, form, design, focus=focus, problems=problems, question=question)


@require_safe
@study_page
def sentences(request: HttpRequest, study: Study) -> FileResponse:
    """Send the sentences of participants' pages, to be translated into a language."""
    try:
        text = po_template(request.GET.get("language", study.general.language))
    except ValueError:
        raise Http404 from None
    return FileResponse(io.BytesIO(text.encode()), as_attachment=True, filename="sentences.po")


def _render(
    request: HttpRequest, form: SettingsForm, design: Section | None, **context: Any
) -> HttpResponse:
    parts = parts_of(form)
    current = next((part for part in parts if part.name == request.POST.get("part")), parts[0])
    draw = getattr(Preview, current.name.replace("-", "_"), None)
    if draw and design and not form.rebuild_reason:
        preview = Preview(form.study, design, request.POST.getlist("open"))
        context["caption"], context["html"] = draw(preview)
        context["language"] = preview.study.language
    context |= {"study": form.study, "form": form, "parts": parts, "current": current.name}
    context["measured"] = median_minutes(form.study)
    return render(request, "console/settings/page.html", context)
