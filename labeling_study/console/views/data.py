"""Downloads, and the destruction of recruiter ids."""

from django.conf import settings
from django.contrib import messages
from django.http import FileResponse, HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.views.decorators.http import require_http_methods, require_safe

from labeling_study.errors import StudyError
from labeling_study.hosting.downloads import download, zip_download
from labeling_study.hosting.scratch import scratch
from labeling_study.studies.console_pages import study_page
from labeling_study.studies.design.protocol import protocol_of
from labeling_study.studies.design.settings_file import settings_text
from labeling_study.studies.export.folder import export_study
from labeling_study.studies.export.shared_tables import RECRUITER_IDS
from labeling_study.studies.models import Cohort, Study
from labeling_study.studies.privacy.recruiter_ids import destroy_ids, obstacle_to_destroying_ids
from labeling_study.studies.questionnaires.answers import personal_questions
from labeling_study.studies.tasks import task_of


@require_http_methods(["GET", "POST"])
@study_page
def page(request: HttpRequest, study: Study) -> HttpResponse:
    if request.method == "POST":
        if request.POST.get("confirm", "").strip().lower() != study.slug:
            raise StudyError(f"Nothing was destroyed. Type {study.slug} to confirm.")
        destroy_ids(study)
        messages.success(request, "The recruiter ids and the exact times are destroyed.")
        return redirect(request.path)
    context = {
        "study": study,
        "ids": study.participants.filter(cohort=Cohort.REAL).exclude(recruiter_id="").count(),
        "obstacle": obstacle_to_destroying_ids(study),
        "has_dialogues": task_of(study).has_dialogues(study),
        "personal": [name for _, name in personal_questions(study)],
        "own_backups": sorted(path.name for path in settings.HOME.glob("before-restore-*.zip")),
    }
    return render(request, "console/data.html", context)


@require_safe
@study_page
def export(request: HttpRequest, study: Study) -> FileResponse:
    cohorts = [name for name in Cohort.values if name == Cohort.REAL or name in request.GET]
    with scratch() as folder:
        export_study(study, files := folder / "files", cohorts)
        return zip_download(f"{study.slug}.zip", files.iterdir())


@require_safe
@study_page
def recruiter_ids(request: HttpRequest, study: Study) -> FileResponse:
    with scratch() as folder:
        RECRUITER_IDS.write(folder, study.participants.filter(cohort=Cohort.REAL).order_by("pk"))
        return FileResponse((folder / RECRUITER_IDS.file).open("rb"), as_attachment=True)


@require_safe
@study_page
def protocol(request: HttpRequest, study: Study) -> HttpResponse:
    return download("protocol.json", protocol_of(study))


@require_safe
@study_page
def settings_file(request: HttpRequest, study: Study) -> HttpResponse:
    # The file gets passed around, and whoever has the finishing address can grant credit.
    recruiting = study.settings["recruiting"] | {"finish_url": ""}
    design = task_of(study).settings_model.from_stored(study.settings | {"recruiting": recruiting})
    return download("study.toml", settings_text(design))
