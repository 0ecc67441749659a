"""Serve what the bundle holds, under addresses that tell nothing about it."""

import json
from functools import cache

from django.http import Http404, HttpRequest, HttpResponse
from django.views.decorators.cache import cache_control, never_cache
from django.views.decorators.gzip import gzip_page
from django.views.decorators.http import require_safe

from labeling_study.labeling.trials import candidate_of, due_trial
from labeling_study.studies.sequence import find_participant
from stimuli_pipeline.bundle import Bundle

cached_for_a_day = cache_control(private=True, max_age=24 * 3600)


@never_cache
@require_safe
def picture(request: HttpRequest, slug: str, key: str, position: int) -> HttpResponse:
    participant = find_participant(slug, key)
    trial = due_trial(participant)
    if not (trial and trial.position == position and (candidate := candidate_of(trial))):
        raise Http404
    # Not a FileResponse, which would send the file's name, and that holds the stratum.
    png = (participant.study.materials.bundle.folder / candidate.picture).read_bytes()
    return HttpResponse(png, content_type="image/png")


@require_safe
@cached_for_a_day
def label_picture(request: HttpRequest, slug: str, key: str, label: int) -> HttpResponse:
    bundle = find_participant(slug, key).study.materials.bundle
    if label >= len(bundle.manifest.label_pictures):
        raise Http404
    jpeg = (bundle.folder / bundle.manifest.label_pictures[label][0]).read_bytes()
    return HttpResponse(jpeg, content_type="image/jpeg")


@require_safe
@cached_for_a_day
@gzip_page
def labels(request: HttpRequest, slug: str, key: str) -> HttpResponse:
    bundle = find_participant(slug, key).study.materials.bundle
    return HttpResponse(_index(bundle), content_type="application/json")


@cache
def _index(bundle: Bundle) -> str:
    index = bundle.tree.search_index() | {"pictures": bool(bundle.manifest.label_pictures)}
    return json.dumps(index, separators=(",", ":"))
