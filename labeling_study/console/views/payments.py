"""Confirm ids, make batches, and mark them as paid."""

from collections import defaultdict

from django.contrib import messages
from django.db.models import Count, Sum
from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.views.decorators.http import require_http_methods

from labeling_study.errors import StudyError
from labeling_study.studies.console_pages import chosen_cohort, study_page, whole_number
from labeling_study.studies.models import Batch, Cohort, Study
from labeling_study.studies.payments import ledger
from labeling_study.studies.payments.demographics import accept_ids, join_demographics

USUAL_STATUSES = ("", "AWAITING REVIEW", "APPROVED")


@require_http_methods(["GET", "POST"])
@study_page
def page(request: HttpRequest, study: Study) -> HttpResponse:
    cohort = chosen_cohort(request)
    if kind := request.POST.get("batch"):
        return redirect("batch", study.slug, ledger.make_batch(study, cohort, kind).number)
    if request.method == "POST":
        messages.success(request, _confirm(request, study, cohort))
        return redirect(request.get_full_path())
    debts = list(ledger.debts(study, cohort))
    ready = defaultdict(list)
    for debt in debts:
        if not debt.is_held:
            ready[Batch.Kind(debt.kind)].append(debt)
    batches = study.batches.filter(cohort=cohort).order_by("-number")
    context = {
        "study": study,
        "cohort": cohort,
        "cohorts": Cohort.values,
        "balance": ledger.balance(study, cohort),
        "held": list(dict.fromkeys(debt.participant for debt in debts if debt.is_held)),
        "ready": [
            (kind, len({debt.participant for debt in due}), sum(debt.amount for debt in due))
            for kind, due in ready.items()
        ],
        "batches": batches.annotate(
            people=Count("payments__participant", distinct=True),
            total=Sum("payments__amount", default=ledger.NOTHING),
        ),
    }
    return render(request, "console/payments.html", context)


def _confirm(request: HttpRequest, study: Study, cohort: str) -> str:
    if numbers := request.POST.get("accept", "").split():
        count = accept_ids(study, cohort, [whole_number(number) for number in numbers])
        return f"Accepted for payment: {count}."
    if not (file := request.FILES.get("demographics")):
        raise StudyError("Choose Prolific's demographic file first.")
    joined = join_demographics(study, str(file.name), file.read())
    return (
        f"Matched: {joined.matched}. In the study but not in the file: {joined.lacking}. "
        f"In the file but never started here, and not stored: {joined.strangers}."
    )


@require_http_methods(["GET", "POST"])
@study_page
def batch(request: HttpRequest, study: Study, number: int) -> HttpResponse:
    chosen = get_object_or_404(study.batches, number=number)
    if request.method == "POST":
        ledger.mark_paid(chosen)
        return redirect(request.path)
    amounts = ledger.amounts(chosen)
    context = {
        "study": study,
        "batch": chosen,
        "amounts": amounts,
        "total": sum(amounts.values(), ledger.NOTHING),
        "text": ledger.text_to_paste(chosen),
        "unusual": [person for person in amounts if person.recruiter_status not in USUAL_STATUSES],
    }
    return render(request, "console/batch.html", context)
