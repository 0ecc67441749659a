"""The steps of a counting trial."""

from collections.abc import Iterable
from itertools import groupby

from django.db import transaction
from django.utils import timezone
from django.utils.translation import gettext as _
from pydantic import Field

from labeling_study.counting.models import DONE, FINAL, LOOKS, RANGE, SUMMARY, Round, Trial
from labeling_study.counting.settings import TASK, design_of
from labeling_study.counting.trials import simulated, turns
from labeling_study.counting.trials.conditions import conditions_of
from labeling_study.counting.trials.replies import request_reply
from labeling_study.dialogues.streams import begin_dialogue, finish_dialogue
from labeling_study.studies.flow.api import MAX_MS, Exposure
from labeling_study.studies.flow.steps import Json, LookKind, Place, StepKind, Trials, png_address
from labeling_study.studies.models import Participant
from multi_round.shapes.pictures import picture
from multi_round.shapes.scenes import COUNTS


class Guess(Place, strict=True):
    """A range of three counts from `low`. It has no `exposure` if the look was lost."""

    step: int = Field(ge=1, le=SUMMARY)
    low: int = Field(ge=COUNTS[0], le=COUNTS[-RANGE])
    response_ms: int = Field(ge=0, le=MAX_MS)
    exposure: Exposure | None = None


class Progress:
    """The trial that is due, with its rounds so far and the people who are `ahead` in the queue."""

    def __init__(self, participant: Participant, trial: Trial) -> None:
        self.participant, self.trial = participant, trial
        self.position, self.step = trial.position, trial.step
        self.rounds = list(trial.rounds.order_by("number"))
        last = self.rounds[-1] if self.rounds and self.rounds[-1].number in LOOKS else None
        self.awaits_reply = bool(last and last.ai_set is None and not last.ai_failure)
        self.ahead: list[int] = []
        if trial.number and not trial.looks_served:
            with transaction.atomic():
                self.ahead = turns.people_ahead(participant)


class Waiting(StepKind[Progress]):
    """A step in which the page only says that it is still there, until another is due."""

    action = "waits"

    def save(self, due: Progress, sent: Place) -> None:
        return


class Reply(Waiting):
    def is_due(self, due: Progress) -> bool:
        return due.awaits_reply


class Queue(Waiting):
    def is_due(self, due: Progress) -> bool:
        return bool(due.ahead)

    def state(self, due: Progress) -> Json:
        minutes = turns.minutes_to_wait(due.participant, due.ahead)
        return {"ahead": len(due.ahead), "minutes": minutes}


class Look(LookKind[Progress]):
    def is_due(self, due: Progress) -> bool:
        return due.step in LOOKS and due.trial.looks_served < due.step

    def state(self, due: Progress) -> Json:
        is_first = bool(due.trial.number) and due.step == 1
        return {"needs_turn": is_first and turns.takes_turns(due.participant)}

    def save(self, due: Progress, sent: Place) -> Json:
        trial = due.trial
        trial.looks_served = trial.step
        trial.save(update_fields=["looks_served"])
        return _item(png_address(picture(trial.scene)), _("The picture appears here briefly"))


class Guessing(StepKind[Progress]):
    action, reply = "guesses", Guess

    def is_due(self, due: Progress) -> bool:
        return due.step <= FINAL

    def save(self, due: Progress, guess: Guess) -> None:
        participant, trial = due.participant, due.trial
        saved = Round(trial=trial, number=trial.step, low=guess.low, response_ms=guess.response_ms)
        if trial.step in LOOKS:
            saved.look = Round.Look.LOST
            if seen := guess.exposure:
                saved.look, saved.exposure_ms = seen.look, seen.ms
                saved.frames, saved.frame_ms = seen.frames, seen.frame_ms
        saved.saved_at = timezone.now()
        saved.save()
        condition, cohort = conditions_of(participant.study)[participant.arm], participant.cohort
        if trial.step == LOOKS[0]:
            begin_dialogue(condition, cohort, trial)
        if trial.step == FINAL and trial.number:
            settings = design_of(participant.study).trials
            if not any(past.ai_failure for past in due.rounds):
                sets = [r.guess for r in due.rounds], [r.reply for r in due.rounds]
                # Someone who lost their turn can come back to their trial. Of two, one then counts.
                may_overlap = not settings.one_at_a_time
                finish_dialogue(condition, cohort, trial, sets, trial.truth, may_overlap)
            if trial.truth in saved.guess:
                participant.bonus += settings.bonus_per_correct
                participant.save(update_fields=["bonus"])
        trial.step += 1
        trial.save()

    def is_out_of_date(self, participant: Participant, guess: Guess, due: Progress | None) -> bool:
        own = Round.objects.filter(trial__participant=participant, trial__position=guess.position)
        same = own.filter(number=guess.step, low=guess.low, response_ms=guess.response_ms)
        return not same.exists()

    def simulate(self, due: Progress, state: Json) -> Json:
        person, frames = due.participant, round(state["look_ms"] * 0.06)
        rng, ai_sets = person.rng_for("count", due.position), [past.ai_set for past in due.rounds]
        return {
            "low": simulated.guess(person.rng_for("simulated"), rng, due.trial.truth, ai_sets),
            "response_ms": round(2500 * rng.lognormvariate(0, 0.5)),
            "exposure": {"ms": frames / 0.06, "frames": frames, "frame_ms": 1 / 0.06},
        }


class Summary(StepKind[Progress]):
    def is_due(self, due: Progress) -> bool:
        return due.step == SUMMARY

    def state(self, due: Progress) -> Json:
        item = _item(f"counted/{due.position}/", _("The picture whose shapes you counted"))
        truth = due.trial.truth
        return item | {"truth": truth, "is_correct": truth in due.rounds[-1].guess}

    def save(self, due: Progress, sent: Place) -> None:
        due.trial.step = DONE
        due.trial.save(update_fields=["step"])


class CountingTrials(Trials[Progress]):
    task, api = TASK, "api/counting/"
    steps = {
        "reply": Reply(),
        "queue": Queue(),
        "look": Look(),
        "guess": Guessing(),
        "summary": Summary(),
    }

    def due(self, participant: Participant) -> Progress | None:
        trial = participant.counts.filter(step__lt=DONE).order_by("position").first()
        return Progress(participant, trial) if trial and trial.page == participant.page else None

    def state(self, due: Progress) -> Json:
        settings = design_of(due.participant.study).trials
        return {
            "number": due.trial.number,
            "total": settings.count,
            "target": due.trial.target,
            "look_ms": settings.first_look_ms if due.step == 1 else settings.second_look_ms,
            "rounds": [_as_shown(past) for past in due.rounds],
        }

    def page_state(self, participant: Participant, due: Progress | None) -> Json:
        if due and due.awaits_reply:
            # The AI replies, and that is saved, without the participant's lock.
            request_reply(participant, due.trial, due.rounds)
            due = self.due(participant)
        return super().page_state(participant, due)


TRIALS = CountingTrials()


def _item(address: str, label: str) -> Json:
    return {"item": [{"kind": "picture", "files": [address], "label": label}]}


def _as_shown(past: Round) -> Json:
    shown = {"guess": in_words(past.guess), "ai_set": past.ai_set, "failed": bool(past.ai_failure)}
    return shown | {"ai_words": in_words(past.reply)}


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
