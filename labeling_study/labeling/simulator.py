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


def play(page: Page, participant: Participant, browser: Browser) -> None:
    """Take a simulated participant past a page."""
    if page.has_form:
        browser.submit()
    else:
        _answer_trials(participant, browser)


def _answer_trials(participant: Participant, browser: Browser) -> None:
    """Answer this page's trials with the requests that its script makes."""
    tree, page = participant.study.materials.bundle.tree, browser.page
    state = browser.get("api/trial/").json()
    while state["page"] == page and (due := state["trial"]):
        if due["picture"]:
            browser.get(due["picture"])

        rng = participant.rng_for("simulated answer", due["position"], due["step"])
        shown = due["display"]["labels"] if due["display"] else []
        label = _choose(participant.trials.get(position=due["position"]), due["display"], rng)
        elapsed = round(rng.uniform(8_000, 40_000)) + 40_000 * (due["step"] - 1)
        query = {
            "token": secrets.token_hex(8),
            "kind": "query",
            "page": page,
            "trial": due["number"],
            "step": due["step"],
            "time_ms": elapsed - 1000,
            "detail": {"text": tree.leaf(label).name},
        }
        painted = query | {
            "token": secrets.token_hex(8),
            "kind": "painted",
            "time_ms": 0,
            "detail": {"again": False, "position": due["position"]},
        }
        browser.post("api/events/", {"events": [painted] if label in shown else [painted, query]})
        answer = {
            "position": due["position"],
            "step": due["step"],
            "label": label,
            "found_by": Answer.FoundBy.BOTTOM_UP if label in shown else Answer.FoundBy.DROPDOWN,
            "confidence": rng.randint(1, 5) if due["asks_confidence"] else None,
            "response_ms": elapsed,
            "drawn_width": 0,
            "drawn_height": 0,
            "pixel_ratio": 1,
        }
        state = browser.post("api/answers/", answer).json()
    browser.reload()


def _choose(trial: Trial, display: dict[str, Any] | None, rng: random.Random) -> int:
    """Choose a label. The true label, read from the database, stands in for a person's eyes."""
    candidate, truth = candidate_of(trial), trial.true_label
    if candidate is None:
        return truth
    shown = display["labels"] if display else []
    limited = bool(display and display["limited"])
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
