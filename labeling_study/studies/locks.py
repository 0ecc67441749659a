"""Find and lock rows. A study is locked before any of its participants, never after.

A participant's every request comes through here. These statements are written out because the ORM
takes several times as long to compose them as the database takes to run them. Once found,
the study sets the language of the request.
"""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from django.db import connection, transaction
from django.http import Http404
from django.utils import timezone

from labeling_study.studies.language.active import adopt
from labeling_study.studies.models import Participant, Study, new_token
from labeling_study.studies.sql import one_row

_REVISION = "(SELECT revision FROM studies_study WHERE studies_study.id = study_id) AS revision"
_FIND = f'SELECT *, {_REVISION} FROM studies_participant WHERE "key" = %s'
_MARK_ACTIVE = (
    'UPDATE studies_participant SET last_seen_at = %s, has_left = %s WHERE "key" = %s '
    f"RETURNING *, {_REVISION}"
)


def find_study(slug: str) -> Study:
    for pk, revision in Study.objects.filter(slug=slug).values_list("pk", "revision"):
        study = Study.at(pk, revision)
        adopt(study.language)
        return study
    raise Http404


def find_participant(slug: str, key: str, task: str | None = None) -> Participant:
    """Return the participant with this key. With `task`, only in a study of that task."""
    return _with_study(one_row(Participant, _FIND, [key]), slug, task)


@contextmanager
def mark_active(
    slug: str, key: str, leaving: bool = False, task: str | None = None
) -> Iterator[Participant]:
    """Lock a participant for their own request, and note that they are still there."""
    with transaction.atomic():
        # Two tabs can submit at once. The update takes the row's lock, so the second waits here and
        # then reads the page and the bonus that the first left.
        now = connection.ops.adapt_datetimefield_value(timezone.now())
        yield _with_study(one_row(Participant, _MARK_ACTIVE, [now, leaving, key]), slug, task)


def _with_study(participant: Any, slug: str, task: str | None) -> Participant:
    if participant:
        participant.study = Study.at(participant.study_id, participant.revision)
        if participant.study.slug == slug and task in (None, participant.study.task):
            adopt(participant.study.language)
            return participant
    raise Http404


@contextmanager
def locked(study: Study) -> Iterator[Study]:
    """Lock a study, so that nobody else is admitted, paid or erased, and yield it as it is."""
    with transaction.atomic():
        row = Study.objects.select_for_update(no_key=True).filter(pk=study.pk)
        yield Study.at(study.pk, row.values_list("revision", flat=True).get())


@contextmanager
def changing(study: Study) -> Iterator[Study]:
    """Lock a study, yield a copy of it to change, and save that at the end."""
    with transaction.atomic():
        fresh = Study.objects.select_for_update(no_key=True).get(pk=study.pk)
        yield fresh
        fresh.revision = new_token()
        fresh.save()
