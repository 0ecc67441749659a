"""A made-up participant of either task, who knows the server only by its pages and API."""

import re
from itertools import count

FIELDS = {"width": 1280, "height": 720, "pay_1": "1.50", "strategy": "I looked; =1+1"}
FIELDS |= {"answer_age": "34", "answer_use": 2, "answer_trust": 4}
LABEL = {"found_by": "dropdown", "drawn_width": 48, "drawn_height": 40, "pixel_ratio": 1}
EXPOSURE = {"ms": 1000, "frames": 60, "frame_ms": 16.67}


class Participant:
    def __init__(self, client, link):
        self.client, self.fields = client, dict(FIELDS)
        self.show(client.get(link))

    def show(self, response):
        self.html = response.raise_for_status().text
        self.address = response.url.raw_path.decode()
        self.page = re.search(r'data-page="(.*?)"', self.html)[1]

    def api(self, name, body=None):
        method = "GET" if body is None else "POST"
        return self.client.request(method, f"{self.address}api/{name}/", json=body)

    def take_part(self, answers=None):
        """Go on to the last page, or until this many steps of trials are done."""
        given = count(1)
        while self.page != "complete":
            if not self.page.startswith(("practice", "trials")):
                hidden = re.findall(r'type="hidden" name="(\w+)" value="(.*?)"', self.html)
                self.show(self.client.post(self.address, data=dict(hidden) | self.fields))
                continue
            self.count() if "counting/trial" in self.html else self.label()
            self.show(self.client.get(self.address))
            if next(given) == answers:
                return

    def label(self):
        trial = self.api("trial").json()["trial"]
        if trial["step_kind"] != "answer":
            name = {"look": "looks", "feedback": "onward"}[trial["step_kind"]]
            self.api(name, {"position": trial["position"]}).raise_for_status()
            return
        if item := trial["item"] and trial["item"][0]["files"]:
            self.client.get(self.address + item[0]).raise_for_status()
        place = {"position": trial["position"], "step": trial["step"]}
        query = {"token": f"query-{trial['position']:04d}", "kind": "query", "page": self.page}
        self.api("events", {"events": [query | {"detail": {"text": "re"}}]}).raise_for_status()
        label = trial["display"]["labels"][0] if trial["display"] else 0
        answer = place | LABEL | {"label": label, "response_ms": 9000}
        answer["exposure"] = trial["look_ms"] and EXPOSURE
        assert self.api("answers", answer).json()["saved"]

    def count(self):
        trial = self.api("counting/waits", {"position": 1}).json()["trial"]
        place = {"position": trial["position"], "step": trial["step"]}
        if trial["step_kind"] == "look":
            self.api("counting/looks", place).raise_for_status()
        guess = {"low": 4, "response_ms": 900, "exposure": EXPOSURE}
        name, body = (
            ("onward", place) if trial["step_kind"] == "summary" else ("guesses", place | guess)
        )
        self.api(f"counting/{name}", body).raise_for_status()
