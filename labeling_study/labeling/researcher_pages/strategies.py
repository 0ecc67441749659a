"""Code strategies, see how the coders agree, and edit the codes."""

from collections import Counter

from django.contrib import messages
from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.urls import reverse
from django.views.decorators.http import require_http_methods, require_safe

from labeling_study.labeling.design.settings import TASK
from labeling_study.labeling.results import coding
from labeling_study.studies.console_pages import chosen_cohort, task_page, whole_number
from labeling_study.studies.models import Study


@require_safe
@task_page(TASK)
def overview(request: HttpRequest, study: Study) -> HttpResponse:
    cohort, coder = chosen_cohort(request), request.user.get_username()
    strategies, current = coding.strategies(study, cohort), coding.up_to_date(study)
    given = coding.codings(study, cohort)
    mine = [s.participant for s in strategies.filter(codings__coder=coder)]
    context = {
        "study": study,
        "cohort": cohort,
        "count": strategies.count(),
        "uncoded": strategies.exclude(pk__in=current.values("strategy")).first(),
        "next": strategies.exclude(pk__in=current.filter(coder=coder).values("strategy")).first(),
        "mine": mine,
        "coders": sorted(Counter(name for names in given.values() for name in names).items()),
        "twice": sum(len(names) > 1 for names in given.values()),
        "tallies": list(coding.tallies(study, given)),
        # A coder sees what the others gave only after giving their own.
        "disputed": [
            (person, codings)
            for person in mine
            for codings in [list(given.get(person.number, {}).values())]
            if len({tuple(c.codes) for c in codings}) > 1
        ],
    }
    return render(request, "labeling/console/strategies.html", context)


@require_http_methods(["GET", "POST"])
@task_page(TASK)
def page(request: HttpRequest, study: Study, cohort: str, number: int) -> HttpResponse:
    strategies, coder = coding.strategies(study, cohort), request.user.get_username()
    strategy = get_object_or_404(strategies, participant__number=number)
    if request.method == "POST":
        numbers = [*map(whole_number, request.POST.getlist("code"))]
        coding.save_coding(study, strategy, coder, numbers, request.POST.get("version"))
        is_sharing = "uncoded" in request.GET
        done = coding.up_to_date(study).filter(**({} if is_sharing else {"coder": coder}))
        left = strategies.exclude(pk__in=done.values("strategy"))
        later = left.filter(participant__key__gt=strategy.participant.key)
        if following := later.first() or left.first():
            address = reverse("strategy", args=[study.slug, cohort, following.participant.number])
            return redirect(address + "?uncoded" * is_sharing)
        messages.success(request, "Saved. There is none left to code.")
        return redirect(reverse("strategies", args=[study.slug], query={"cohort": cohort}))
    own = strategy.codings.filter(coder=coder).first()
    context = {
        "study": study,
        "strategy": strategy,
        "codes": study.strategy_codes.order_by("number"),
        "given": own.codes if own else [],
        "version": coding.coding_version(study, strategy, coder),
        "done": coding.up_to_date(study).filter(strategy__in=strategies, coder=coder).count(),
        "count": strategies.count(),
    }
    return render(request, "labeling/console/strategy.html", context)


@require_http_methods(["GET", "POST"])
@task_page(TASK)
def codes(request: HttpRequest, study: Study) -> HttpResponse:
    if request.method != "POST":
        rows = [(c, coding.code_version(c)) for c in study.strategy_codes.order_by("number")]
        context = {"study": study, "codes": [*rows, (None, "")]}
        return render(request, "labeling/console/strategy_codes.html", context)
    version = request.POST.get("version")
    if "delete" in request.POST:
        coding.delete_code(study, whole_number(request.POST.get("number")), version)
    else:
        number = whole_number(request.POST["number"]) if "number" in request.POST else None
        name, description = (request.POST.get(key, "").strip() for key in ("name", "description"))
        coding.save_code(study, number, name, description, version)
    messages.success(request, "The codes are saved.")
    return redirect(request.path)
