"""A grid of the stimuli to review, with their true labels shown and the predictions hidden."""

from typing import Any

from django.core.paginator import Paginator
from django.http import Http404, HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.urls import reverse
from django.views.decorators.http import require_http_methods, require_safe

from labeling_study.errors import StudyError
from labeling_study.labeling.design.review import decide, in_use, rejected_items, reviewed
from labeling_study.labeling.design.settings import TASK
from labeling_study.labeling.models import Decision
from labeling_study.labeling.trials.dealing.shares import as_dealt
from labeling_study.studies.console_pages import task_page
from labeling_study.studies.design.lifecycle import redesigning
from labeling_study.studies.models import Study
from stimuli_pipeline.bundle import Candidate, table3

PER_PAGE = 100
REASONS_FOR_TEXTS = (Decision.Reason.WRONG_LABEL, Decision.Reason.TEXT)


@require_http_methods(["GET", "POST"])
@task_page(TASK)
def page(request: HttpRequest, study: Study) -> HttpResponse:
    if request.method == "POST":
        _save(request, study)
        return redirect(request.get_full_path())
    materials, bundle = study.materials, study.materials.bundle
    used, done, rejected = in_use(materials), reviewed(study), rejected_items(study)
    lists = {
        "to review": [name for name in used if name not in done],
        "kept": [name for name in used if name in done],
        "rejected": [decision.subject for decision in rejected.values()],
    }
    chosen = next((name for name in lists if name == request.GET.get("show")), "to review")
    shown = Paginator(lists[chosen], PER_PAGE).get_page(request.GET.get("page"))
    candidates = [bundle.candidates[name] for name in shown]
    ks = sorted({1, *(dict(c).get("k", 1) for c in materials.design.conditions)})
    context = {
        "study": study,
        "lists": lists,
        "chosen": chosen,
        "shown": shown,
        "cards": [
            _card(study, c) | {"rejection": rejected.get(c.item_checksum)} for c in candidates
        ],
        "reasons": [*Decision.Reason] if bundle.stimuli[0].picture else REASONS_FOR_TEXTS,
        "summary": table3.summary(bundle.manifest, materials.stimuli_in_use, ks),
        "as_dealt": as_dealt(materials).manifest.advisers,
    }
    return render(request, "labeling/console/review.html", context)


def _save(request: HttpRequest, study: Study) -> None:
    """Undo a rejection, or else reject the marked candidates and keep the rest."""
    sent, reviewer = request.POST, request.user.get_username()
    if sent.get("bundle") != study.materials.bundle_checksum:
        raise StudyError(
            "Nothing was saved, as the stimuli were built again. Look at the new ones."
        )
    if "undo" in sent:
        decide(study, sent["undo"], Decision.Verdict.UNDO, "", reviewer)
        return
    with redesigning(study) as study:
        used, done = in_use(study.materials), reviewed(study)
        # Each card sends its candidate's id, with a reason if it is to be rejected.
        reasons = {name: sent.get(name) for name in used if name in sent or "all" in sent}
        study.decisions.bulk_create(
            Decision(study=study, subject=name, verdict=Decision.Verdict.KEEP, reviewer=reviewer)
            for name, reason in reasons.items()
            if not reason and name not in done
        )
    for name, reason in reasons.items():
        if reason:
            decide(study, name, Decision.Verdict.REJECT, reason, reviewer)


def _card(study: Study, candidate: Candidate) -> dict[str, Any]:
    materials, tree = study.materials, study.materials.bundle.tree

    def link(file: str) -> str:
        return reverse("candidate_picture", args=[study.slug, candidate.id], query={"file": file})

    return {
        "candidate": candidate,
        "picture": candidate.picture and link(candidate.picture),
        "leaf": tree.leaf(candidate.true_label),
        "example": materials.place_of_picture(candidate.true_label),
        "options": [tree.leaf(label).name for label in candidate.options],
        "explanations": {
            f"{name} ({condition.adviser or next(iter(candidate.advice))})": block.for_page(
                [*map(link, block.files)]
            )
            for condition in materials.design.conditions
            for name, block in condition.explained_by(candidate).items()
        },
    }


@require_safe
@task_page(TASK)
def picture(request: HttpRequest, study: Study, name: str) -> HttpResponse:
    """Serve the item's picture, or with `file` one of its explanations'."""
    bundle = study.materials.bundle
    candidate = bundle.candidates.get(name)
    if not candidate or (file := request.GET.get("file", candidate.picture)) not in candidate.files:
        raise Http404
    return HttpResponse((bundle.folder / str(file)).read_bytes(), content_type="image/png")
