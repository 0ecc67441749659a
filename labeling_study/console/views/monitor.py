"""Counts, dropouts, times, money and flags, with the list of participants."""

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
    monitor, rules = Monitor(study, cohort), task.exclusion_rules(study)
    wanted = request.GET.get("only", "").strip().lower()
    rows = [row for row in monitor.rows if wanted in ("", *row.groups, *row.summary.flags)]
    context = {
        "study": study,
        "cohort": cohort,
        "cohorts": Cohort.values,
        "monitor": monitor,
        "totals": monitor.counts["All"],
        "balance": balance(study, cohort),
        "flags": [
            (name, rule, monitor.flags[name], name in rules)
            for name, rule in task.flags(study).items()
        ],
        "wanted": wanted,
        "shown": Paginator(rows, PER_PAGE).get_page(request.GET.get("page")),
    }
    return render(request, "console/monitor.html", context)
