"""Take a participant to the page under test by plain requests, which are quicker than clicks."""

import re
import time
from html import unescape

import httpx

RIGHT_ANSWERS = ["Press Search", "exactly the correct label", "Any label, whether"]
RIGHT_COUNTING_ANSWERS = ["Only the kind", "No"]
RIGHT_IN_OTHER_DESIGNS = ["Choose one label", "Once, for", "counts as a wrong"]


def join(link, condition=None, page="instructions"):
    """Consent, pass every page before `page`, and return the participant's address."""
    # The tests' server has no certificate to check, and loading the authorities' takes long.
    with httpx.Client(follow_redirects=True, trust_env=False, verify=False, timeout=60) as client:
        reply = client.get(link)
        if condition:
            path = re.search(f'href="([^"]+)">{re.escape(condition)}<', reply.text)[1]
            reply = client.get(reply.url.join(unescape(path)))
        for _ in range(30):
            if f'data-page="{page}"' in reply.text:
                return str(reply.url)
            if 'id="trial"' in reply.text:
                answer_trials(client, reply.url)
                reply = client.get(reply.url)
            else:
                reply = client.post(reply.url, data=_fields(reply.text))
    raise AssertionError(f"The participant never reached {page}")


def _fields(html):
    hidden = re.findall(r'type="hidden" name="(\w+)" value="([^"]*)"', html)
    options = re.findall(r'name="(question\d+)" value="(\d+)"[^>]*> ([^<]*)', html)
    right = RIGHT_ANSWERS + RIGHT_COUNTING_ANSWERS + RIGHT_IN_OTHER_DESIGNS
    chosen = {name: value for name, value, text in options if any(r in text for r in right)}
    return dict(hidden) | chosen | {"width": 1280, "height": 720}


def answer_trials(client, address, choose=lambda trial: 0):
    state = client.get(address.join("api/trial/")).json()
    while trial := state["trial"]:
        if step := {"look": "looks", "feedback": "onward"}.get(trial["step_kind"]):
            client.post(address.join(f"api/{step}/"), json={"position": trial["position"]})
            state = client.get(address.join("api/trial/")).json()
            continue
        time.sleep(trial["wait_ms"] / 1000)
        display = trial["display"]
        answer = {
            "position": trial["position"],
            "step": trial["step"],
            "label": display["labels"][0] if display and display["limited"] else choose(trial),
            "found_by": "dropdown",
            "confidence": 3 if trial["asks_confidence"] else None,
            "response_ms": 5000,
            "drawn_width": 500,
            "drawn_height": 375,
            "pixel_ratio": 1,
        }
        state = client.post(address.join("api/answers/"), json=answer).json()
