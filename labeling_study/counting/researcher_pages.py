"""The task's page in the console, which makes a study."""

from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.urls import path
from django.views.decorators.http import require_http_methods

from labeling_study.counting.creation import create_study
from labeling_study.counting.settings import CountingFile
from labeling_study.errors import StudyError
from labeling_study.studies.console_pages import NewStudyForm
from labeling_study.studies.design.settings_file import parse_settings


@require_http_methods(["GET", "POST"])
def new_study(request: HttpRequest) -> HttpResponse:
    form = NewStudyForm(request)
    if form.is_valid():
        try:
            own = form.cleaned_data["config"]
            design = parse_settings(CountingFile, own.name, own.read()) if own else CountingFile()
            return redirect("study", create_study(form.cleaned_data["slug"], design).slug)
        except StudyError as error:
            form.add_error(None, str(error))
    return render(request, "counting/console/new_study.html", {"form": form})


urlpatterns = [path("new/counting/", new_study, name="new_counting_study")]
