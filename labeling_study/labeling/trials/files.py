"""Serve what the bundle holds, under addresses that tell nothing about it."""

import gzip
import json
from functools import cache

from django.http import Http404, HttpRequest, HttpResponse
from django.views.decorators.cache import cache_control
from django.views.decorators.http import require_safe

from labeling_study.labeling.design.settings import TASK
from labeling_study.labeling.trials.screen import Screen
from labeling_study.labeling.trials.steps import TRIALS
from labeling_study.studies.locks import find_participant
from stimuli_pipeline.bundle import Bundle

cached_for_a_day = cache_control(private=True, max_age=24 * 3600)


@require_safe
def picture(request: HttpRequest, slug: str, key: str, position: int, place: int) -> HttpResponse:
    """Serve a picture that is on the participant's screen now."""
    trial = TRIALS.due(participant := find_participant(slug, key, TASK))
    files = Screen(trial).files if trial and trial.position == position else []
    if place >= len(files):
        raise Http404
    # Not a FileResponse, which would send the file's name, and that can hold the stratum.
    png = (participant.study.materials.bundle.folder / files[place]).read_bytes()
    return HttpResponse(png, "image/png", headers={"Cache-Control": "no-store"})


@require_safe
@cached_for_a_day
def label_picture(request: HttpRequest, slug: str, key: str, label: int) -> HttpResponse:
    materials = find_participant(slug, key, TASK).study.materials
    if (place := materials.place_of_picture(label)) is None:
        raise Http404
    file = materials.bundle.folder / materials.bundle.manifest.label_pictures[label][place]
    return HttpResponse(file.read_bytes(), "image/jpeg")


@require_safe
@cached_for_a_day
def labels(request: HttpRequest, slug: str, key: str) -> HttpResponse:
    """Serve the label tree with its search index, compressed as every browser can read it."""
    index = _index(find_participant(slug, key, TASK).study.materials.bundle)
    return HttpResponse(index, "application/json", headers={"Content-Encoding": "gzip"})


@cache
def _index(bundle: Bundle) -> bytes:
    index = bundle.tree.search_index() | {"pictures": bool(bundle.manifest.label_pictures)}
    return gzip.compress(json.dumps(index, separators=(",", ":")).encode())
