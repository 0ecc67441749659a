"""Go through each pool's candidates, with the true label shown and the predictions hidden."""

from collections import defaultdict
from typing import Any
from urllib.parse import urlencode

from django.http import Http404, HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.urls import reverse
from django.views.decorators.cache import cache_control
from django.views.decorators.http import require_http_methods, require_safe

from labeling_study.labeling.design.review import decide, in_use, rejected_items, reviewed
from labeling_study.labeling.design.settings import TASK
from labeling_study.labeling.models import Decision
from labeling_study.labeling.trials.dealing.shares import as_dealt
from labeling_study.studies.console_pages import task_page
from labeling_study.studies.models import Study
from stimuli_pipeline.bundle import Block, Candidate, table3

# How many of a pool's candidates are listed on each side of the one under review.
NEIGHBOURS = 50
REASONS_FOR_TEXTS = (Decision.Reason.WRONG_LABEL, Decision.Reason.TEXT)


@require_safe
@task_page(TASK)
def start(request: HttpRequest, study: Study) -> HttpResponse:
    return redirect(
        "review_candidate", study.slug, _next_to_review(study) or in_use(study.materials)[0]
    )


@require_http_methods(["GET", "POST"])
@task_page(TASK)
def page(request: HttpRequest, study: Study, name: str) -> HttpResponse:
    candidate = _candidate(study, name)
    if request.method == "POST":
        verdict, _, reason = request.POST.get("decision", "").partition(" ")
        subject = rejected_items(study).get(candidate.item_checksum)
        undone = subject.subject if subject and verdict == Decision.Verdict.UNDO else name
        decide(study, undone, verdict, reason, request.user.get_username())
        study = Study.objects.get(pk=study.pk)
        following = verdict != Decision.Verdict.UNDO and _next_to_review(study, candidate)
        query = {"rejected": name} if following and verdict == Decision.Verdict.REJECT else {}
        return redirect(reverse("review_candidate", args=[study, following or name], query=query))
    context = _context(study, candidate, request.GET.get("rejected", ""))
    return render(request, "labeling/console/review.html", context)


@require_safe
@cache_control(private=True, max_age=3600)
@task_page(TASK)
def picture(request: HttpRequest, study: Study, name: str) -> HttpResponse:
    """Serve the item's picture, or with `file` one of its explanations'."""
    candidate = _candidate(study, name)
    if (file := request.GET.get("file", candidate.picture)) not in candidate.files:
        raise Http404
    path = study.materials.bundle.folder / str(file)
    return HttpResponse(path.read_bytes(), content_type="image/png")


def _candidate(study: Study, name: str) -> Candidate:
    if name not in study.materials.bundle.candidates:
        raise Http404
    return study.materials.bundle.candidates[name]


def _next_to_review(study: Study, after: Candidate | None = None) -> str | None:
    """Return the next stimulus to review: in the same pool, or else in a later one."""
    bundle, done = study.materials.bundle, reviewed(study)
    places = {pool.name: place for place, pool in enumerate(bundle.manifest.pools)}
    first = places[after.pool] if after else 0
    return min(
        (name for name in in_use(study.materials) if name not in done),
        key=lambda name: (places[bundle.candidates[name].pool] - first) % len(places),
        default=None,
    )


def _progress(study: Study, done: set[str]) -> list[dict[str, object]]:
    """Return each pool's count of kept stimuli, with the one to go to."""
    bundle, by_pool = study.materials.bundle, defaultdict(list)
    for name in in_use(study.materials):
        by_pool[bundle.candidates[name].pool].append(name)
    return [
        {
            "pool": pool.name,
            "first": next((name for name in used if name not in done), used[0]),
            "kept": len(done.intersection(used)),
            "of": len(used),
        }
        for pool in bundle.manifest.pools
        if (used := by_pool[pool.name])
    ]


def _explanations(study: Study, candidate: Candidate) -> dict[str, Any]:
    """Return each explanation that a condition shows, as its module in the page takes it."""
    address = reverse("candidate_picture", args=[study.slug, candidate.id])

    def told(block: Block) -> dict[str, Any]:
        return block.for_page([f"{address}?{urlencode({'file': file})}" for file in block.files])

    return {
        f"{name} ({condition.adviser or next(iter(candidate.advice))})": told(block)
        for condition in study.materials.design.conditions
        for name, block in condition.explained_by(candidate).items()
    }


def _context(study: Study, candidate: Candidate, just_rejected: str) -> dict[str, Any]:
    materials, bundle = study.materials, study.materials.bundle
    used, done, rejected = set(in_use(materials)), reviewed(study), rejected_items(study)

    def status(other: Candidate) -> str:
        if other.item_checksum in rejected:
            return "rejected"
        return "spare" if other.id not in used else "kept" if other.id in done else "to review"

    pool = [other for other in bundle.manifest.candidates if other.pool == candidate.pool]
    place = [other.id for other in pool].index(candidate.id)
    near = list(enumerate(pool, start=1))[max(0, place - NEIGHBOURS) :][: 2 * NEIGHBOURS]
    ks = sorted({1, *(dict(c).get("k", 1) for c in materials.design.conditions)})
    reasons = Decision.Reason if candidate.picture else REASONS_FOR_TEXTS
    last = bundle.candidates.get(just_rejected)
    return {
        "study": study,
        "last": last,
        "last_rejection": last and rejected.get(last.item_checksum),
        "last_leaf": last and bundle.tree.leaf(last.true_label),
        "candidate": candidate,
        "explanations": _explanations(study, candidate),
        "options": [bundle.tree.leaf(label).name for label in candidate.options],
        "leaf": bundle.tree.leaf(candidate.true_label),
        "example": materials.place_of_picture(candidate.true_label),
        "status": status(candidate),
        "rejection": rejected.get(candidate.item_checksum),
        "is_practice": candidate.id in materials.practice_ids,
        "previous": pool[place - 1].id if place else None,
        "following": pool[place + 1].id if place + 1 < len(pool) else None,
        "near": [(number, other.id, status(other)) for number, other in near],
        "pools": _progress(study, done),
        "kept": len(used & done),
        "in_use": len(used),
        "reasons": [(reason.value, reason.label) for reason in reasons],
        "summary": table3.summary(bundle.manifest, materials.stimuli_in_use, ks),
        "as_dealt": as_dealt(materials).manifest.advisers,
    }
