"""Confirm ids, make batches, and pay them through Prolific's API or by pasting."""

from typing import Any

from django.conf import settings
from django.contrib import messages
from django.core.paginator import Paginator
from django.db.models import Count, Sum
from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.views.decorators.http import require_http_methods

from labeling_study.errors import StudyError
from labeling_study.studies.console_pages import chosen_cohort, study_page, whole_number
from labeling_study.studies.enrolment.prolific_api import is_connected
from labeling_study.studies.models import Batch, Cohort, Payment, Study
from labeling_study.studies.payments import batches, ledger, through_api
from labeling_study.studies.payments.demographics import Joined, accept_ids, join_demographics

PER_PAGE, MAX_LISTED = 50, 20
ACTIONS = {
    "paid": batches.mark_paid,
    "unpaid": batches.mark_unpaid,
    "cancel": batches.cancel_batch,
    "paste": batches.paste_instead,
}
TOTALS: dict[str, Any] = {
    "people": Count("payments__participant", distinct=True),
    "total": Sum("payments__amount", default=ledger.NOTHING),
}


@require_http_methods(["GET", "POST"])
@study_page
def page(request: HttpRequest, study: Study) -> HttpResponse:
    cohort, by = chosen_cohort(request), request.user.get_username()
    if kind := request.POST.get("batch"):
        return redirect("batch", study.slug, batches.make_batch(study, cohort, kind, by).number)
    if number := request.POST.get("owe_again"):
        batches.owe_again(study, whole_number(number), by)
        return redirect(request.get_full_path())
    if request.method == "POST":
        messages.success(request, _confirm_ids(request, study, cohort))
        return redirect(request.get_full_path())
    creditors, waiting = ledger.creditors(study, cohort), ledger.waiting(study, cohort)
    held = creditors.filter(is_confirmed=False)
    base_as_bonus = creditors.filter(is_confirmed=True, base_by=Batch.Kind.BONUS)
    made = list(study.batches.filter(cohort=cohort).annotate(**TOTALS).order_by("-number"))
    context = {
        "study": study,
        "cohort": cohort,
        "cohorts": Cohort.values,
        "balance": ledger.balance(study, cohort),
        "is_connected": cohort == Cohort.REAL and is_connected(study),
        "has_token": bool(settings.PROLIFIC_TOKEN),
        "shown": Paginator(held.order_by("-recruiter_status", "number"), MAX_LISTED).get_page(
            request.GET.get("page")
        ),
        "unlisted": " ".join(
            map(str, held.filter(recruiter_status="").values_list("number", flat=True))
        ),
        "failed": batches.failed_approvals(study)[:MAX_LISTED] if cohort == Cohort.REAL else [],
        "ready": {kind: waiting[kind] for kind in Batch.Kind if kind in waiting},
        "base_as_bonus": Paginator(base_as_bonus, MAX_LISTED).page(1),
        "doubtful": through_api.doubtful(study).filter(cohort=cohort),
        # Those that still need the researcher come first.
        "batches": sorted(made, key=lambda batch: bool(batch.paid_at or batch.cancelled_at)),
    }
    return render(request, "console/payments.html", context)


def _confirm_ids(request: HttpRequest, study: Study, cohort: str) -> str:
    by = request.user.get_username()
    if numbers := request.POST.get("accept", "").split():
        count = accept_ids(study, cohort, [whole_number(number) for number in numbers])
        return f"Accepted for payment: {count}."
    if "fetch" in request.POST:
        joined, notes = through_api.fetch(study, by)
        return "\n".join([_describe(joined, "on Prolific"), *notes])
    if not (file := request.FILES.get("demographics")):
        raise StudyError(f"Choose the file from {study.recruiting.recruiter} first.")
    is_right_file = "is_right_file" in request.POST
    joined = join_demographics(study, str(file.name), file.read(), by, is_right_file)
    return _describe(joined, "in the file")


def _describe(joined: Joined, where: str) -> str:
    return (
        f"Matched: {joined.matched}. In the study but not {where}: {joined.only_in_study}. "
        f"Only {where}, and not stored: {joined.only_in_file}."
    )


@require_http_methods(["GET", "POST"])
@study_page
def batch(request: HttpRequest, study: Study, number: int) -> HttpResponse:
    batch_with_totals = study.batches.annotate(**TOTALS).filter(number=number)
    chosen, quote = get_object_or_404(batch_with_totals), None
    if request.method == "POST":
        if not (quote := _act(request, chosen)):
            return redirect(request.path)
        chosen = batch_with_totals.get()
    people = batches.payees(chosen)
    as_planned = (chosen.kind, Batch.Kind.APPROVED) if chosen.kind == "approval" else (chosen.kind,)
    changed = study.participants.filter(payments__batch=chosen, payments__part=Payment.Part.BASE)
    is_pasted = not (chosen.paid_at or chosen.prolific_study)
    context = {
        "study": study,
        "batch": chosen,
        "quote": quote,
        "shown": Paginator(people, PER_PAGE).get_page(request.GET.get("page")),
        "text": batches.text_to_paste(chosen) if is_pasted else "",
        "is_left_to_you": any(entry["act"] == batches.LEFT_TO_YOU for entry in chosen.history),
        "changed": changed.exclude(recruiter_id="").exclude(
            pk__in=ledger.paid_by_route(study, *as_planned)
        ),
        "without_id": people.filter(recruiter_id="").exclude(missing_id_digest=""),
    }
    return render(request, "console/batch.html", context)


def _act(request: HttpRequest, batch: Batch) -> through_api.Quote | None:
    """Do what a button of the batch's page asks for. Return the quote, if that is to be shown."""
    action, by = request.POST.get("action", ""), request.user.get_username()
    if action == "quote":
        return through_api.quote(batch, by)
    if action == "settle":
        messages.info(request, through_api.settle(batch, by))
    elif action == "send" and "confirm" in request.POST:
        through_api.send(batch, request.POST.get("ticket", ""), by)
    elif action in ACTIONS and "confirm" in request.POST:
        ACTIONS[action](batch, by)
    else:
        raise StudyError("Nothing was changed. Tick the box beside the button to confirm.")
    return None
