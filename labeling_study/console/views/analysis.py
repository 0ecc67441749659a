"""Start a study's analysis, read it, and download its preregistration and its package."""

import io
from pathlib import Path
from zipfile import ZipFile

from django.http import FileResponse, Http404, HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.views.decorators.http import require_http_methods, require_safe

from labeling_study.errors import StudyError
from labeling_study.extras import has_extra
from labeling_study.hosting.background import BackgroundCommand
from labeling_study.hosting.data_folder import analysis_folder
from labeling_study.hosting.scratch import scratch
from labeling_study.studies.console_pages import chosen_cohort, study_page
from labeling_study.studies.export.folder import export_study
from labeling_study.studies.export.package import write_package
from labeling_study.studies.models import FINISHED, Cohort, Study
from labeling_study.studies.tasks import task_of


@require_http_methods(["GET", "POST"])
@study_page
def page(request: HttpRequest, study: Study) -> HttpResponse:
    analysis, cohort = _analysis(request, study), chosen_cohort(request)
    finished = study.participants.filter(FINISHED, cohort=cohort).count()
    if request.method == "POST":
        if not finished:
            raise StudyError(f"No {cohort} participant has finished.")

        def prepare(work: Path) -> list[str]:
            export_study(study, work / "export", [cohort])
            return ["analyze", "export", "--cohort", cohort]

        analysis.start(prepare, quick=task_of(study).has_mixed_models)
        return redirect(request.get_full_path())
    context = {
        "study": study,
        "analysis": analysis,
        # Asked first, so that a run that ends meanwhile is shown as running or with its results.
        "is_running": analysis.is_running,
        "cohort": cohort,
        "cohorts": Cohort.values,
        "finished": finished,
        "is_installed": has_extra("analysis"),
        "has_mixed_models": task_of(study).has_mixed_models,
    }
    return render(request, "console/analysis.html", context)


@require_safe
@study_page
def report(request: HttpRequest, study: Study) -> FileResponse:
    return _analysis(request, study).serve_report()


@require_safe
@study_page
def results(request: HttpRequest, study: Study) -> FileResponse:
    if not (analysis := _analysis(request, study)).data_taken_at:
        raise Http404
    with ZipFile(archive := io.BytesIO(), "w") as zipped:
        for file in sorted(analysis.folder.glob("[!.]*")):
            zipped.write(file, file.name)
    archive.seek(0)
    return FileResponse(archive, as_attachment=True, filename=f"{study.slug}-results.zip")


@require_safe
@study_page
def preregistration(request: HttpRequest, study: Study) -> FileResponse:
    if not has_extra("analysis"):
        raise StudyError("The power in a preregistration needs the analysis extra.")
    text = io.BytesIO(task_of(study).preregistration(study).encode())
    return FileResponse(text, as_attachment=True, filename=f"{study.slug}-preregistration.md")


@require_safe
@study_page
def package(request: HttpRequest, study: Study) -> FileResponse:
    with scratch() as folder:
        write_package(
            study, archive := folder / f"{study.slug}-package.zip", chosen_cohort(request)
        )
        # The open file outlives its folder, until it has been sent.
        return FileResponse(archive.open("rb"), as_attachment=True)


def _analysis(request: HttpRequest, study: Study) -> BackgroundCommand:
    return BackgroundCommand(analysis_folder(study.token, chosen_cohort(request)))
