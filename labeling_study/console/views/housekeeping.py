"""Rename, copy, archive and delete a study."""

from django.contrib import messages
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.views.decorators.http import require_http_methods

from labeling_study.errors import StudyError
from labeling_study.studies.console_pages import study_page
from labeling_study.studies.design import lifecycle
from labeling_study.studies.models import Study
from labeling_study.studies.privacy.deletion import delete_study, obstacle_to_deleting


@require_http_methods(["GET", "POST"])
@study_page
def page(request: HttpRequest, study: Study) -> HttpResponse:
    sent = request.POST
    if "copy" in sent:
        copy = lifecycle.copy_study(study, sent["copy"].strip())
        messages.success(request, f"This is the copy. It refuses the participants of {study}.")
        return redirect("study", copy.slug)
    if "delete" in sent:
        typed = sent["delete"].casefold().split()
        if typed not in (study.listed_as.casefold().split(), [study.slug]):
            raise StudyError(f"Nothing was deleted. Type {study.listed_as} to confirm.")
        delete_study(study)
        messages.success(request, f"{study.listed_as} is deleted.")
        return redirect("studies")
    if "name" in sent:
        study = lifecycle.rename(study, sent["name"])
        messages.success(request, f"It is now listed as {study.listed_as}.")
    elif "archive" in sent:
        study = lifecycle.set_archived(study, sent["archive"] == "yes")
        messages.success(request, f"It is {'archived' if study.is_archived else 'listed again'}.")
    if request.method == "POST":
        return redirect(request.path)
    context = {"study": study, "obstacle": obstacle_to_deleting(study)}
    return render(request, "console/housekeeping.html", context)
