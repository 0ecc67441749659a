"""The page of a new study: upload files, say what they hold, build, and make a draft."""

import shutil
from functools import partial
from pathlib import Path
from typing import Any
from uuid import UUID, uuid4

from django.conf import settings
from django.contrib import messages
from django.http import FileResponse, HttpRequest, HttpResponse, JsonResponse
from django.shortcuts import redirect, render
from django.views.decorators.http import require_http_methods, require_safe

from labeling_study.errors import StudyError
from labeling_study.hosting.background import rebuild_job
from labeling_study.hosting.data_folder import draft_folder, sweep_uploads, unfinished_uploads
from labeling_study.hosting.downloads import zip_download
from labeling_study.hosting.limits import MAX_UPLOAD_BYTES, content_length
from labeling_study.hosting.scratch import scratch
from labeling_study.labeling.design.fitting import fit_to_bundle
from labeling_study.labeling.design.loading import load_study
from labeling_study.labeling.design.settings import TASK, StudyFile
from labeling_study.labeling.researcher_pages.new_study import uploads
from labeling_study.labeling.researcher_pages.new_study.building import build
from labeling_study.labeling.researcher_pages.new_study.choices import LABELS, ChoicesForm
from labeling_study.labeling.researcher_pages.new_study.designs import cut_to_bundle, given_values
from labeling_study.labeling.researcher_pages.new_study.uploads import Upload
from labeling_study.studies.console_pages import NewStudyForm, fingerprint, labels_of, task_page
from labeling_study.studies.models import Study
from stimuli_pipeline.bundle import Bundle


@require_safe
def start(request: HttpRequest) -> HttpResponse:
    sweep_uploads()
    return redirect("upload", uuid4())


@require_http_methods(["GET", "POST"])
def page(request: HttpRequest, upload: UUID) -> HttpResponse:
    """Show the step that an upload has reached, or take that step."""
    files = _upload(upload)
    if request.method == "GET":
        return _step(request, files)
    try:
        if "example" in request.POST:
            with scratch() as folder:
                for path in _example_files(folder):
                    with path.open("rb") as file:
                        files.receive(path.name, file, 0)
            return redirect(files)
        with files.changing() as files:
            if request.POST.get("state") != _state(files):
                raise StudyError("Nothing was done, as that page was out of date. Look again.")
            if "discard" in request.POST:
                shutil.rmtree(files.folder, ignore_errors=True)
                return redirect("new_labeling_study")
            if "remove" not in request.POST:
                return _step(request, files)
            files.remove(request.POST["remove"])
    except StudyError as error:
        messages.error(request, str(error))
    return redirect(files)


@require_http_methods(["PUT"])
def add_file(request: HttpRequest, upload: UUID) -> JsonResponse:
    try:
        name, length = request.GET.get("name", ""), content_length(request.META)
        _upload(upload).receive(name, request, length)
    except StudyError as error:
        return JsonResponse({"problem": str(error)}, status=400)
    return JsonResponse({})


@require_safe
def example(request: HttpRequest) -> FileResponse:
    with scratch() as folder:
        return zip_download("made-up-example.zip", _example_files(folder))


def _example_files(folder: Path) -> list[Path]:
    # Imported here, so that a server loads numpy and Pillow only when they are needed.
    from labeling_study.made_up import write_inputs

    write_inputs("two-models", folder)
    shutil.copyfile(settings.EXAMPLES / "two-models.toml", folder / "study.toml")
    return sorted(folder.iterdir())


@require_safe
def report(request: HttpRequest, upload: UUID) -> FileResponse:
    return _upload(upload).build.serve_report()


@require_safe
@task_page(TASK)
def rebuilding(request: HttpRequest, study: Study) -> HttpResponse:
    """Show how far the stimuli that a draft's settings need have come."""
    if not (job := rebuild_job(study.token)).folder.exists():
        return redirect("settings", study.slug)
    context = {"study": study} | job.status(labels_of(study))._asdict()
    return render(request, "labeling/console/new_study/rebuilding.html", context)


def _step(request: HttpRequest, upload: Upload) -> HttpResponse:
    if study := upload.study:
        return redirect("study", study.slug)
    progress, notes, failure = upload.build.status(LABELS)
    if progress:
        return _render(request, upload, "building", progress=progress, notes=notes)
    if upload.own_bundle:
        bundle = Bundle(upload.own_bundle)
        return _draft(request, upload, bundle, upload.own_design, bundle.manifest.notes)
    if not upload.score_files:
        others = {k: names for k, names in unfinished_uploads().items() if k != upload.folder.name}
        return _render(request, upload, "begin", uploads=others)
    if upload.build.report.exists() and not failure and "change" not in request.GET:
        design = StudyFile.model_validate(upload.read("choices")["design"])
        return _draft(request, upload, Bundle(upload.build.folder / "bundle"), design, notes)
    return _choose(request, upload, failure)


def _choose(request: HttpRequest, upload: Upload, failure: str) -> HttpResponse:
    """Ask what the files hold, and for a design, and start the build."""
    earlier, files = upload.read("choices"), sorted(upload.contents) + upload.score_files
    initial = earlier["fields"] if earlier.get("files") == files else {}
    if not (form := ChoicesForm(upload, request.POST or None, initial)).is_valid():
        lines = [] if form.is_bound else failure.splitlines()
        # A folded group of fields opens if one of them is wrong, or is a failure's remedy.
        opened = [
            title
            for title, fields in form.parts.items()
            if any(field.errors or f"“{field.label}”" in failure for field in fields)
        ]
        return _render(request, upload, "choose", form=form, failure=lines, opened=opened)
    upload.build.delete()
    chosen = {"files": files, "fields": form.cleaned_data, "options": form.options}
    upload.write("choices", chosen | {"design": given_values(form.design)})
    (upload.files / "Classes").write_text(form.cleaned_data["classes"], "utf-8")
    upload.build.start(partial(build, upload, form.design))
    return redirect(upload)


def _draft(
    request: HttpRequest, upload: Upload, bundle: Bundle, design: StudyFile | None, notes: list[str]
) -> HttpResponse:
    """Show what a bundle holds, and make a draft from it."""
    form, (design, cuts) = NewStudyForm(request), cut_to_bundle(design or StudyFile(), bundle)
    del form.fields["config"]
    context: dict[str, Any] = {"form": form, "bundle": bundle, "notes": notes, "cuts": cuts}
    try:
        context["design"] = fit_to_bundle(design, bundle)
        if form.is_valid():
            slug = form.cleaned_data["slug"]
            study = load_study(bundle.folder, slug, design, token=upload.study_token)
            upload.build.delete()
            if not upload.own_bundle:
                upload.folder.rename(draft_folder(study.token))
            shutil.rmtree(upload.folder, ignore_errors=True)
            return redirect("study", study.slug)
    except StudyError as error:
        context["problem"] = error.message.on_page(LABELS)
    return _render(request, upload, "draft", **context)


def _upload(key: UUID) -> Upload:
    return Upload(settings.HOME / "uploads" / str(key))


def _state(upload: Upload) -> str:
    return fingerprint(upload.contents, upload.build.data_taken_at)


def _render(request: HttpRequest, upload: Upload, step: str, **context: Any) -> HttpResponse:
    context |= {
        "upload": upload,
        "state": _state(upload),
        "suffixes": ",".join(uploads.SUFFIXES),
        "wrong_kind": uploads.WRONG_KIND,
        "max_bytes": MAX_UPLOAD_BYTES,
    }
    return render(request, f"labeling/console/new_study/{step}.html", context)
