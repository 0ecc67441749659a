"""Each arm's running error rates, as lines for the console to draw."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import accumulate

from labeling_study.counting.models import Update
from labeling_study.counting.settings import design_of
from labeling_study.studies.models import Study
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
class Arm:
    name: str
    dialogues: int
    open_at_once: int
    curves: list[Curve]


def arms(study: Study, cohort: str) -> Iterator[Arm]:
    design = design_of(study)
    streams = {stream.condition: stream for stream in study.streams.filter(cohort=cohort)}
    for condition in design.conditions:
        stream = streams.get(condition.name)
        updates = list(Update.objects.filter(stream=stream).order_by("number")) if stream else []
        most, curves = max_open_at_once([update.began_after for update in updates]), []
        for kind, title in ERRORS.items() if updates else ():
            target = getattr(condition, kind)
            errors = accumulate(int(getattr(update, f"{kind}_error")) for update in updates)
            rates = [total / count for count, total in enumerate(errors, start=1)]
            bounds = [error_bound(target, design.trials.step, u.number, most) for u in updates]
            values = {"target": [target] * len(rates), "bound": bounds, "rate": rates}
            lines = {name: _points(line) for name, line in values.items()}
            threshold = getattr(stream, f"{kind}_threshold")
            curves.append(Curve(title, target, rates[-1], bounds[-1], threshold, lines))
        yield Arm(condition.name, len(updates), most, curves)


def _points(values: list[float]) -> str:
    last = len(values) - 1
    places = (round(last * n / MAX_POINTS) for n in range(MAX_POINTS + 1))
    return " ".join(
        f"{WIDTH * n / MAX_POINTS:.1f},{HEIGHT * (1 - min(1, values[place])):.1f}"
        for n, place in enumerate(places)
    )
