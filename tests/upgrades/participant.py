"""A made-up participant of either task, who knows the server only by its pages and API."""

import re
from itertools import count

FIELDS = {"width": 1280, "height": 720, "pay_1": "1.50", "strategy": "I looked; =1+1"}
LABEL = {"found_by": "dropdown", "drawn_width": 48, "drawn_height": 40, "pixel_ratio": 1}
EXPOSURE = {"ms": 1000, "frames": 60, "frame_ms": 16.67}


class Participant:
    def __init__(self, client, link):
        self.client = client
        self.show(client.get(link))

    def show(self, response):
        self.html = response.raise_for_status().text
        self.address = response.url.raw_path.decode()
        self.page = re.search(r'data-page="(.*?)"', self.html)[1]

    def api(self, name, body=None):
        method = "GET" if body is None else "POST"
        return self.client.request(method, f"{self.address}api/{name}/", json=body)

    def take_part(self, answers=None):
        """Go on to the last page, or until this many answers are given."""
        given = count(1)
        while self.page != "complete":
            if not self.page.startswith(("practice", "trials")):
                hidden = re.findall(r'type="hidden" name="(\w+)" value="(.*?)"', self.html)
                self.show(self.client.post(self.address, data=dict(hidden) | FIELDS))
                continue
            self.count() if "counting/trial" in self.html else self.label()
            self.show(self.client.get(self.address))
            if next(given) == answers:
                return

    def label(self):
        trial = self.api("trial").json()["trial"]
        self.client.get(self.address + trial["picture"]).raise_for_status()
        place = {"position": trial["position"], "step": trial["step"]}
        query = {"token": f"query-{trial['position']:04d}", "kind": "query", "page": self.page}
        self.api("events", {"events": [query | {"detail": {"text": "re"}}]}).raise_for_status()
        label = trial["display"]["labels"][0] if trial["display"] else 0
        answer = place | LABEL | {"label": label, "response_ms": 9000}
        assert self.api("answers", answer).json()["saved"]

    def count(self):
        trial = self.api("counting/state", {}).json()["trial"]
        place = {"position": trial["position"], "step": trial["step"]}
        if trial["stage"] == "look":
            self.api("counting/looks", place).raise_for_status()
        guess = {"low": 4, "response_ms": 900, "exposure": EXPOSURE}
        name, body = (
            ("onward", place) if trial["stage"] == "summary" else ("guesses", place | guess)
        )
        self.api(f"counting/{name}", body).raise_for_status()
