"""The steps of a labeling trial. The paper's trials have only the answer."""

from pydantic import Field

from labeling_study.labeling.design.settings import TASK
from labeling_study.labeling.models import Trial
from labeling_study.labeling.trials import timing
from labeling_study.labeling.trials.answers import AnswerStep
from labeling_study.labeling.trials.closing import CLOSING_STEPS
from labeling_study.labeling.trials.screen import Screen
from labeling_study.studies.flow.api import MAX_MS
from labeling_study.studies.flow.steps import Json, LookKind, Place, StepKind, Trials, png_address
from labeling_study.studies.models import Participant
from labeling_study.studies.payments.money import format_money
from labeling_study.studies.sql import one_row

_DUE = (
    "SELECT * FROM labeling_trial WHERE participant_id = %s AND (step <= steps OR closing <> '') "
    "ORDER BY position LIMIT 1"
)
# How often a simulated participant asks for advice that is behind a button. It is invented.
REQUEST_RATE = 0.6


class Look(LookKind[Trial]):
    def is_due(self, trial: Trial) -> bool:
        return timing.awaits_look(trial)

    def save(self, trial: Trial, sent: Place) -> Json:
        timing.mark_served(trial)
        folder, blocks = trial.bundle.folder, trial.bundle.candidates[trial.candidate].blocks
        addresses = {f: png_address((folder / f).read_bytes()) for b in blocks for f in b.files}
        return {"item": [block.for_page([addresses[f] for f in block.files]) for block in blocks]}


class AdviceRequest(Place):
    """A request for advice that is held back. `response_ms` counts from the trial's start."""

    response_ms: int = Field(ge=0, le=MAX_MS)


class Reveal(StepKind[Trial]):
    """Hands the advice over in the middle of the final answer's step, which goes on."""

    action, reply = "advice", AdviceRequest
    is_optional = True

    def is_due(self, trial: Trial) -> bool:
        return trial.step == trial.steps and timing.is_held(trial) and not timing.awaits_look(trial)

    def save(self, trial: Trial, sent: AdviceRequest) -> None:
        if timing.waits(trial)["delay_ms"] <= timing.TOLERANCE_MS:
            Trial.objects.filter(pk=trial.pk).update(advice_ms=sent.response_ms)

    def simulate(self, trial: Trial, state: Json) -> Json:
        first = trial.previous_answer.response_ms if trial.previous_answer else 0
        return {"response_ms": first + round(1000 * (trial.condition_settings.delay_seconds or 0))}


class LabelingTrials(Trials[Trial]):
    task, api = TASK, "api/"
    steps = {"look": Look(), "answer": AnswerStep(), "reveal": Reveal(), **CLOSING_STEPS}

    def due(self, participant: Participant) -> Trial | None:
        if trial := one_row(Trial, _DUE, [participant.pk]):
            trial.participant = participant
        return trial if trial and trial.page == participant.page else None

    def state(self, trial: Trial) -> Json:
        return Screen(trial).for_page() | {
            "kind": trial.kind,
            "number": trial.number,
            "total": trial.design.trial_count,
            "practice_number": trial.practice_number,
            "practice_total": trial.design.trials.practice,
            "steps": trial.steps,
            "look_ms": timing.look_ms(trial),
            "adviser_name": trial.condition_settings.adviser_name,
            "options": trial.options if len(trial.options) < len(trial.bundle.tree) else None,
        }

    def simulated_step(self, trial: Trial, state: Json) -> StepKind[Trial]:
        draw = trial.participant.rng_for("simulated request", trial.position).random()
        is_revealed = state.get("held") == "delay" or (state.get("held") and draw < REQUEST_RATE)
        return self.steps["reveal" if is_revealed else state["step_kind"]]

    def page_state(self, participant: Participant, trial: Trial | None) -> Json:
        # New earnings would tell, before the questions on it, whether an answer was right.
        study, may_tell = participant.study, trial and trial.closing != "questions"
        is_told = may_tell and study.pays and study.materials.design.trials.earnings == "running"
        earnings = format_money(participant.earnings, study) if is_told else None
        return super().page_state(participant, trial) | {"earnings": earnings}


TRIALS = LabelingTrials()
