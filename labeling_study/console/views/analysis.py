"""Simulate and analyse a study, and download its report, preregistration and package."""

from functools import partial
from pathlib import Path

from django.http import FileResponse, Http404, HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.urls import reverse
from django.views.decorators.http import require_http_methods, require_safe

from labeling_study.errors import StudyError
from labeling_study.extras import has_extra
from labeling_study.hosting.background import Job
from labeling_study.hosting.data_folder import analysis_folder
from labeling_study.hosting.downloads import download, zip_download
from labeling_study.hosting.scratch import scratch
from labeling_study.studies.console_pages import chosen_cohort, study_page
from labeling_study.studies.design.preregistration import preregistration
from labeling_study.studies.export.folder import export_study
from labeling_study.studies.export.package import write_package
from labeling_study.studies.models import FINISHED, Cohort, Study
from labeling_study.studies.tasks import task_of

MAX_SIMULATED = 1000


@require_http_methods(["GET", "POST"])
@study_page
def page(request: HttpRequest, study: Study) -> HttpResponse:
    analysis, cohort = _analysis(study, chosen_cohort(request)), chosen_cohort(request)
    # The status is read first, so that a job which ends meanwhile is not shown without its results.
    status = analysis.status()
    finished = study.participants.filter(FINISHED, cohort=cohort).count()
    if request.method == "POST":
        if not finished:
            raise StudyError(f"No {cohort} participant has finished.")
        analysis.start(partial(_analyse, study, cohort))
        return redirect(request.get_full_path())
    context = status._asdict() | {
        "study": study,
        "analysis": analysis,
        "cohort": cohort,
        "finished": finished,
        "is_installed": has_extra("analysis"),
        "has_mixed_models": task_of(study).has_mixed_models,
    }
    return render(request, "console/analysis.html", context)


def _analyse(study: Study, cohort: str, work: Path, is_quick: bool = False) -> None:
    """Make a report without the slow models, and then, unless `is_quick`, one with them."""
    export_study(study, work / "export", [cohort])
    job, command = _analysis(study, cohort), ["analyze", "export", "--cohort", cohort]
    job.make_report("Analysing the answers", [*command, "--quick"], work, work)
    if task_of(study).has_mixed_models and not is_quick:
        job.make_report("Adding the mixed models, which can take minutes", command, work, work)


@require_http_methods(["GET", "POST"])
@study_page
def simulate(request: HttpRequest, study: Study) -> HttpResponse:
    """Add simulated participants and analyse them, while their Analysis page shows the progress."""
    job, count = _analysis(study, Cohort.SIMULATED), request.POST.get("count", "")

    def simulate_and_analyse(work: Path) -> None:
        # The last report may be of an earlier design.
        job.report.unlink(missing_ok=True)
        job.run("Simulating participants", ["simulate", study.slug, "--participants", count])
        if has_extra("analysis"):
            _analyse(study, Cohort.SIMULATED, work, is_quick=True)

    if request.method == "POST":
        if count not in map(str, range(1, MAX_SIMULATED + 1)):
            raise StudyError(f"Add from 1 to {MAX_SIMULATED:,} simulated participants.")
        job.start(simulate_and_analyse)
    return redirect(reverse("analysis", args=[study.slug], query={"cohort": Cohort.SIMULATED}))


@require_safe
@study_page
def report(request: HttpRequest, study: Study) -> FileResponse:
    return _analysis(study, chosen_cohort(request)).serve_report()


@require_safe
@study_page
def results(request: HttpRequest, study: Study) -> FileResponse:
    if not (analysis := _analysis(study, chosen_cohort(request))).report.exists():
        raise Http404
    return zip_download(f"{study.slug}-results.zip", analysis.folder.glob("[!.]*"))


@require_safe
@study_page
def plan(request: HttpRequest, study: Study) -> HttpResponse:
    if not has_extra("analysis"):
        raise StudyError("The power in a preregistration needs the analysis extra.")
    return download(f"{study.slug}-preregistration.md", preregistration(study))


@require_safe
@study_page
def package(request: HttpRequest, study: Study) -> FileResponse:
    with scratch() as folder:
        archive = folder / f"{study.slug}-package.zip"
        write_package(study, archive, chosen_cohort(request))
        # The open file outlives its folder, until it has been sent.
        return FileResponse(archive.open("rb"), as_attachment=True)


def _analysis(study: Study, cohort: str) -> Job:
    return Job(analysis_folder(study.token, cohort))
