"""Each condition's running error rates, as lines for the console to draw."""

from dataclasses import dataclass
from itertools import accumulate

from labeling_study.dialogues.conditions import DialogueCondition
from multi_round import error_bound, max_open_at_once

WIDTH, HEIGHT, MAX_POINTS = 440, 140, 300
ERRORS = {"harm": "Counterfactual harm", "complementarity": "Complementarity error"}


@dataclass(frozen=True)
class Curve:
    """One error rate. `lines` has SVG polylines for the rate, the target and the bound."""

    title: str
    target: float
    rate: float
    bound: float
    threshold: float
    lines: dict[str, str]


@dataclass(frozen=True)
class Panel:
    name: str
    dialogues: int
    open_at_once: int
    curves: list[Curve]


def panel_of(condition: DialogueCondition, cohort: str) -> Panel:
    policy, updates = condition.policy, list(condition.updates(cohort))
    most, curves = max_open_at_once([update.began_after for update in updates]), []
    for kind, title in ERRORS.items() if updates else ():
        target = getattr(policy, kind)
        errors = accumulate(int(getattr(update, f"{kind}_error")) for update in updates)
        rates = [total / count for count, total in enumerate(errors, start=1)]
        bounds = [error_bound(target, policy.step, update.number, most) for update in updates]
        values = {"target": [target] * len(rates), "bound": bounds, "rate": rates}
        lines = {name: _points(line) for name, line in values.items()}
        threshold = getattr(updates[-1].stream.thresholds, kind)
        curves.append(Curve(title, target, rates[-1], bounds[-1], threshold, lines))
    return Panel(condition.name, len(updates), most, curves)


def _points(values: list[float]) -> str:
    last = len(values) - 1
    places = (round(last * n / MAX_POINTS) for n in range(MAX_POINTS + 1))
    return " ".join(
        f"{WIDTH * n / MAX_POINTS:.1f},{HEIGHT * (1 - values[place]):.1f}"
        for n, place in enumerate(places)
    )
