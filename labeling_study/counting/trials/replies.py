"""Get the AI's reply to a guess. Call these outside any transaction: the guess is saved already."""

import logging
import sys
from datetime import timedelta
from threading import Thread

from django.conf import settings
from django.db import connections
from django.db.models import QuerySet
from django.utils import timezone

from labeling_study.counting.models import Round, Trial
from labeling_study.counting.settings import CountingFile, design_of
from labeling_study.counting.trials import failures
from labeling_study.counting.trials.conditions import conditions_of
from labeling_study.errors import StudyError
from labeling_study.studies.models import Participant
from multi_round import agents
from multi_round.calibration.probabilities import normalised
from multi_round.errors import CollaborationError, ReplyFailed, ReplyLate, ServerBusy
from multi_round.language.calls import Calls
from multi_round.shapes.counter import PixelCounter
from multi_round.shapes.pictures import ai_view
from multi_round.shapes.scenes import SIGHTS
from user_errors import phrase

log = logging.getLogger(__name__)
TRIES = 2
# For each try: connecting, and the pauses around it.
SPARE_SECONDS = 15


def check_server(design: CountingFile) -> None:
    """Refuse a vision model on a host that has no server for it.

    The address and the key are the host's, so that no study.toml can send a key elsewhere.
    """
    if design.ai.model:
        from multi_round.language.server import check_address

        try:
            check_address(settings.AI_URL)
        except CollaborationError as error:
            problem = phrase("{ai.model} needs LABELING_STUDY_AI_URL on this host.")
            raise StudyError(problem, str(error)) from None


def request_reply(trial: Trial, rounds: list[Round]) -> None:
    """Ask the AI to reply. The built-in one does so at once, and a model in a thread."""
    ai = design_of(trial.participant.study).ai
    if not ai.model:
        _reply(trial, rounds)
        return
    # One process takes the call on. If it dies, another does when the call's time has run out.
    now, last = timezone.now(), rounds[-1]
    expired = now - timedelta(seconds=TRIES * (2 * ai.timeout_seconds + SPARE_SECONDS))
    is_free = last.asked_at is None or last.asked_at < expired
    if is_free and _unanswered(last).filter(asked_at=last.asked_at).update(asked_at=now):
        Thread(target=_reply_in_background, args=(trial, rounds), daemon=True).start()


def _unanswered(last: Round) -> QuerySet[Round]:
    return Round.objects.filter(pk=last.pk, ai_set__isnull=True, ai_failure="")


def _reply_in_background(trial: Trial, rounds: list[Round]) -> None:
    try:
        _reply(trial, rounds)
        failures.pause_if_the_model_is_down(trial.participant.study)
    # Whatever went wrong, the participant must be able to go on.
    except Exception:
        log.exception("%s: the AI's reply was lost", trial.participant.study)
        _unanswered(rounds[-1]).update(ai_failure="An error on this server. See its log.")
    finally:
        connections.close_all()


def _reply(trial: Trial, rounds: list[Round]) -> None:
    """Ask the AI, and save its set unless another process has saved one first."""
    participant, (*before, last) = trial.participant, rounds
    seed = participant.rng_for("noise", trial.position).getrandbits(64)
    history = [agents.Round(agents.Proposal(r.guess), r.reply) for r in before]
    try:
        if any(past.ai_failure for past in before):
            raise ReplyFailed(failures.NOT_ASKED)
        view = ai_view(trial.scene, design_of(participant.study).ai.noise_share, seed)
        # Its first reply is its own, as in the paper.
        proposal = agents.Proposal(last.guess) if before else None
        advice = _assistant(participant).advise(view, history, proposal)
    except (ReplyFailed, CollaborationError) as error:
        log.warning("%s: the AI failed. %s", participant.study, error)
        is_overload, reason = isinstance(error, ServerBusy | ReplyLate), str(error)[:1000]
        _unanswered(last).update(ai_failure=reason.replace("\0", ""), is_overload=is_overload)
        return
    policy = conditions_of(participant.study)[participant.arm].policy
    probabilities = normalised(policy.labels, advice.probabilities)
    ai_set = policy.prediction_set(trial.thresholds, [r.guess for r in rounds], probabilities)
    _unanswered(last).update(ai_set=sorted(ai_set), probabilities=probabilities)


def _assistant(participant: Participant) -> agents.Assistant:
    study, ai = participant.study, design_of(participant.study).ai
    if not ai.model:
        return PixelCounter(SIGHTS[ai.counter].share_seen)
    from multi_round.language.chat import ChatAgent
    from multi_round.language.server import ChatServer, ModelChoice

    (folder := settings.HOME / "calls").mkdir(exist_ok=True)
    # The trials that have been dealt bound the calls, so there is no other cap.
    calls = Calls(folder / f"{study.token}-{participant.cohort}.sqlite3", sys.maxsize)
    options = ai.timeout_seconds, ai.max_tokens, ai.reasoning_effort
    choice = ModelChoice(ai.model, settings.AI_URL, settings.AI_KEY_VARIABLE, *options)
    return ChatAgent(ChatServer(choice, calls, TRIES, patience=TRIES * ai.timeout_seconds))
