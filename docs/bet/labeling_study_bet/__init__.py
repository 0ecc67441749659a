"""A bet: besides choosing a label, the participant stakes part of their bonus on the advice."""

from decimal import Decimal
from random import Random
from typing import Any

from labeling_study.labeling.design.answering import ANSWERS, AnswerError, Buttons, Judged
from labeling_study.labeling.results.responses import Response
from labeling_study.labeling.trials.screen import Screen
from labeling_study.studies.export.tables import Column, public

# In percent of the bonus for one correct label.
STAKES = (0, 50, 100)


class Bet(Buttons):
    stakes = STAKES

    def judge(self, screen: Screen, label: int | None, value: Any) -> Judged:
        judged = super().judge(screen, label, None)
        if value not in (STAKES if screen.shown else [None]):
            raise AnswerError("A stake is needed where the AI shows labels, and only there.")
        won = Decimal(value or 0) / (100 if screen.trial.true_label in screen.shown else -100)
        return judged._replace(score=judged.score + won, value=value)

    def columns(self) -> list[Column[Response]]:
        columns = [
            Column("stake", "In percent of the bonus for a label.", lambda r: r.answer.value),
            Column("bet_score", "correct, plus or minus the stake.", lambda r: r.answer.score),
        ]
        return public(columns)

    def simulate(self, screen: Screen, label: int, rng: Random) -> dict[str, Any]:
        stake = rng.choice(STAKES) if screen.shown else None
        return super().simulate(screen, label, rng) | {"value": stake}


ANSWERS["bet"] = Bet()
