"""Each condition's running error rates, as lines for the console to draw."""

from dataclasses import dataclass
from itertools import accumulate

from labeling_study.dialogues.conditions import DialogueCondition
from labeling_study.studies.charts import RATES, LineChart, from_one
from multi_round import error_bound, max_open_at_once

MAX_POINTS = 300
ERRORS = {"harm": "Counterfactual harm", "complementarity": "Complementarity error"}
# When a rule needs the true answer in the AI's reply.
RULES_IN_WORDS = {
    "in_current_set": "the person had just proposed it",
    "in_last_two_sets": "the person had just proposed it twice running",
    "ever_proposed": "the person had proposed it in that round or before",
    "missing_at_end": "the person’s last proposal lacked it",
}


@dataclass(frozen=True)
class Curve:
    """One error rate. The `chart` has the rate, the target and the bound.

    `fired` counts the dialogues in which the `rule` applied, and so could be broken.
    """

    title: str
    rule: str
    errors: int
    fired: int
    target: float
    rate: float
    bound: float
    threshold: float
    chart: LineChart


@dataclass(frozen=True)
class Panel:
    name: str
    dialogues: int
    open_at_once: int
    step: float
    curves: list[Curve]


def panel_of(condition: DialogueCondition, cohort: str) -> Panel:
    columns = (f"{kind}_{measure}" for kind in ERRORS for measure in ("error", "fired"))
    history = condition.history(cohort, "began_after", *columns)
    policy, dialogues = condition.policy, len(history["began_after"])
    most, curves = max_open_at_once(history["began_after"]), []
    # The numbers of dialogues at which the lines have a point.
    counts = [1 + round((dialogues - 1) * n / MAX_POINTS) for n in range(MAX_POINTS + 1)]
    for kind, title in ERRORS.items() if dialogues else ():
        target, errors = getattr(policy, kind), list(accumulate(history[f"{kind}_error"]))
        rates = [errors[count - 1] / count for count in counts]
        bounds = [error_bound(target, policy.step, count, most) for count in counts]
        lines = {"Rate": rates, "Bound": [min(bound, 1) for bound in bounds]}
        chart = LineChart(from_one(dialogues), counts, lines, mark=target, y=RATES)
        threshold = getattr(condition.updates(cohort)[0].stream.thresholds, kind)
        rule = RULES_IN_WORDS[getattr(policy, f"{kind}_rule").name]
        tally = int(errors[-1]), sum(history[f"{kind}_fired"])
        curves.append(Curve(title, rule, *tally, target, rates[-1], bounds[-1], threshold, chart))
    return Panel(condition.name, dialogues, most, policy.step, curves)
