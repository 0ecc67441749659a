"""A simulated participant's answers. The rates are invented: they exercise the software only."""

import math
import random
import secrets
from typing import Any

from labeling_study.labeling.models import Answer, Trial
from labeling_study.labeling.trials.answers import candidate_of
from labeling_study.studies.flow.pages import Page
from labeling_study.studies.models import Participant
from labeling_study.studies.simulation.browser import Browser

# How often an item is recognised: less often where the model, too, found it hard.
RECOGNITION_IF_EASY, RECOGNITION_IF_HARD = 0.7, 0.25
TRUST_IN_AI = 0.7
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
    label = _choose(participant.trials.get(position=due["position"]), display, rng)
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


def _choose(trial: Trial, display: dict[str, Any] | None, rng: random.Random) -> int:
    """Choose a label. The true label, read from the database, stands in for a person's eyes."""
    candidate, truth = candidate_of(trial), trial.true_label
    if candidate is None:
        return truth
    shown = display["labels"] if display else []
    limited = bool(display and display["limited"] and not display["other_button"])
    ease = math.exp(-candidate.loss)
    recognition = RECOGNITION_IF_HARD + ease * (RECOGNITION_IF_EASY - RECOGNITION_IF_HARD)
    if rng.random() < recognition and (truth in shown or not limited):
        return truth
    if shown and (limited or rng.random() < TRUST_IN_AI):
        return rng.choices(shown, [1 / place**2 for place in range(1, len(shown) + 1)])[0]
    # A wrong answer, and in a tree one that is near the truth.
    tree = trial.participant.study.materials.bundle.tree
    others = [label for label in rng.sample(range(len(tree)), min(20, len(tree))) if label != truth]
    return min(others, key=lambda label: tree.distance(label, truth))
