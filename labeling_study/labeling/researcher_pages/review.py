"""Go through each stratum's candidates, with the true label shown and the predictions hidden."""

from collections.abc import Iterator
from typing import Any

from django.http import Http404, HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.views.decorators.cache import cache_control
from django.views.decorators.http import require_http_methods, require_safe

from labeling_study.labeling.design.review import decide, rejected_items, reviewed
from labeling_study.labeling.design.settings import TASK
from labeling_study.labeling.models import Decision
from labeling_study.studies.console_pages import task_page
from labeling_study.studies.models import Study
from stimuli_pipeline.bundle import Candidate, table3


@require_safe
@task_page(TASK)
def start(request: HttpRequest, study: Study) -> HttpResponse:
    return redirect("review_candidate", study.slug, _next_to_review(study) or _in_use(study)[0])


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
        return redirect("review_candidate", study.slug, following or name)
    return render(request, "labeling/console/review.html", _context(study, candidate))


@require_safe
@cache_control(private=True, max_age=3600)
@task_page(TASK)
def picture(request: HttpRequest, study: Study, name: str) -> HttpResponse:
    if not (file := _candidate(study, name).picture):
        raise Http404
    path = study.materials.bundle.folder / file
    return HttpResponse(path.read_bytes(), content_type="image/png")


def _candidate(study: Study, name: str) -> Candidate:
    if name not in study.materials.bundle.candidates:
        raise Http404
    return study.materials.bundle.candidates[name]


def _in_use(study: Study) -> list[str]:
    return [*study.materials.stimuli, *study.materials.practice_ids]


def _next_to_review(study: Study, after: Candidate | None = None) -> str | None:
    """Return the next stimulus to review: in the same stratum, or else in a later one."""
    bundle, done = study.materials.bundle, reviewed(study)
    strata = [pool.name for pool in bundle.manifest.pools]
    first = strata.index(after.pool) if after else 0
    return min(
        (name for name in _in_use(study) if name not in done),
        key=lambda name: (strata.index(bundle.candidates[name].pool) - first) % len(strata),
        default=None,
    )


def _context(study: Study, candidate: Candidate) -> dict[str, Any]:
    materials, bundle = study.materials, study.materials.bundle
    in_use, done, rejected = _in_use(study), reviewed(study), rejected_items(study)

    def status(other: Candidate) -> str:
        if other.item_checksum in rejected:
            return "rejected"
        return "spare" if other.id not in in_use else "kept" if other.id in done else "to review"

    def strata() -> Iterator[dict[str, object]]:
        for stratum in (pool.name for pool in bundle.manifest.pools):
            if used := [name for name in in_use if bundle.candidates[name].pool == stratum]:
                waiting = [name for name in used if name not in done]
                counts = {"kept": len(used) - len(waiting), "of": len(used)}
                yield {"stratum": stratum, "first": (waiting or used)[0], **counts}

    same_stratum = [other for other in bundle.manifest.candidates if other.pool == candidate.pool]
    place = same_stratum.index(candidate)
    return {
        "study": study,
        "candidate": candidate,
        "leaf": bundle.tree.leaf(candidate.true_label),
        "example": materials.place_of_picture(candidate.true_label),
        "status": status(candidate),
        "rejection": rejected.get(candidate.item_checksum),
        "is_practice": candidate.id in materials.practice_ids,
        "previous": same_stratum[place - 1].id if place else None,
        "following": same_stratum[place + 1].id if place + 1 < len(same_stratum) else None,
        "same_stratum": [(other.id, status(other)) for other in same_stratum],
        "strata": list(strata()),
        "kept": sum(name in done for name in in_use),
        "in_use": len(in_use),
        "reasons": Decision.Reason.choices,
        "headings": table3.HEADINGS,
        "table3": list(table3.rows(bundle.manifest, materials.stimuli_in_use)),
    }
