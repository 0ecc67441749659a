"""Summarise each participant's trials, and flag them by the rules of the paper's C.3."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from typing import Any

from django.db.models import QuerySet

from labeling_study.counting.models import RANGE, SUMMARY, Round, Trial
from labeling_study.counting.settings import QualitySettings, design_of
from labeling_study.studies.export.tables import in_groups
from labeling_study.studies.models import Participant, Study
from labeling_study.studies.tasks import Summary

MIN_TRIALS_TO_FLAG = 4


def flag_rules(study: Study) -> dict[str, str]:
    quality = design_of(study).quality
    return {
        "same_guess": f"One range as the first guess, or as the final one, in over "
        f"{quality.most_same_guess:.0%} of trials, after {MIN_TRIALS_TO_FLAG} or more.",
        "too_fast": f"A guess in under {quality.least_response_ms} ms. That trial is not analysed.",
        "lost_look": "A look was hidden, or lost to a reload. That trial is not analysed.",
    }


def trial_flags(rounds: Sequence[Round], quality: QualitySettings) -> dict[str, bool]:
    return {
        "too_fast": any(past.response_ms < quality.least_response_ms for past in rounds),
        "lost_look": any(past.look in (Round.Look.HIDDEN, Round.Look.LOST) for past in rounds),
    }


def summaries(study: Study, participants: QuerySet[Participant]) -> Iterator[Summary]:
    quality = design_of(study).quality
    for people in in_groups(participants):
        scored = Trial.objects.filter(participant__in=people, number__isnull=False, step__gt=1)
        # Plain rows are read several times as fast as models.
        rounds = Round.objects.filter(trial__in=scored).order_by("trial__position", "number")
        fields = ("trial__participant", "trial", "trial__step", "trial__truth")
        trials: dict[int, dict[int, list[Any]]] = defaultdict(lambda: defaultdict(list))
        for row in rounds.values_list(*fields, "low", "response_ms", "look", named=True):
            trials[row.trial__participant][row.trial].append(row)
        for person in people.values():
            yield _summary(person, list(trials[person.pk].values()), quality)


def _summary(person: Participant, begun: list[list[Any]], quality: QualitySettings) -> Summary:
    done = [rounds for rounds in begun if rounds[0].trial__step >= SUMMARY]
    guesses = Counter((end, rounds[end].low) for rounds in done for end in (0, -1))
    share = max(guesses.values()) / len(done) if len(done) >= MIN_TRIALS_TO_FLAG else 0
    flags = {"same_guess": share > quality.most_same_guess}
    flags |= trial_flags([past for rounds in begun for past in rounds], quality)
    times = [sum(past.response_ms for past in rounds) for rounds in done]
    correct = sum(0 <= last.trial__truth - last.low < RANGE for *_, last in done)
    return Summary(person, times, [flag for flag in flags if flags[flag]], correct)
