"""Tell a model's present failures from its past ones, and pause a study in which they go on."""

import logging
from collections import defaultdict
from collections.abc import Iterator
from datetime import timedelta

from django.db.models import Exists, OuterRef, QuerySet
from django.template.defaultfilters import pluralize
from django.utils import timezone

from labeling_study.counting.models import LOOKS, Round, Trial
from labeling_study.studies.design.lifecycle import set_state
from labeling_study.studies.models import Cohort, Study

log = logging.getLogger(__name__)
NOT_ASKED = "It was not asked, as its first reply had failed."
FAILURES_TO_PAUSE, LONGEST_OVERLOAD, MAX_REASONS = 6, timedelta(minutes=5), 5


def pause_if_the_model_is_down(study: Study) -> None:
    """Pause a study whose AI keeps failing, so that nobody is recruited for trials without it."""
    study = Study.objects.get(pk=study.pk)
    if study.state != Study.State.OPEN:
        return
    for run in _present_failures(study, Cohort.REAL):
        # A burst of arrivals overloads a server that works, but not for long.
        has_lasted = run and run[0].saved_at < timezone.now() - LONGEST_OVERLOAD
        counted = [failed for failed in run if has_lasted or not failed.is_overload]
        if len(counted) >= FAILURES_TO_PAUSE:
            reason = (
                f"The study paused itself on {timezone.now():%Y-%m-%d at %H:%M} UTC, because the "
                f"AI failed in round {run[0].number} of {len(run)} trials in a row. Correct the "
                "cause, try a preview, and open the study again. "
                f"The last failure: {counted[-1].ai_failure}"
            )
            set_state(study, Study.State.PAUSED, reason)
            log.warning("%s: %s", study, reason)
            return


def problems(study: Study, cohort: str) -> Iterator[tuple[str, bool]]:
    """Yield the latest reasons why the AI gave no reply, each with whether it still applies."""
    present = {failed for run in _present_failures(study, cohort) for failed in run}
    times = defaultdict(list)
    for failed in _failures(study, cohort).reverse():
        times[failed in present, failed.ai_failure].append(failed.saved_at)
    for is_present, reason in sorted(times, key=lambda key: not key[0])[:MAX_REASONS]:
        count, last = len(times[is_present, reason]), times[is_present, reason][0]
        when = f"{count} time{pluralize(count)}, last on {last:%Y-%m-%d at %H:%M} UTC"
        yield f"The AI gave no reply {when}: {reason}", is_present


def _present_failures(study: Study, cohort: str) -> Iterator[list[Round]]:
    """Yield each round's failures since its last reply, and since an open study was opened."""
    for number in LOOKS:
        run = _failures(study, cohort).filter(number=number)
        replies = _rounds(study, cohort).filter(number=number, ai_set__isnull=False)
        if run.exists() and (reply := replies.last()):
            run = run.filter(pk__gt=reply.pk)
        if study.state == Study.State.OPEN and study.state_since:
            run = run.filter(saved_at__gte=study.state_since)
        yield list(run)


def _failures(study: Study, cohort: str) -> QuerySet[Round]:
    return _rounds(study, cohort).exclude(ai_failure="").exclude(ai_failure=NOT_ASKED)


def _rounds(study: Study, cohort: str) -> QuerySet[Round]:
    # Asked so, the database starts from the failures or the newest rounds, not from every person.
    trials = Trial.objects.filter(participant__study=study, participant__cohort=cohort)
    return Round.objects.filter(Exists(trials.filter(pk=OuterRef("trial")))).order_by("pk")
