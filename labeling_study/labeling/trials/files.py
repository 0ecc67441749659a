"""Serve what the bundle holds, under addresses that tell nothing about it."""

import gzip
import json
from functools import cache

from django.http import Http404, HttpRequest, HttpResponse
from django.views.decorators.cache import cache_control
from django.views.decorators.http import require_safe

from labeling_study.labeling.design.settings import TASK
from labeling_study.labeling.models import Trial
from labeling_study.labeling.trials.answers import candidate_of, due_trial
from labeling_study.labeling.trials.timing import look_ms, mark_served
from labeling_study.studies.locks import find_participant
from stimuli_pipeline.bundle import Bundle

cached_for_a_day = cache_control(private=True, max_age=24 * 3600)


@require_safe
def item(request: HttpRequest, slug: str, key: str, position: int) -> HttpResponse:
    """Serve the item that is due, unless it is only for a timed look."""
    trial = due_trial(find_participant(slug, key, TASK))
    if not trial or trial.position != position or look_ms(trial):
        raise Http404
    return serve_item(trial)


def serve_item(trial: Trial) -> HttpResponse:
    if not (candidate := candidate_of(trial)):
        raise Http404
    if candidate.picture:
        # Not a FileResponse, which would send the file's name, and that can hold the stratum.
        png = (trial.participant.study.materials.bundle.folder / candidate.picture).read_bytes()
        response = HttpResponse(png, "image/png")
    else:
        response = HttpResponse(candidate.text, "text/plain; charset=utf-8")
    response["Cache-Control"] = "no-store"
    mark_served(trial)
    return response


@require_safe
@cached_for_a_day
def label_picture(request: HttpRequest, slug: str, key: str, label: int) -> HttpResponse:
    materials = find_participant(slug, key, TASK).study.materials
    if (place := materials.place_of_picture(label)) is None:
        raise Http404
    bundle = materials.bundle
    jpeg = (bundle.folder / bundle.manifest.label_pictures[label][place]).read_bytes()
    return HttpResponse(jpeg, content_type="image/jpeg")


@require_safe
@cached_for_a_day
def labels(request: HttpRequest, slug: str, key: str) -> HttpResponse:
    bundle = find_participant(slug, key, TASK).study.materials.bundle
    zipped = "gzip" in request.headers.get("Accept-Encoding", "")
    headers = {"Vary": "Accept-Encoding"} | ({"Content-Encoding": "gzip"} if zipped else {})
    return HttpResponse(_index(bundle, zipped), "application/json", headers=headers)


@cache
def _index(bundle: Bundle, zipped: bool) -> bytes:
    index = bundle.tree.search_index() | {"pictures": bool(bundle.manifest.label_pictures)}
    text = json.dumps(index, separators=(",", ":")).encode()
    return gzip.compress(text) if zipped else text
