"""A simulated participant, who misjudges a count as people do, and often heeds the AI."""

import time
from typing import Any

from labeling_study.counting.models import LOOKS, RANGE
from labeling_study.studies.flow.pages import Page
from labeling_study.studies.models import Participant
from labeling_study.studies.simulation.browser import Browser
from multi_round.shapes.scenes import COUNTS

API, WAIT_SECONDS = "api/counting/", 0.2


def play(page: Page, participant: Participant, browser: Browser) -> None:
    """Take a simulated participant past a page."""
    if page.has_form:
        browser.submit()
        return
    truths = dict(participant.counts.values_list("position", "truth"))
    state = browser.post(f"{API}state/", {}).json()
    while (trial := state["trial"]) and state["page"] == browser.page:
        place = {"position": trial["position"], "step": trial["step"]}
        if trial["stage"] in ("queue", "reply"):
            time.sleep(WAIT_SECONDS)
            state = browser.post(f"{API}state/", {}).json()
        elif trial["stage"] == "summary":
            state = browser.post(f"{API}onward/", place).json()
        else:
            guess = _guess(participant, trial, truths[trial["position"]])
            if trial["step"] in LOOKS and browser.post(f"{API}looks/", place).content:
                frames = round(trial["look_ms"] * 0.06)
                guess["exposure"] = {"ms": frames / 0.06, "frames": frames, "frame_ms": 1 / 0.06}
            state = browser.post(f"{API}guesses/", place | guess).json()
    browser.reload()


def _guess(participant: Participant, trial: dict[str, Any], truth: int) -> dict[str, Any]:
    person, rng = participant.rng_for("simulated"), participant.rng_for("count", trial["position"])
    error, trust = person.uniform(0.2, 0.5), person.uniform(0.3, 0.9)
    belief = truth * rng.lognormvariate(-0.05, error)
    for past in trial["rounds"]:
        if past["ai_set"] and rng.random() < trust:
            belief = min(past["ai_set"], key=lambda count: abs(count - belief))
        elif past["ai_set"] == [] and rng.random() < trust / 2:
            belief = truth * rng.lognormvariate(-0.05, error)
    low = min(max(COUNTS[0], round(belief) - 1), COUNTS[-RANGE])
    return {"low": low, "response_ms": round(2500 * rng.lognormvariate(0, 0.5))}
