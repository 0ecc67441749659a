"""The rules of a counting trial. Lock the participant before any call that changes a trial."""

from collections.abc import Iterable
from itertools import groupby
from typing import Any, Literal

from django.utils import timezone
from django.utils.translation import gettext as _
from pydantic import BaseModel, Field

from labeling_study.counting.models import DONE, FINAL, LOOKS, RANGE, SUMMARY, Round, Trial
from labeling_study.counting.settings import design_of
from labeling_study.counting.trials import streams, turns
from labeling_study.studies.flow.api import MAX_MS, Exposure
from labeling_study.studies.flow.sequence import advance
from labeling_study.studies.models import Participant
from multi_round.shapes.scenes import COUNTS

Stage = Literal["queue", "look", "guess", "reply", "summary"]


class TrialStep(BaseModel, strict=True):
    """A trial and its step. A request for any but the one that is due changes nothing."""

    position: int = Field(ge=1, le=10**6)
    step: int = Field(ge=1, le=SUMMARY)


class Guess(TrialStep):
    """A range of three counts from `low`. It has no `exposure` if the look was lost."""

    low: int = Field(ge=COUNTS[0], le=COUNTS[-RANGE])
    response_ms: int = Field(ge=0, le=MAX_MS)
    exposure: Exposure | None = None


class Progress:
    """The trial that is due, if there is one on the participant's page, and its rounds so far."""

    def __init__(self, participant: Participant) -> None:
        self.participant = participant
        trial = participant.counts.filter(step__lt=DONE).order_by("position").first()
        self.trial = trial if trial and trial.page == participant.page else None
        self.rounds = list(self.trial.rounds.order_by("number")) if self.trial else []
        is_new = self.trial and self.trial.number and not self.trial.looks_served
        self.ahead = turns.people_ahead(participant) if is_new else []
        self.stage = self.trial and self._stage(self.trial)

    def _stage(self, trial: Trial) -> Stage:
        if self.rounds and self.rounds[-1].awaits_reply:
            return "reply"
        if self.ahead:
            return "queue"
        if trial.step in LOOKS and trial.looks_served < trial.step:
            return "look"
        return "summary" if trial.step == SUMMARY else "guess"

    def read_reply(self) -> None:
        """Reload the AI's reply, which is saved without the participant's lock."""
        if self.trial and (last := self.trial.rounds.filter(number=len(self.rounds)).first()):
            self.rounds[-1] = last
            self.stage = self._stage(self.trial)

    def due(self, sent: TrialStep, stage: Stage) -> Trial | None:
        trial = self.trial
        is_due = trial and (trial.position, trial.step) == (sent.position, sent.step)
        return trial if is_due and self.stage == stage else None

    def state(self) -> dict[str, Any]:
        """Return all that the page may know. The true count comes only with the summary."""
        state: dict[str, Any] = {"page": self.participant.page, "trial": None}
        if trial := self.trial:
            settings = design_of(self.participant.study).trials
            state["trial"] = {
                "position": trial.position,
                "number": trial.number,
                "total": settings.count,
                "step": trial.step,
                "stage": self.stage,
                "target": trial.target,
                "look_ms": settings.first_look_ms if trial.step == 1 else settings.second_look_ms,
                "rounds": [_as_shown(past) for past in self.rounds],
            }
            if self.stage == "queue":
                minutes = turns.minutes_to_wait(self.participant, self.ahead)
                state["trial"] |= {"ahead": len(self.ahead), "minutes": minutes}
            if self.stage == "summary":
                is_correct = trial.truth in self.rounds[-1].guess
                state["trial"] |= {"truth": trial.truth, "is_correct": is_correct}
        return state


def take_look(progress: Progress, sent: TrialStep) -> Trial | None:
    """Use up a look, and return its trial. Return None if that look is not due."""
    if trial := progress.due(sent, "look"):
        if trial.number and not trial.looks_served:
            turns.take_seat(progress.participant)
        trial.looks_served = trial.step
        trial.save(update_fields=["looks_served"])
    return trial


def record_guess(progress: Progress, guess: Guess) -> bool:
    """Save a guess if it is due, and return whether it is on record, from now or from before."""
    participant = progress.participant
    if not (trial := progress.due(guess, "guess")):
        own = Round.objects.filter(trial__participant=participant, trial__position=guess.position)
        return own.filter(number=guess.step, low=guess.low, response_ms=guess.response_ms).exists()
    saved = Round(trial=trial, number=trial.step, low=guess.low, response_ms=guess.response_ms)
    if trial.step in LOOKS:
        saved.look = Round.Look.LOST
        if seen := guess.exposure:
            saved.look = seen.look
            saved.exposure_ms, saved.frames, saved.frame_ms = seen.ms, seen.frames, seen.frame_ms
    saved.saved_at = timezone.now()
    saved.save()
    if trial.step == LOOKS[0]:
        streams.begin_dialogue(participant, trial)
    if trial.step == FINAL:
        streams.finish_dialogue(participant, trial, progress.rounds)
        if trial.number and trial.truth in saved.guess:
            participant.bonus += design_of(participant.study).trials.bonus_per_correct
            participant.save(update_fields=["bonus"])
    trial.step += 1
    trial.save()
    return True


def leave_summary(progress: Progress, sent: TrialStep) -> bool:
    """Go on from a trial's summary. Return False if another tab has begun a later trial."""
    participant = progress.participant
    if not (trial := progress.due(sent, "summary")):
        later = participant.counts.filter(position__gt=sent.position, looks_served__gt=0)
        return not later.exists()
    trial.step = DONE
    trial.save(update_fields=["step"])
    if not Progress(participant).trial:
        advance(participant)
    return True


def _as_shown(past: Round) -> dict[str, Any]:
    shown = {"guess": in_words(past.guess), "ai_set": past.ai_set, "failed": bool(past.ai_failure)}
    return shown | {"ai_words": in_words(past.ai_set or ())}


def in_words(counts: Iterable[int]) -> str:
    """Return counts as a text such as "3, 5 to 8, 10 or 11"."""
    parts: list[str] = []
    for _gap, pairs in groupby(enumerate(sorted(counts)), lambda pair: pair[1] - pair[0]):
        run = [str(count) for _, count in pairs]
        parts += (
            [_("%(low)s to %(high)s") % {"low": run[0], "high": run[-1]}] if len(run) > 2 else run
        )
    if len(parts) < 2:
        return "".join(parts)
    return _("%(counts)s or %(last)s") % {"counts": ", ".join(parts[:-1]), "last": parts[-1]}
