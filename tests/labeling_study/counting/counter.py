"""What a participant in a counting study does, as requests to the server."""

from labeling_study.studies.enrolment.tokens import CohortToken
from tests.labeling_study.visitor import Visitor

EXPOSURE = {"ms": 1000.1, "frames": 60, "frame_ms": 16.67}


class Counter(Visitor):
    def __init__(self, study, cohort="real"):
        super().__init__(study, None if cohort == "real" else CohortToken(cohort).link(study))
        self.consent().send()

    @property
    def due(self):
        return self.api("counting/waits", {"position": 1}).json()["trial"]

    def place(self):
        due = self.due
        return {"position": due["position"], "step": due["step"]}

    def truth(self):
        return self.record.counts.get(position=self.due["position"]).truth

    def look(self):
        return self.api("counting/looks", self.place())

    def guess_for(self, low, **more):
        return self.place() | {"low": low, "response_ms": 900, "exposure": EXPOSURE} | more

    def guess(self, low, **more):
        if self.due["step_kind"] == "look":
            self.look()
        return self.api("counting/guesses", self.guess_for(low, **more))

    def onward(self):
        return self.api("counting/onward", self.place())

    def play(self, low=None, **more):
        """A whole trial: right, unless told otherwise."""
        for _ in range(3):
            self.guess(low or min(48, self.truth()), **more)
        self.onward()
