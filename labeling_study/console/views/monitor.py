"""Counts, dropouts, times, money and flags, with the list of participants."""

from collections import Counter

from django.core.paginator import Paginator
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.views.decorators.http import require_http_methods

from labeling_study.console.monitor import Monitor, look_up
from labeling_study.studies.console_pages import chosen_cohort, study_page
from labeling_study.studies.models import Cohort, Study
from labeling_study.studies.payments.ledger import balance
from labeling_study.studies.tasks import task_of

PER_PAGE = 50


@require_http_methods(["GET", "POST"])
@study_page
def page(request: HttpRequest, study: Study) -> HttpResponse:
    # A recruiter id is looked up by POST, which keeps it out of addresses and so out of logs.
    if request.method == "POST":
        participant = look_up(study, request.POST.get("who", ""))
        return redirect("participant", study.slug, participant.cohort, participant.number)
    cohort, task = chosen_cohort(request), task_of(study)
    # A draft has no real participants, so it opens on the simulated ones, if there are any.
    if study.state == Study.State.DRAFT and "cohort" not in request.GET:
        has_simulated = study.participants.filter(cohort=Cohort.SIMULATED).exists()
        cohort = Cohort.SIMULATED.value if has_simulated else cohort
    monitor, rules = Monitor(study, cohort), task.exclusion_rules(study)
    wanted = request.GET.get("only", "").strip().lower()
    rows = [
        row
        for row in monitor.rows
        if not wanted or wanted in monitor.groups(row) or wanted in row.flags.split()
    ]
    shown = Paginator(rows, PER_PAGE).get_page(request.GET.get("page"))
    people = monitor.participants.filter(number__in=[row.number for row in shown])
    # Whoever watches the outcomes may stop recruiting when they look good, which biases the result.
    may_bias = cohort == Cohort.REAL and study.state != Study.State.CLOSED
    shows_outcomes = not may_bias or "outcomes" in request.GET
    flagged = Counter(" ".join(row.flags for row in monitor.rows).split())
    context = {
        "study": study,
        "cohort": cohort,
        "monitor": monitor,
        "totals": monitor.counts[None],
        "balance": balance(study, cohort),
        "flags": [(n, rule, flagged[n], n in rules) for n, rule in task.flags(study).items()],
        "dropouts": [(at, dict(arms), arms.total()) for at, arms in monitor.dropouts.items()],
        "wanted": wanted,
        "shown": shown,
        "people": [
            (person, row, "excluded" in monitor.groups(row))
            for person, row in zip(people.order_by("number"), shown, strict=False)
        ],
        "is_anonymous": study.is_anonymous(cohort),
        "may_bias": may_bias,
        "shows_outcomes": shows_outcomes,
        "times_chart": monitor.times_chart(by_arm=shows_outcomes),
    }
    return render(request, "console/monitor.html", context)
