"""What a participant does, as requests to the server."""

import re
from concurrent.futures import ThreadPoolExecutor

from django.db import connections
from django.test import Client

from labeling_study.labeling.models import Trial
from labeling_study.studies.enrolment.tokens import CohortToken
from labeling_study.studies.flow.sequence import current_page
from labeling_study.studies.models import Cohort, Participant


class Visitor:
    """Someone at a browser, as the server sees them."""

    def __init__(self, study, link=None):
        self.study, self.link, self.client = study, link or study.get_absolute_url(), Client()

    def consent_form(self):
        hidden = re.findall(r'name="(ticket|text)" value="(\w+)"', self.client.get(self.link).text)
        return {**dict(hidden), "width": 1280, "height": 720}

    def consent(self):
        self.url = self.client.post(self.link, self.consent_form()).url
        return self

    @property
    def record(self):
        return Participant.objects.get(key=self.url.split("/")[-2])

    def send(self, **fields):
        return self.client.post(self.url, {"page": self.record.page} | fields)

    def api(self, name, body=None):
        if body is None:
            return self.client.get(f"{self.url}api/{name}/")
        return self.client.post(f"{self.url}api/{name}/", body, content_type="application/json")

    @property
    def due(self):
        return self.api("trial").json()["trial"]

    def truth(self):
        return Trial.objects.get(participant=self.record, position=self.due["position"]).true_label

    def answer_for(self, label):
        due = self.due
        return {
            "position": due["position"],
            "step": due["step"],
            "label": label,
            "found_by": "dropdown",
            "confidence": 3 if due.get("asks_confidence") else None,
            "response_ms": 5000,
            "drawn_width": 500,
            "drawn_height": 375,
            "pixel_ratio": 1,
        }

    def answer(self, label):
        return self.api("answers", self.answer_for(label))

    def look(self):
        return self.api("looks", {"position": self.due["position"]})

    def go_on(self):
        return self.api("onward", {"position": self.due["position"]})

    def go_to(self, page):
        """Pass the pages before this one, answering correctly where that is allowed."""
        while (record := self.record).page != page:
            if (due := self.due) and due["step_kind"] != "answer":
                self.look() if due["step_kind"] == "look" else self.go_on()
            elif due:
                limited = due["display"] and due["display"]["limited"]
                self.answer(due["display"]["labels"][0] if limited else self.truth())
            else:
                questions = getattr(current_page(record), "questions", [])
                fields = {
                    f"question{n}": q.options.index(q.answer) for n, q in enumerate(questions, 1)
                }
                assert (
                    self.send(**fields, **{f"pay_{n}": n for n in range(1, 5)}).status_code == 302
                )
        return self


def from_prolific(study, recruiter_id):
    query = f"?PROLIFIC_PID={recruiter_id}&SESSION_ID=session-of-{recruiter_id}"
    return Visitor(study, study.get_absolute_url() + query).consent()


def preview(study, arm):
    return Visitor(study, CohortToken(Cohort.PREVIEW, arm).link(study)).consent()


def at_once(*actions):
    def run(action):
        try:
            return action()
        finally:
            connections.close_all()

    with ThreadPoolExecutor(len(actions)) as pool:
        return list(pool.map(run, actions))
