"""The steps of a counting trial."""

from collections.abc import Iterable
from itertools import groupby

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


class Waiting(StepKind[Trial]):
    """A step in which the page only says that it is still there, until another is due."""

    action = "waits"

    def save(self, trial: Trial, sent: Place) -> None:
        return


class Reply(Waiting):
    def is_due(self, trial: Trial) -> bool:
        asked = (past for past in trial.played if past.number in LOOKS)
        return any(past.ai_set is None and not past.ai_failure for past in asked)


class Queue(Waiting):
    def is_due(self, trial: Trial) -> bool:
        return bool(trial.ahead)

    def state(self, trial: Trial) -> Json:
        minutes = turns.minutes_to_wait(trial.participant, trial.ahead)
        return {"ahead": len(trial.ahead), "minutes": minutes}


class Look(LookKind[Trial]):
    def is_due(self, trial: Trial) -> bool:
        return trial.step in LOOKS and trial.looks_served < trial.step

    def state(self, trial: Trial) -> Json:
        is_first = bool(trial.number) and trial.step == 1
        return {"needs_turn": is_first and turns.takes_turns(trial.participant)}

    def save(self, trial: Trial, sent: Place) -> Json:
        trial.looks_served = trial.step
        trial.save(update_fields=["looks_served"])
        return _item(png_address(picture(trial.scene)), _("The picture appears here briefly"))


class Guessing(StepKind[Trial]):
    action, reply = "guesses", Guess

    def is_due(self, trial: Trial) -> bool:
        return trial.step <= FINAL

    def save(self, trial: Trial, guess: Guess) -> None:
        participant = trial.participant
        saved = Round(trial=trial, number=trial.step, low=guess.low, response_ms=guess.response_ms)
        if trial.step in LOOKS:
            saved.look = Round.Look.LOST
            if seen := guess.exposure:
                saved.look, saved.exposure_ms = seen.look, seen.ms
                saved.frames, saved.frame_ms = seen.frames, seen.frame_ms
        saved.saved_at = timezone.now()
        condition, cohort = conditions_of(participant.study)[participant.arm], participant.cohort
        if trial.step == LOOKS[0]:
            begin_dialogue(condition, cohort, trial)
        if trial.step == FINAL and trial.number:
            settings = design_of(participant.study).trials
            if not any(past.ai_failure for past in trial.played):
                sets = [r.guess for r in trial.played], [r.reply for r in trial.played]
                # Someone who lost their turn can come back to their trial. Of two, one then counts.
                may_overlap = not settings.one_at_a_time
                finish_dialogue(condition, cohort, trial, sets, trial.truth, may_overlap)
            if trial.truth in saved.guess:
                participant.bonus += settings.bonus_per_correct
                participant.save(update_fields=["bonus"])
        saved.save()
        trial.step += 1
        trial.save()

    def is_out_of_date(self, participant: Participant, guess: Guess, due: Trial | None) -> bool:
        own = Round.objects.filter(trial__participant=participant, trial__position=guess.position)
        same = own.filter(number=guess.step, low=guess.low, response_ms=guess.response_ms)
        return not same.exists()

    def simulate(self, trial: Trial, state: Json) -> Json:
        draws, frames = trial.participant.rng_for, round(state["look_ms"] * 0.06)
        rng, ai_sets = draws("count", trial.position), [past.ai_set for past in trial.played]
        return {
            "low": simulated.guess(draws("simulated"), rng, trial.truth, ai_sets),
            "response_ms": round(2500 * rng.lognormvariate(0, 0.5)),
            "exposure": {"ms": frames / 0.06, "frames": frames, "frame_ms": 1 / 0.06},
        }


class Summary(StepKind[Trial]):
    def is_due(self, trial: Trial) -> bool:
        return trial.step == SUMMARY

    def state(self, trial: Trial) -> Json:
        item = _item(f"counted/{trial.position}/", _("The picture whose shapes you counted"))
        return item | {"truth": trial.truth, "is_correct": trial.truth in trial.played[-1].guess}

    def save(self, trial: Trial, sent: Place) -> None:
        trial.step = DONE
        trial.save(update_fields=["step"])


class CountingTrials(Trials[Trial]):
    task, api = TASK, "api/counting/"
    steps = {
        "reply": Reply(),
        "queue": Queue(),
        "look": Look(),
        "guess": Guessing(),
        "summary": Summary(),
    }

    def due(self, participant: Participant) -> Trial | None:
        trial = participant.counts.filter(step__lt=DONE).order_by("position").first()
        if trial is None or trial.page != participant.page:
            return None
        if trial.number and not trial.looks_served:
            trial.ahead = turns.people_ahead(participant)
        return trial

    def state(self, trial: Trial) -> Json:
        settings = design_of(trial.participant.study).trials
        return {
            "number": trial.number,
            "total": settings.count,
            "target": trial.target,
            "look_ms": settings.first_look_ms if trial.step == 1 else settings.second_look_ms,
            "rounds": [_as_shown(past) for past in trial.played],
        }

    def page_state(self, participant: Participant, trial: Trial | None) -> Json:
        if trial and self.steps["reply"].is_due(trial):
            # The AI replies, and that is saved, without the participant's lock.
            request_reply(trial, trial.played)
            trial = self.due(participant)
        return super().page_state(participant, trial)


TRIALS = CountingTrials()


def _item(address: str, label: str) -> Json:
    return {"item": [{"kind": "picture", "files": [address], "label": label}]}


def _as_shown(past: Round) -> Json:
    words = {"guess": in_words(past.guess), "ai_words": in_words(past.reply)}
    return words | {"ai_set": past.ai_set, "failed": bool(past.ai_failure)}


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
