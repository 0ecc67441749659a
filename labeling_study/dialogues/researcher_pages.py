"""The console's page with each condition's live error rates."""

from itertools import accumulate
from typing import Any

from django.http import Http404, HttpRequest, HttpResponse
from django.shortcuts import render
from django.urls import path
from django.views.decorators.http import require_safe

from labeling_study.dialogues.conditions import DialogueCondition
from labeling_study.dialogues.task import DialogueTask
from labeling_study.studies.charts import RATES, LineChart, from_one
from labeling_study.studies.console_pages import chosen_cohort, study_page
from labeling_study.studies.models import Study
from labeling_study.studies.tasks import task_of
from multi_round import error_bound, max_open_at_once
from multi_round.columns import ERRORS

MAX_POINTS = 300
# When a rule needs the true answer in the AI's reply.
RULES_IN_WORDS = {
    "in_current_set": "the person had just proposed it",
    "in_last_two_sets": "the person had just proposed it twice running",
    "ever_proposed": "the person had proposed it in that round or before",
    "missing_at_end": "the person’s last proposal lacked it",
}


@require_safe
@study_page
def error_rates(request: HttpRequest, study: Study) -> HttpResponse:
    task, cohort = task_of(study), chosen_cohort(request)
    if not (isinstance(task, DialogueTask) and (conditions := task.dialogue_conditions(study))):
        raise Http404
    context = {
        "study": study,
        "cohort": cohort,
        "panels": [_panel(condition, cohort) for condition in conditions.values()],
        "problems": task.ai_problems(study, cohort),
    }
    return render(request, "dialogues/console/error_rates.html", context)


def _panel(condition: DialogueCondition, cohort: str) -> dict[str, Any]:
    columns = (f"{kind}_{measure}" for kind in ERRORS for measure in ("error", "fired"))
    history = condition.history(cohort, "began_after", *columns)
    policy, dialogues = condition.policy, len(history["began_after"])
    if not dialogues:
        return {"condition": condition, "dialogues": 0, "curves": []}
    most, curves = max_open_at_once(history["began_after"]), []
    # The numbers of dialogues at which the lines have a point.
    counts = [1 + round((dialogues - 1) * n / MAX_POINTS) for n in range(MAX_POINTS + 1)]
    if condition.study.scrubbed_at:
        # A person's run of errors could be found in a line, and would tell when they took part.
        counts = [dialogues]
    for kind, rule in zip(ERRORS, policy.rules, strict=True):
        target, errors = policy.targets[kind], list(accumulate(history[f"{kind}_error"]))
        lines = {
            "Rate": [errors[count - 1] / count for count in counts],
            "Bound": [error_bound(target, policy.step, count, most) for count in counts],
        }
        curve = {
            "title": ERRORS[kind],
            "rule": RULES_IN_WORDS[rule.name],
            "errors": int(errors[-1]),
            "fired": sum(history[f"{kind}_fired"]),
            "target": target,
            "threshold": getattr(condition.stream(cohort).get().thresholds, kind),
            "chart": LineChart(from_one(dialogues), counts, lines, mark=target, y=RATES),
        }
        curves.append(curve | {name.lower(): line[-1] for name, line in lines.items()})
    return {"condition": condition, "dialogues": dialogues, "open_at_once": most, "curves": curves}


urlpatterns = [path("s/<slug:slug>/error-rates/", error_rates, name="error_rates")]
