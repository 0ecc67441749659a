"""What a simulated participant answers. The rates are invented."""

import secrets
from random import Random
from typing import Any

from labeling_study.labeling.design.answering import Asked
from labeling_study.labeling.models import Trial
from labeling_study.labeling.trials import simulated
from labeling_study.labeling.trials.dialogues import simulated_proposal

TIMEOUT_RATE = 0.05
USUAL_MAX_MS = 40_000


def simulated_answer(trial: Trial, state: dict[str, Any]) -> dict[str, Any]:
    materials, asked = trial.participant.study.materials, Asked(trial, state["display"])
    rng = trial.participant.rng_for("simulated answer", trial.position, trial.step)
    label, *others = simulated_proposal(trial) or [_belief(asked, rng)]
    answer: dict[str, Any]
    allowed = state["limit_ms"] or USUAL_MAX_MS
    if state["limit_ms"] and rng.random() < TIMEOUT_RATE:
        taken, answer = allowed, {"label": None, "found_by": "timeout"}
    else:
        waits = materials.design.trials.minimum_seconds, trial.condition_settings.delay_seconds
        least = 1000 * max(seconds or 0 for seconds in waits)
        room = min(allowed - least if state["limit_ms"] else allowed, USUAL_MAX_MS)
        taken = round(least + rng.uniform(0.2, 1) * room)
        answer = materials.design.answer_kind.simulate(asked, label, rng)
        answer["other_labels"] = others
        answer["confidence"] = rng.randint(1, 5) if state["asks_confidence"] else None
    elapsed = max(taken + allowed * (trial.step - 1), trial.advice_ms or 0)
    events: list[tuple[str, int, dict[str, Any]]] = []
    events += [("painted", 0, {"again": False, "position": trial.position})]
    if answer["found_by"] == "dropdown":
        typed = {"text": materials.bundle.tree.leaf(label).name}
        events.append(("query", max(0, elapsed - 1000), typed))
    place = {"page": trial.page, "trial": trial.number, "step": trial.step}
    return answer | {
        "response_ms": elapsed,
        "drawn_width": 0,
        "drawn_height": 0,
        "pixel_ratio": 1,
        "exposure": state["look_ms"] and {"ms": state["look_ms"], "frames": 0, "frame_ms": 0},
        "events": [
            place | {"token": secrets.token_hex(8), "kind": kind, "time_ms": ms, "detail": detail}
            for kind, ms, detail in events
        ],
    }


def _belief(asked: Asked, rng: Random) -> int:
    """Choose the label that the person takes for the true one."""
    trial, shown, truth = asked.trial, asked.shown, asked.trial.true_label
    if not trial.stimulus:
        return truth
    is_strict = bool(shown) and trial.condition_settings.is_strict
    if simulated.recognises(trial.stimulus, rng) and (truth in shown or not is_strict):
        return truth
    if shown and (is_strict or rng.random() < simulated.TRUST_IN_AI):
        return simulated.one_of(shown, rng)
    tree = trial.participant.study.materials.bundle.tree
    return simulated.near_misses(tree, trial.stimulus, rng)[0]
