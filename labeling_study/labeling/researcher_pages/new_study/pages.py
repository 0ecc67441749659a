"""The page of a new study: upload files, say what they hold, build, and make a draft."""

import json
from io import BytesIO
from typing import Any
from uuid import UUID, uuid4
from zipfile import ZipFile

from django import forms
from django.conf import settings
from django.contrib import messages
from django.http import FileResponse, HttpRequest, HttpResponse, JsonResponse
from django.shortcuts import redirect, render
from django.views.decorators.http import require_http_methods, require_safe

from labeling_study.errors import StudyError
from labeling_study.hosting.data_folder import require_room, sweep_uploads
from labeling_study.hosting.limits import MAX_UPLOAD_BYTES, content_length
from labeling_study.labeling.design.fitting import fit_to_bundle
from labeling_study.labeling.design.loading import load_study, make_study, stored_bundles
from labeling_study.labeling.design.settings import StudyFile
from labeling_study.labeling.models import Materials
from labeling_study.labeling.researcher_pages.new_study import reading
from labeling_study.labeling.researcher_pages.new_study.building import progress, start_build
from labeling_study.labeling.researcher_pages.new_study.choices import (
    LABELS,
    ROLES,
    SETTINGS,
    ChoicesForm,
    in_page_words,
)
from labeling_study.labeling.researcher_pages.new_study.designs import cut_to_bundle
from labeling_study.labeling.researcher_pages.new_study.uploads import Upload
from labeling_study.studies.console_pages import NewStudyForm, fingerprint
from labeling_study.studies.models import Study
from stimuli_pipeline.bundle import Bundle


@require_safe
def start(request: HttpRequest) -> HttpResponse:
    sweep_uploads()
    return redirect(Upload(uuid4()))


@require_http_methods(["GET", "POST"])
def page(request: HttpRequest, upload: UUID) -> HttpResponse:
    """Show the step that an upload has reached, or take that step."""
    files = Upload(upload)
    if request.method == "GET":
        return _step(request, files)
    try:
        if "example" in request.POST:
            for name, content in _example_files().items():
                files.receive(name, BytesIO(content), len(content))
            return redirect(files)
        with files.changing():
            if request.POST.get("state") != _state(files):
                raise StudyError("Nothing was done, as that page was out of date. Look again.")
            if "discard" in request.POST:
                files.delete()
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
        Upload(upload).receive(request.GET.get("name", ""), request, content_length(request.META))
    except StudyError as error:
        return JsonResponse({"problem": str(error)}, status=400)
    return JsonResponse({})


@require_safe
def example(request: HttpRequest) -> FileResponse:
    with ZipFile(archive := BytesIO(), "w") as zipped:
        for name, content in _example_files().items():
            zipped.writestr(name, content)
    archive.seek(0)
    return FileResponse(archive, as_attachment=True, filename="made-up-example.zip")


def _example_files() -> dict[str, bytes]:
    from labeling_study.made_up import inputs_for

    design = (settings.EXAMPLES / "two-models.toml").read_bytes()
    return inputs_for("two-models") | {"study.toml": design}


@require_safe
def report(request: HttpRequest, upload: UUID) -> FileResponse:
    return Upload(upload).build.serve_report()


def _step(request: HttpRequest, upload: Upload) -> HttpResponse:
    if study := upload.study:
        return redirect("study", study.slug)
    if upload.is_building:
        return _render(request, upload, "building", progress(upload))
    if upload.own_bundle:
        return _draft(request, upload, Bundle(upload.own_bundle), upload.own_design)
    if not upload.score_files:
        return _begin(request, upload)
    earlier = ChoicesForm(upload, upload.read("choices"))
    if earlier.is_valid() and upload.build.data_taken_at and "change" not in request.GET:
        return _draft(request, upload, Bundle(upload.build.folder / "bundle"), earlier.design)
    return _choose(request, upload, earlier.data if earlier.is_valid() else {})


def _begin(request: HttpRequest, upload: Upload) -> HttpResponse:
    """Ask for files, and offer the bundles that this server has already."""
    bundles, form = {bundle.checksum: bundle for bundle in stored_bundles()}, NewStudyForm(request)
    users = dict(Materials.objects.order_by("-pk").values_list("bundle_checksum", "study__slug"))
    form.fields["bundle"] = forms.ChoiceField(
        label="Stimuli",
        choices=[
            (checksum, f"{users.get(checksum, checksum[:8])}: {len(bundle.stimuli):,} stimuli")
            for checksum, bundle in bundles.items()
        ],
    )
    form.order_fields(["bundle"])
    if form.is_valid():
        bundle, slug = bundles[form.cleaned_data["bundle"]], form.cleaned_data["slug"]
        try:
            design = form.design(StudyFile) or upload.own_design
            return _made(upload, make_study(bundle, slug, design, token=upload.study_token))
        except StudyError as error:
            form.add_error(None, str(error))
    others = [other for other in Upload.unfinished() if other != upload]
    return _render(request, upload, "begin", {"form": form, "bundles": bundles, "others": others})


def _choose(request: HttpRequest, upload: Upload, earlier: Any) -> HttpResponse:
    """Ask which column is which, and for a design, and start the build."""
    form = ChoicesForm(upload, request.POST or None, earlier)
    if form.is_valid():
        start_build(upload, form)
        return redirect(upload)
    context = {
        "form": form,
        "columns": [form[name] for name in (*ROLES, "scores", "kind") if name in form.fields],
        "extras": [form[name] for name in form.extras],
        "designs": [(n, p, json.dumps(form.settings_of(n))) for n, p in form.points.items()],
        "settings": [form[name] for name in SETTINGS],
        "failure": [] if form.is_bound else upload.build.failure(LABELS).splitlines(),
    }
    return _render(request, upload, "choose", context)


def _draft(
    request: HttpRequest, upload: Upload, bundle: Bundle, design: StudyFile | None
) -> HttpResponse:
    """Show what a bundle holds, and make a draft from it."""
    form, (design, cuts) = NewStudyForm(request), cut_to_bundle(design or StudyFile(), bundle)
    if not upload.own_bundle:
        del form.fields["config"]
    if form.is_valid():
        try:
            design = (upload.own_bundle and form.design(StudyFile)) or design
            slug = form.cleaned_data["slug"]
            require_room(sum(file.stat().st_size for file in bundle.folder.rglob("*")))
            return _made(upload, load_study(bundle.folder, slug, design, token=upload.study_token))
        except StudyError as error:
            form.add_error(None, str(error))
    notes = (
        bundle.manifest.notes if upload.own_bundle else map(in_page_words, upload.build.messages)
    )
    context = {"form": form, "bundle": bundle, "notes": list(notes), "cuts": cuts}
    try:
        context["design"] = fit_to_bundle(design, bundle)
    except StudyError as error:
        context["misfit"] = str(error) if upload.own_bundle else in_page_words(error.message)
    return _render(request, upload, "draft", context)


def _made(upload: Upload, study: Study) -> HttpResponse:
    upload.delete()
    return redirect("study", study.slug)


def _state(upload: Upload) -> str:
    return fingerprint(upload.contents, upload.build.data_taken_at)


def _render(
    request: HttpRequest, upload: Upload, step: str, context: dict[str, Any]
) -> HttpResponse:
    shared = {
        "upload": upload,
        "state": _state(upload),
        "suffixes": ",".join(reading.SUFFIXES),
        "wrong_kind": reading.WRONG_KIND,
        "max_bytes": MAX_UPLOAD_BYTES,
    }
    return render(request, f"labeling/console/new_study/{step}.html", shared | context)
