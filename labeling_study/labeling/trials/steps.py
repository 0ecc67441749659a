"""The steps of a labeling trial. The paper's trials have only the answer."""

from labeling_study.labeling.design.answering import Asked
from labeling_study.labeling.design.settings import TASK
from labeling_study.labeling.models import Trial
from labeling_study.labeling.trials.answers import AnswerStep
from labeling_study.labeling.trials.closing import CLOSING_STEPS
from labeling_study.labeling.trials.holding import Reveal
from labeling_study.labeling.trials.practice import practice_number
from labeling_study.labeling.trials.timing import awaits_look, look_ms, mark_served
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
        return awaits_look(trial)

    def save(self, trial: Trial, sent: Place) -> Json:
        mark_served(trial)
        bundle = trial.participant.study.materials.bundle
        item = [
            block.for_page([png_address((bundle.folder / f).read_bytes()) for f in block.files])
            for block in bundle.candidates[trial.candidate].blocks
        ]
        return {"item": item}


REVEAL = Reveal()


class LabelingTrials(Trials[Trial]):
    task, api = TASK, "api/"
    steps = {"look": Look(), "answer": AnswerStep(), "reveal": REVEAL, **CLOSING_STEPS}

    def due(self, participant: Participant) -> Trial | None:
        if not (trial := one_row(Trial, _DUE, [participant.pk])):
            return None
        trial.participant = participant
        return trial if trial.page == participant.page else None

    def state(self, trial: Trial) -> Json:
        design = trial.participant.study.materials.design
        asked = Asked(trial, None)
        return {
            "kind": trial.kind,
            "number": trial.number,
            "total": design.trial_count,
            "practice_number": practice_number(trial),
            "practice_total": design.trials.practice,
            "steps": trial.steps,
            "look_ms": look_ms(trial),
            "adviser_name": trial.condition_settings.adviser_name,
            "options": asked.options if len(asked.options) < asked.classes else None,
        }

    def takes(self, step: StepKind[Trial], trial: Trial) -> bool:
        return step.is_due(trial) if step is REVEAL else super().takes(step, trial)

    def simulated_step(self, trial: Trial, state: Json) -> StepKind[Trial]:
        if held := state.get("held"):
            draw = trial.participant.rng_for("simulated request", trial.position).random()
            if held == "delay" or draw < REQUEST_RATE:
                return REVEAL
        return super().simulated_step(trial, state)

    def page_state(self, participant: Participant, trial: Trial | None) -> Json:
        study = participant.study
        is_running = trial and study.pays and study.materials.design.trials.earnings == "running"
        # New earnings would tell, before the questions on it, whether an answer was right.
        is_told = is_running and trial and trial.closing != "questions"
        earnings = format_money(participant.earnings, study) if is_told else None
        return super().page_state(participant, trial) | {"earnings": earnings}


TRIALS = LabelingTrials()
