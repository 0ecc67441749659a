"""Everyone's account, and the batches that are paid through Prolific's API or by pasting."""

from collections import Counter, defaultdict
from contextlib import suppress
from decimal import Decimal
from typing import Any

from django.conf import settings
from django.contrib import messages
from django.core.paginator import Paginator
from django.db.models import Count, Prefetch, Q, Sum
from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.views.decorators.http import require_http_methods

from labeling_study.console.settings_form.controls import parse_amount
from labeling_study.errors import StudyError
from labeling_study.studies.console_pages import chosen_cohort, study_page, whole_number
from labeling_study.studies.enrolment.prolific_api import is_connected
from labeling_study.studies.models import Batch, Cohort, Decision, Payment, Study
from labeling_study.studies.payments import batches, decisions, ledger, through_api
from labeling_study.studies.payments.demographics import Joined, join_demographics
from labeling_study.studies.payments.ledger import State, Step
from labeling_study.studies.payments.receipts import Report

PER_PAGE, MAX_REWARD = 50, 1000
ACTIONS = {
    "reopen": batches.reopen,
    "cancel": batches.cancel_batch,
    "paste": through_api.paste_instead,
}
_IN_BATCH = ~Q(payments__state=State.STRUCK)
TOTALS: dict[str, Any] = {
    "people": Count("payments__participant", distinct=True, filter=_IN_BATCH),
    "total": Sum("payments__amount", filter=_IN_BATCH, default=ledger.NOTHING),
}


@require_http_methods(["GET", "POST"])
@study_page
def page(request: HttpRequest, study: Study) -> HttpResponse:
    cohort, by, strangers = chosen_cohort(request), request.user.get_username(), []
    if kind := request.POST.get("batch"):
        return redirect("batch", study.slug, batches.make_batch(study, cohort, kind, by).number)
    if "decision" in request.POST:
        messages.success(request, _decide(request, study, cohort))
    elif request.method == "POST":
        # The ids of those who never agreed are not stored, so only this reply can show them.
        strangers = _join(request, study).awaiting_review
        study = Study.objects.get(pk=study.pk)
    if request.method == "POST" and not strangers:
        return redirect(request.get_full_path())
    made = list(study.batches.filter(cohort=cohort).annotate(**TOTALS).order_by("-number"))
    context = _table(request, study, cohort) | {
        "study": study,
        "cohort": cohort,
        "is_connected": cohort == Cohort.REAL and is_connected(study),
        "has_token": bool(settings.PROLIFIC_TOKEN),
        "reward": ledger.reward_of(study),
        "strangers": "\n".join(strangers),
        "decisions": list(Decision),
        # Those that still need the researcher come first.
        "batches": sorted(made, key=lambda batch: bool(batch.paid_at or batch.cancelled_at)),
    }
    return render(request, "console/payments.html", context)


def _table(request: HttpRequest, study: Study, cohort: str) -> dict[str, Any]:
    # This is read first, so that a change while the table is made counts as a later one.
    standing = decisions.standing(study, cohort)
    everyone, wanted = ledger.accounts(study, cohort), request.GET.get("only")
    accounts = ledger.fit_to_show(study, cohort, everyone)
    steps, ready = Counter[Step](), defaultdict[str, list[Decimal]](list)
    for account, count in Counter(accounts.values()).items():
        steps.update(dict.fromkeys(account.steps, count))
        for kind in {debt.kind for debt in account.debts}:
            ready[kind] += [ledger.total(d for d in account.debts if d.kind == kind)] * count
    numbers = [n for n, account in accounts.items() if not wanted or wanted in account.steps]
    shown = Paginator(numbers, PER_PAGE).get_page(request.GET.get("page"))
    listed = study.participants.filter(cohort=cohort, number__in=list(shown)).order_by("number")
    found = Prefetch("payments", Payment.objects.filter(decisions.FOUND).order_by("pk"), "found")
    people: list[Any] = list(listed.prefetch_related(found))
    return {
        "has_found_payments": any(person.found for person in people),
        "balance": ledger.add_up(everyone.values()),
        "steps": [(step, steps[step]) for step in Step if steps[step]],
        "partial_approvals": sum(Step.PARTIAL in account.steps for account in everyone.values()),
        "ready": [(k, len(ready[k]), sum(ready[k])) for k in Batch.Kind if k in ready],
        "wanted": wanted,
        "standing": standing,
        "unlisted": len(everyone) - len(accounts),
        "everyone": " ".join(map(str, numbers)),
        "shown": shown,
        "rows": [(person, accounts[person.number]) for person in people],
    }


def _numbers(request: HttpRequest, name: str = "people") -> set[int]:
    return set(map(whole_number, " ".join(request.POST.getlist(name)).split()))


def _decide(request: HttpRequest, study: Study, cohort: str) -> str:
    decision, by = request.POST["decision"], request.user.get_username()
    numbers, lines = _numbers(request), _numbers(request, "line")
    if not (numbers or lines):
        raise StudyError("Nothing was changed. Tick the people first.")
    if decision in ("count", "extra"):
        theirs = Q(participant__cohort=cohort, participant__number__in=numbers)
        chosen = Q(pk__in=lines) | theirs & Q(part=Payment.Part.UNKNOWN)
        count = decisions.count_payments(study, chosen, decision == "count", by)
        return f"Payments changed: {count}."
    seen = request.POST.get("standing", "")
    return f"People changed: {decisions.decide(study, cohort, numbers, decision, by, seen)}."


def _join(request: HttpRequest, study: Study) -> Joined:
    sent, by, where = request.POST, request.user.get_username(), "in the file"
    notes: list[str] = []
    if "fetch" in sent:
        (joined, notes), where = through_api.fetch(study, by), "on Prolific"
    elif file := request.FILES.get("demographics"):
        options = {name: name in sent for name in ("is_right_file", "replaces")}
        typed = Report(_reward(study, text) if (text := sent.get("reward", "").strip()) else None)
        joined = join_demographics(study, str(file), file.read(), report=typed, by=by, **options)
    else:
        raise StudyError(f"Choose the file from {study.recruiting.recruiter} first.")
    counts = (
        f"Matched: {joined.matched}. In the study but not {where}: {joined.only_in_study}. "
        f"Only {where}, and not stored: {joined.only_in_file}."
    )
    messages.success(request, "\n".join([counts, *notes]))
    return joined


def _reward(study: Study, typed: str) -> Decimal:
    with suppress(ValueError):
        if 0 <= (reward := parse_amount(typed, study.general.currency)) <= MAX_REWARD:
            return reward
    raise StudyError(
        f"Nothing was joined. An approval pays: enter an amount from 0 to {MAX_REWARD}, in the "
        f"study's currency ({study.general.currency})."
    )


@require_http_methods(["GET", "POST"])
@study_page
def batch(request: HttpRequest, study: Study, number: int) -> HttpResponse:
    batch_with_totals = study.batches.annotate(**TOTALS).filter(number=number)
    chosen, quote = get_object_or_404(batch_with_totals), None
    if request.method == "POST":
        if not (quote := _act(request, chosen)):
            return redirect(request.path)
        chosen, study = batch_with_totals.get(), Study.objects.get(pk=study.pk)
    lines = chosen.payments.select_related("participant").order_by("participant__number", "pk")
    is_pasted = not (chosen.closed_at or chosen.prolific_study or study.unchecked_since)
    found = ledger.accounts(study, chosen.cohort, Q(pk__in=chosen.payments.values("participant")))
    listed = lines.filter(participant__number__in=ledger.fit_to_show(study, chosen.cohort, found))
    context = {
        "study": study,
        "batch": chosen,
        "quote": quote,
        "reward": ledger.reward_of(study),
        "shown": Paginator(listed, PER_PAGE).get_page(request.GET.get("page")),
        "text": batches.text_to_paste(chosen) if is_pasted else "",
        "people": " ".join(str(person.number) for person in batches.payees(chosen)),
        "struck": batches.payees(chosen, State.STRUCK),
        "can_be_unpaid": not chosen.sent_at and lines.exclude(state=State.SEEN).exists(),
        "overpaid": ledger.add_up(found.values()).overpaid,
    }
    return render(request, "console/batch.html", context)


def _act(request: HttpRequest, batch: Batch) -> through_api.Quote | None:
    """Do what a button of the batch's page asks for. Return the quote, if that is to be shown."""
    action, by = request.POST.get("action", ""), request.user.get_username()
    if action == "quote":
        return through_api.quote(batch, by)
    if action == "settle":
        messages.info(request, through_api.check(batch, by))
    elif "confirm" not in request.POST or action not in ("send", "paid", *ACTIONS):
        raise StudyError("Nothing was changed. Tick the box beside the button to confirm.")
    elif action == "send":
        through_api.send(batch, request.POST.get("ticket", ""), by)
    elif action == "paid":
        # The form names the lines that its page showed, which another tab may have changed since.
        batches.mark_paid(batch, by, _numbers(request) if "people" in request.POST else None)
    else:
        ACTIONS[action](batch, by)
    return None
