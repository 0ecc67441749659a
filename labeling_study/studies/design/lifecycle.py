"""Make, edit, open, pause, close and copy a study."""

import logging
import re
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from django.conf import settings as server
from django.db import IntegrityError, transaction
from django.template.defaultfilters import pluralize
from django.utils import timezone
from django.utils.text import slugify
from pydantic import BaseModel

from labeling_study.errors import StudyError
from labeling_study.hosting.data_folder import copy_uploads, delete_uploads
from labeling_study.studies.design.consent_text import has_own_consent
from labeling_study.studies.locks import changing
from labeling_study.studies.models import Cohort, Payment, Study, this_release
from labeling_study.studies.records import save_record
from labeling_study.studies.tasks import task_of
from user_errors import phrase

log = logging.getLogger(__name__)
FROZEN = (
    "The design is frozen, because a real participant has started. Copy the study to change it."
)


class WouldDeleteError(StudyError):
    """A change of the design would delete previews or simulated participants."""


def free_slug(slug: str) -> str:
    if not re.fullmatch(r"[a-z0-9][a-z0-9_-]{0,49}", slug, re.IGNORECASE | re.ASCII):
        example = slugify(slug)[:50] or "my-study"
        remedy = f"Use up to 50 letters, digits and hyphens, as in {example}."
        raise StudyError(f'"{slug}" can\'t be in a link.', remedy)
    if Study.objects.filter(slug=slug.lower()).exists():
        remedy = "Choose another, or delete that study on its Manage page in the console."
        raise StudyError(f'The name "{slug.lower()}" is already in use.', remedy)
    return slug.lower()


@contextmanager
def new_study(slug: str, task: str, settings: dict[str, Any], **fields: Any) -> Iterator[Study]:
    """Yield a new draft, inside a transaction in which to add its materials."""
    try:
        with transaction.atomic():
            yield Study.objects.create(slug=free_slug(slug), task=task, settings=settings, **fields)
    except IntegrityError:
        free_slug(slug)
        raise


def obstacles_to_opening(study: Study) -> dict[str, str]:
    """Return what keeps a study from being opened, by the setting to change."""
    recruiting, obstacles = study.recruiting, {}
    if not has_own_consent(study):
        obstacles["study.consent"] = phrase(
            "It has the sample consent text. Put your own in {study.consent}.",
            page="There is only a sample consent text so far. Write your own.",
        )
    if recruiting.prolific and not (recruiting.completion_code or recruiting.finish_url):
        obstacles["recruiting.completion_code"] = phrase(
            "People from Prolific need a code to be paid. Set {recruiting.completion_code}."
        )
    if recruiting.signed_links and not (recruiting.prolific_study and server.PROLIFIC_TOKEN):
        obstacles["recruiting.signed_links"] = phrase(
            "To check signed links, set {recruiting.prolific_study}, and give the server "
            "LABELING_STUDY_PROLIFIC_TOKEN. Or turn off {recruiting.signed_links}."
        )
    if study.ids_destroyed_at:
        obstacles[""] = (
            "The recruiter ids are destroyed, so people could come twice. Copy the study."
        )
    return obstacles


def set_state(study: Study, state: str, reason: str = "") -> Study:
    """Open, pause or close a study. Whoever has started can always finish."""
    if state not in (Study.State.OPEN, Study.State.PAUSED, Study.State.CLOSED):
        raise StudyError("A study can be opened, paused or closed.")
    with changing(study) as study:
        if state == Study.State.OPEN and (obstacles := obstacles_to_opening(study)):
            raise StudyError("The study can't be opened.", *obstacles.values())
        study.state, study.state_since, study.state_reason = state, timezone.now(), reason
        if state == Study.State.OPEN:
            study.is_archived = False
            transaction.on_commit(lambda: delete_uploads(study.token))
    log.info("%s is %s", study, state)
    return study


def set_archived(study: Study, is_archived: bool) -> Study:
    """List a study apart from the others, or with them again. No archived study is open."""
    with transaction.atomic():
        with changing(study) as study:
            study.is_archived = is_archived
        is_recruiting = is_archived and study.state == Study.State.OPEN
        return set_state(study, Study.State.CLOSED) if is_recruiting else study


def rename(study: Study, name: str) -> Study:
    """Change the name that the console lists a study under. With none, that is its slug."""
    name = " ".join(name.split())
    if len(name) > 100 or not name.isprintable():
        raise StudyError("A study's name has up to 100 letters, digits and signs.")
    others = Study.objects.exclude(pk=study.pk)
    if name.casefold() in (other.listed_as.casefold() for other in others):
        raise StudyError(f'Another study is listed as "{name}". Choose another name.')
    with changing(study) as study:
        study.name = name
    return study


@contextmanager
def redesigning(study: Study) -> Iterator[Study]:
    # The lock keeps a first participant from starting halfway through a change.
    with changing(study) as study:
        if study.is_frozen:
            raise StudyError(FROZEN)
        yield study


def change_settings(study: Study, design: BaseModel, delete_test_data: bool = False) -> None:
    """Save new settings. A change outside `[recruiting]` is a change of the design.

    Previews and simulated participants would not fit a new design. They are deleted if
    `delete_test_data` allows it, and otherwise `WouldDeleteError` is raised.
    """
    task = task_of(study)
    with changing(study) as study:
        task.check(study, design)
        settings = task.completed(study, design).model_dump(mode="json")
        # Parsed values are compared, so that neither a newer setting nor 5.5 for 5.50 is a change.
        stored, design = map(task.settings_model.from_stored, (study.settings, settings))
        if stored.model_dump(exclude={"recruiting"}) == design.model_dump(exclude={"recruiting"}):
            settings = study.settings | {"recruiting": settings["recruiting"]}
        elif study.is_frozen:
            raise StudyError(FROZEN)
        else:
            study.designed_with = this_release()
            _delete_test_participants(study, delete_test_data)
        obstacles = obstacles_to_opening(Study(settings=settings))
        if obstacles and study.state == Study.State.OPEN:
            remedy = "An open study can't have these settings. Correct them, or pause it first."
            raise StudyError(remedy, *obstacles.values())
        study.settings = settings
        transaction.on_commit(lambda: save_record(study))


def _delete_test_participants(study: Study, is_allowed: bool) -> None:
    task, test_participants = task_of(study), study.participants.exclude(cohort=Cohort.REAL)
    counts = Counter(test_participants.values_list("cohort", flat=True))
    if counts and not is_allowed:
        listed = " and ".join(f"{count} {cohort}" for cohort, count in sorted(counts.items()))
        raise WouldDeleteError(
            f"Nothing is saved yet. This changes the design, so its {listed} "
            f"participant{pluralize(counts.total())} would be deleted, with their answers."
        )
    for participant in test_participants.select_for_update():
        task.erase(participant)
    Payment.objects.filter(participant__in=test_participants).delete()
    study.batches.exclude(cohort=Cohort.REAL).delete()
    test_participants.delete()
    task.delete_test_data(study)


def copy_study(study: Study, slug: str) -> Study:
    """Make a draft with the same design, which refuses this study's participants."""
    # The recruiter gives each study its own completion codes, finishing address and id.
    recruiting = {
        name: "" if name.endswith(("_code", "finish_url", "prolific_study")) else value
        for name, value in study.settings["recruiting"].items()
    }
    settings = study.settings | {"recruiting": recruiting}
    with new_study(slug, study.task, settings, pilot=study) as copy:
        task_of(study).copy(study, copy)
    copy_uploads(study.token, copy.token)
    return copy
