"""Upload a bundle, and make a study from it."""

import shutil
from typing import Any

from django import forms
from django.http import HttpRequest, HttpResponse, JsonResponse
from django.shortcuts import redirect, render
from django.views.decorators.http import require_http_methods

from labeling_study.errors import StudyError
from labeling_study.hosting.limits import MAX_UPLOAD_BYTES
from labeling_study.hosting.scratch import scratch
from labeling_study.labeling.design.loading import (
    make_study,
    store_bundle,
    stored_bundles,
)
from labeling_study.labeling.design.settings import StudyFile
from labeling_study.studies.console_pages import NewStudyForm
from stimuli_pipeline.bundle import Bundle, BundleError


class BundleForm(NewStudyForm):
    bundle = forms.ChoiceField(
        widget=forms.RadioSelect, error_messages={"required": "Upload a bundle, and choose it."}
    )
    field_order = ["bundle"]

    def __init__(self, bundles: list[Bundle], request: HttpRequest, **options: Any) -> None:
        super().__init__(request, **options)
        self.fields["bundle"].choices = [  # type: ignore[attr-defined]
            (
                b.checksum,
                f"{len(b.stimuli)} stimuli from {b.manifest.identity.model} ({b.checksum[:8]})",
            )
            for b in bundles
        ]


@require_http_methods(["GET", "POST"])
def page(request: HttpRequest) -> HttpResponse:
    bundles = {bundle.checksum: bundle for bundle in stored_bundles()}
    chosen = request.GET.get("bundle") or next(iter(bundles), None)
    form = BundleForm(list(bundles.values()), request, initial={"bundle": chosen})
    if form.is_valid():
        bundle = bundles[form.cleaned_data["bundle"]]
        try:
            design = form.design(StudyFile)
            study = make_study(bundle, form.cleaned_data["slug"], design)
        except StudyError as error:
            form.add_error(None, str(error))
        else:
            return redirect("study", study.slug)
    context = {"form": form, "has_bundles": bool(bundles), "most_bytes": MAX_UPLOAD_BYTES}
    return render(request, "labeling/console/new_study.html", context)


@require_http_methods(["PUT"])
def upload(request: HttpRequest) -> HttpResponse:
    """Store the bundle whose zip is the request's body, streaming it to disk."""
    with scratch() as folder:
        path = folder / "upload.zip"
        try:
            with path.open("wb") as file:
                shutil.copyfileobj(request, file, 2**20)
            return JsonResponse({"bundle": store_bundle(path).checksum})
        except BundleError as error:
            problem = (
                str(error).replace(f"The bundle {path}", "The bundle").replace(str(path), "This")
            )
        except OSError as error:
            problem = f"The bundle could not be stored: {error.strerror or error}."
    return JsonResponse({"problem": problem}, status=400)
