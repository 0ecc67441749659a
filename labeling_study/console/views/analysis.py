"""Start a study's analysis, and read it."""

import io
from zipfile import ZipFile

from django.http import FileResponse, Http404, HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.views.decorators.http import require_http_methods, require_safe

from labeling_study.console.analyses import Analysis
from labeling_study.errors import StudyError
from labeling_study.extras import has_extra
from labeling_study.studies.console_pages import chosen_cohort, study_page
from labeling_study.studies.models import FINISHED, Cohort, Study

REPORT_POLICY = "sandbox; default-src 'none'; style-src 'unsafe-inline'; img-src data:"


@require_http_methods(["GET", "POST"])
@study_page
def page(request: HttpRequest, study: Study) -> HttpResponse:
    analysis = Analysis(study, cohort := chosen_cohort(request))
    finished = study.participants.filter(FINISHED, cohort=cohort).count()
    if request.method == "POST":
        if not finished:
            raise StudyError(f"No {cohort} participant has finished.")
        analysis.start()
        return redirect(request.get_full_path())
    context = {
        "study": study,
        "analysis": analysis,
        "cohort": cohort,
        "cohorts": Cohort.values,
        "finished": finished,
        "is_installed": has_extra("analysis"),
    }
    return render(request, "console/analysis.html", context)


@require_safe
@study_page
def report(request: HttpRequest, study: Study) -> FileResponse:
    file = _finished_analysis(request, study).report.open("rb")
    return FileResponse(file, headers={"Content-Security-Policy": REPORT_POLICY})


@require_safe
@study_page
def results(request: HttpRequest, study: Study) -> FileResponse:
    with ZipFile(archive := io.BytesIO(), "w") as zipped:
        for file in sorted(_finished_analysis(request, study).folder.glob("[!.]*")):
            zipped.write(file, file.name)
    archive.seek(0)
    return FileResponse(archive, as_attachment=True, filename=f"{study.slug}-results.zip")


def _finished_analysis(request: HttpRequest, study: Study) -> Analysis:
    analysis = Analysis(study, chosen_cohort(request))
    if not analysis.data_taken_at:
        raise Http404
    return analysis
