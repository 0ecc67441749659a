"""Make, edit, open, pause, close and copy a study."""

import logging
import re
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from django.db import IntegrityError, transaction
from pydantic import BaseModel

from labeling_study.errors import StudyError
from labeling_study.studies.design.consent_text import has_own_consent
from labeling_study.studies.locks import changing
from labeling_study.studies.models import Cohort, Payment, Study
from labeling_study.studies.tasks import task_of

log = logging.getLogger(__name__)
FROZEN = (
    "The design is frozen, because a real participant has started. Copy the study to change it."
)


def free_slug(slug: str) -> str:
    if not re.fullmatch(r"[a-z0-9][a-z0-9_-]{0,49}", slug, re.IGNORECASE | re.ASCII):
        raise StudyError(f'"{slug}" can\'t be a slug. Use up to 50 letters, digits and hyphens.')
    if Study.objects.filter(slug=slug.lower()).exists():
        raise StudyError(f'The slug "{slug.lower()}" is already in use. Choose another.')
    return slug.lower()


@contextmanager
def new_study(slug: str, task: str, settings: dict[str, Any], **fields: Any) -> Iterator[Study]:
    """A draft, in a transaction in which to add its materials."""
    try:
        with transaction.atomic():
            yield Study.objects.create(slug=free_slug(slug), task=task, settings=settings, **fields)
    except IntegrityError:
        free_slug(slug)
        raise


def obstacles_to_opening(study: Study) -> list[str]:
    recruiting = study.recruiting
    obstacles = {
        "It has the sample consent text. Put your own in study.consent.": not has_own_consent(
            study
        ),
        "People from Prolific need a code to be paid. Set recruiting.completion_code.": (
            recruiting.prolific and not recruiting.completion_code
        ),
        "Its recruiter ids are destroyed, so it can't give one place per person. Copy it.": (
            study.ids_destroyed_at
        ),
    }
    return [text for text, stands in obstacles.items() if stands]


def set_state(study: Study, state: str) -> Study:
    """Only newcomers are turned away. Whoever has started can always finish."""
    if state not in (Study.State.OPEN, Study.State.PAUSED, Study.State.CLOSED):
        raise StudyError("A study can be opened, paused or closed.")
    with changing(study) as study:
        if state == Study.State.OPEN and (obstacles := obstacles_to_opening(study)):
            raise StudyError(" ".join(["The study can't be opened.", *obstacles]))
        study.state = state
    log.info("%s is %s", study, state)
    return study


@contextmanager
def redesigning(study: Study) -> Iterator[Study]:
    # The lock keeps a first participant from starting halfway through a change.
    with changing(study) as study:
        if study.is_frozen:
            raise StudyError(FROZEN)
        yield study


def change_settings(study: Study, design: BaseModel) -> None:
    """A change outside `[recruiting]` deletes previews and simulations, which it would not fit."""
    task, settings = task_of(study), design.model_dump(mode="json")
    with changing(study) as study:
        task.check(study, design)
        if study.settings | {"recruiting": None} != settings | {"recruiting": None}:
            if study.is_frozen:
                raise StudyError(FROZEN)
            test_participants = study.participants.exclude(cohort=Cohort.REAL)
            for participant in test_participants.select_for_update():
                task.erase(participant)
            Payment.objects.filter(participant__in=test_participants).delete()
            study.batches.exclude(cohort=Cohort.REAL).delete()
            test_participants.delete()
            task.delete_test_data(study)
        study.settings = settings
        obstacles = obstacles_to_opening(Study(settings=settings))
        if obstacles and study.state == Study.State.OPEN:
            raise StudyError(" ".join(["The study is open, and could not be so.", *obstacles]))


def copy_study(study: Study, slug: str) -> Study:
    """The copy refuses this study's participants. It needs the recruiter's codes afresh."""
    recruiting = {
        name: "" if name.endswith("_code") else value
        for name, value in study.settings["recruiting"].items()
    }
    settings = study.settings | {"recruiting": recruiting}
    with new_study(slug, study.task, settings, pilot=study) as copy:
        task_of(study).copy(study, copy)
    return copy
