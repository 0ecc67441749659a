"""Confirm ids, make batches, and mark them as paid."""

from collections import defaultdict

from django.contrib import messages
from django.db.models import Count, Sum
from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.views.decorators.http import require_http_methods

from labeling_study.errors import StudyError
from labeling_study.studies.console_pages import chosen_cohort, study_page, whole_number
from labeling_study.studies.models import Batch, Cohort, Payment, Study
from labeling_study.studies.payments import batches, ledger
from labeling_study.studies.payments.demographics import accept_ids, join_demographics

ACTIONS = {"paid": batches.mark_paid, "unpaid": batches.mark_unpaid, "cancel": batches.cancel_batch}


@require_http_methods(["GET", "POST"])
@study_page
def page(request: HttpRequest, study: Study) -> HttpResponse:
    cohort = chosen_cohort(request)
    if kind := request.POST.get("batch"):
        made = batches.make_batch(study, cohort, kind, request.user.get_username())
        return redirect("batch", study.slug, made.number)
    if number := request.POST.get("owe_again"):
        batches.owe_again(study, whole_number(number), request.user.get_username())
        return redirect(request.get_full_path())
    if request.method == "POST":
        messages.success(request, _confirm_ids(request, study, cohort))
        return redirect(request.get_full_path())
    debts = list(ledger.debts(study, cohort))
    ready = defaultdict(list)
    for debt in debts:
        if not debt.is_held:
            ready[debt.kind].append(debt)
    made_so_far = study.batches.filter(cohort=cohort).order_by("-number")
    context = {
        "study": study,
        "cohort": cohort,
        "cohorts": Cohort.values,
        "balance": ledger.balance(study, cohort),
        "held": list(dict.fromkeys(debt.participant for debt in debts if debt.is_held)),
        "failed": batches.failed_approvals(study) if cohort == Cohort.REAL else [],
        "ready": [
            (kind, len({debt.participant for debt in due}), sum(debt.amount for debt in due))
            for kind, due in ready.items()
        ],
        "base_as_bonus": [
            d for d in ready.get(Batch.Kind.BONUS, []) if d.part == Payment.Part.BASE
        ],
        "batches": made_so_far.annotate(
            people=Count("payments__participant", distinct=True),
            total=Sum("payments__amount", default=ledger.NOTHING),
        ),
    }
    return render(request, "console/payments.html", context)


def _confirm_ids(request: HttpRequest, study: Study, cohort: str) -> str:
    if numbers := request.POST.get("accept", "").split():
        count = accept_ids(study, cohort, [whole_number(number) for number in numbers])
        return f"Accepted for payment: {count}."
    if not (file := request.FILES.get("demographics")):
        raise StudyError("Choose Prolific's demographic file first.")
    by, is_right_file = request.user.get_username(), "is_right_file" in request.POST
    joined = join_demographics(study, str(file.name), file.read(), by, is_right_file)
    return (
        f"Matched: {joined.matched}. In the study but not in the file: {joined.only_in_study}. "
        f"In the file but never started here, and not stored: {joined.only_in_file}."
    )


@require_http_methods(["GET", "POST"])
@study_page
def batch(request: HttpRequest, study: Study, number: int) -> HttpResponse:
    chosen = get_object_or_404(study.batches, number=number)
    if request.method == "POST":
        if not (
            (action := ACTIONS.get(request.POST.get("action", ""))) and "confirm" in request.POST
        ):
            raise StudyError("Nothing was changed. Tick the box beside the button to confirm.")
        action(chosen, request.user.get_username())
        return redirect(request.path)
    amounts = batches.amounts(chosen)
    base = chosen.payments.filter(part=Payment.Part.BASE).select_related("participant")
    as_planned = (chosen.kind, Batch.Kind.APPROVED) if chosen.kind == "approval" else (chosen.kind,)
    context = {
        "study": study,
        "batch": chosen,
        "amounts": amounts,
        "total": sum(amounts.values(), ledger.NOTHING),
        "text": batches.text_to_paste(chosen),
        "changed": [
            payment.participant
            for payment in base
            if payment.participant.recruiter_id
            and ledger.route_of(payment.participant, payment.part) not in as_planned
        ],
        "without_id": [p for p in amounts if p.missing_id_digest and not p.recruiter_id],
    }
    return render(request, "console/batch.html", context)
