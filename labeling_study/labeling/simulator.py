"""The requests of a simulated participant. The rates are invented."""

import random
import secrets
from typing import Any

from labeling_study.labeling.models import Answer, Trial
from labeling_study.labeling.trials import simulated
from labeling_study.labeling.trials.answers import candidate_of
from labeling_study.labeling.trials.dialogues import dialogue_display, label_limit
from labeling_study.studies.flow.pages import Page
from labeling_study.studies.models import Participant
from labeling_study.studies.simulation.browser import Browser

TIMEOUT_RATE = 0.05
USUAL_MAX_MS = 40_000
# For each kind of answer: how a label that the AI shows is chosen, and how any other.
FOUND_BY = {
    "search": (Answer.FoundBy.BOTTOM_UP, Answer.FoundBy.DROPDOWN),
    "buttons": (Answer.FoundBy.PREDICTION, Answer.FoundBy.BUTTON),
}


def play(page: Page, participant: Participant, browser: Browser) -> None:
    """Take a simulated participant past a page."""
    if page.has_form:
        browser.submit()
    else:
        _answer_trials(participant, browser)


def _answer_trials(participant: Participant, browser: Browser) -> None:
    """Answer this page's trials with the requests that its script makes."""
    state, page = browser.get("api/trial/").json(), browser.page
    while state["page"] == page and (due := state["trial"]):
        state = PHASES[due["phase"]](participant, browser, due)
    browser.reload()


def _look(participant: Participant, browser: Browser, due: dict[str, Any]) -> Any:
    browser.post("api/looks/", {"position": due["position"]})
    return browser.get("api/trial/").json()


def _read_feedback(participant: Participant, browser: Browser, due: dict[str, Any]) -> Any:
    return browser.post("api/onward/", {"position": due["position"]}).json()


def _answer(participant: Participant, browser: Browser, due: dict[str, Any]) -> Any:
    materials, display = participant.study.materials, due["display"]
    if item := due["picture"] or due["text"]:
        browser.get(item)
    rng = participant.rng_for("simulated answer", due["position"], due["step"])
    label, *others = _choose(participant.trials.get(position=due["position"]), display, rng)
    found_by = _found_by(materials.design.trials.answer, label, display)
    allowed = USUAL_MAX_MS
    if due["left_ms"] is not None:
        allowed = round(1000 * (materials.design.trials.time_limit_seconds or 0))
    times_out = due["left_ms"] is not None and rng.random() < TIMEOUT_RATE
    taken = allowed if times_out else round(rng.uniform(0.2, 1) * min(allowed, USUAL_MAX_MS))
    elapsed = taken + allowed * (due["step"] - 1)
    events = [("painted", 0, {"again": False, "position": due["position"]})]
    if found_by == Answer.FoundBy.DROPDOWN:
        typed = {"text": materials.bundle.tree.leaf(label).name}
        events.append(("query", max(0, elapsed - 1000), typed))
    place = {"page": browser.page, "trial": due["number"], "step": due["step"]}
    batch = [
        place | {"token": secrets.token_hex(8), "kind": kind, "time_ms": ms, "detail": detail}
        for kind, ms, detail in events
    ]
    answer = {
        "position": due["position"],
        "step": due["step"],
        "label": None if times_out else label,
        "other_labels": [] if times_out else others,
        "found_by": Answer.FoundBy.TIMEOUT if times_out else found_by,
        "confidence": rng.randint(1, 5) if due["asks_confidence"] and not times_out else None,
        "response_ms": elapsed,
        "drawn_width": 0,
        "drawn_height": 0,
        "pixel_ratio": 1,
        "exposure": due["look_ms"] and {"ms": due["look_ms"], "frames": 0, "frame_ms": 0},
        "events": batch,
    }
    return browser.post("api/answers/", answer).json()


PHASES = {"look": _look, "answer": _answer, "feedback": _read_feedback}


def _found_by(kind: str, label: int, display: dict[str, Any] | None) -> str:
    from_display, otherwise = FOUND_BY[kind]
    if display and label in display["labels"]:
        return from_display
    return Answer.FoundBy.OTHER if display and display["other_button"] else otherwise


def _choose(trial: Trial, display: dict[str, Any] | None, rng: random.Random) -> list[int]:
    """Choose a label, or a few for a proposal. The true label is read from the database."""
    bundle = trial.participant.study.materials.bundle
    candidate, truth = candidate_of(trial), trial.true_label
    if candidate is None:
        return [truth]
    if settings := dialogue_display(trial):
        # Every step repeats the same draws, so a proposal changes only by what the AI has said.
        draws = trial.participant.rng_for("simulated dialogue", trial.position)
        person = simulated.Proposer(bundle, settings, candidate, draws)
        for reply in trial.dialogue.ai_sets if trial.step > 1 else ():
            person.hear(reply)
        return person.labels[: label_limit(trial) or 1]
    shown = display["labels"] if display else []
    limited = bool(display and display["limited"] and not display["other_button"])
    if simulated.recognises(candidate, rng) and (truth in shown or not limited):
        return [truth]
    if shown and (limited or rng.random() < simulated.TRUST_IN_AI):
        return [simulated.one_of(shown, rng)]
    return simulated.near_misses(bundle.tree, truth, rng)[:1]
