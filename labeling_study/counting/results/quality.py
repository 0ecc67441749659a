"""Summarise each participant's trials, and flag them by the rules of the paper's C.3."""

from collections import Counter
from collections.abc import Iterator, Sequence

from django.db.models import Prefetch, QuerySet

from labeling_study.counting.models import SUMMARY, Round, Trial
from labeling_study.counting.settings import QualitySettings, design_of
from labeling_study.studies.models import Participant, Study
from labeling_study.studies.tasks import Summary

MIN_TRIALS_TO_FLAG = 4
ROUNDS = Prefetch("rounds", Round.objects.defer("probabilities").order_by("number"))


def flag_rules(quality: QualitySettings) -> dict[str, str]:
    return {
        "same_guess": f"One range as the first guess, or as the final one, in over "
        f"{quality.most_same_guess:.0%} of trials, after {MIN_TRIALS_TO_FLAG} or more.",
        "too_fast": f"A guess in under {quality.least_response_ms} ms. That trial is not analysed.",
        "lost_look": "A look was hidden, or lost to a reload. That trial is not analysed.",
    }


def is_too_fast(rounds: Sequence[Round], quality: QualitySettings) -> bool:
    return any(past.response_ms < quality.least_response_ms for past in rounds)


def has_lost_look(rounds: Sequence[Round]) -> bool:
    return any(past.look in (Round.Look.HIDDEN, Round.Look.LOST) for past in rounds)


def summaries(study: Study, participants: QuerySet[Participant]) -> Iterator[Summary]:
    quality = design_of(study).quality
    scored = Trial.objects.filter(number__isnull=False, step__gt=1).defer("shapes")
    trials = Prefetch("counts", scored.order_by("position").prefetch_related(ROUNDS))
    for person in participants.prefetch_related(trials).iterator(100):
        begun = {trial: list(trial.rounds.all()) for trial in person.counts.all()}
        done = {trial: rounds for trial, rounds in begun.items() if trial.step >= SUMMARY}
        guesses = Counter((end, rounds[end].low) for rounds in done.values() for end in (0, -1))
        flags = {
            "same_guess": len(done) >= MIN_TRIALS_TO_FLAG
            and max(guesses.values()) / len(done) > quality.most_same_guess,
            "too_fast": any(is_too_fast(rounds, quality) for rounds in begun.values()),
            "lost_look": any(map(has_lost_look, begun.values())),
        }
        yield Summary(
            person,
            [sum(past.response_ms for past in rounds) for rounds in done.values()],
            [flag for flag, is_raised in flags.items() if is_raised],
            sum(trial.truth in rounds[-1].guess for trial, rounds in done.items()),
        )
