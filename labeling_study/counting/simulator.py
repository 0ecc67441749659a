"""The requests of a simulated participant."""

import time
from typing import Any

from labeling_study.counting.models import LOOKS
from labeling_study.counting.trials import simulated
from labeling_study.studies.flow.pages import Page
from labeling_study.studies.models import Participant
from labeling_study.studies.simulation.browser import Browser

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
    low = simulated.guess(person, rng, truth, [past["ai_set"] for past in trial["rounds"]])
    return {"low": low, "response_ms": round(2500 * rng.lognormvariate(0, 0.5))}
