"""Destroy a study's recruiter ids, once everyone has been paid."""

import logging
from collections.abc import Iterable
from datetime import datetime

from django.utils import timezone

from labeling_study.errors import StudyError
from labeling_study.studies.locks import changing
from labeling_study.studies.models import NO_ID, PastParticipant, Study
from labeling_study.studies.payments.ledger import obstacle_to_closing_accounts
from labeling_study.studies.privacy.erasure import remove_traces
from labeling_study.studies.privacy.scrubbing import scrub, shuffle_pseudonyms
from labeling_study.studies.records import save_record

log = logging.getLogger(__name__)


def obstacle_to_destroying_ids(study: Study) -> str | None:
    if study.state != Study.State.CLOSED:
        return "Close the study first."
    return obstacle_to_closing_accounts(study)


def destroy_ids(study: Study) -> None:
    """Destroy the ids, and scrub the rest. Where the ids are already gone, only scrub."""
    with changing(study) as study:
        if obstacle := obstacle_to_destroying_ids(study):
            raise StudyError(f"The ids were not destroyed. {obstacle}")
        digests = id_digests(study)
        forget_ids(study, study.ids_destroyed_at or timezone.now())
    scrub(study, digests)
    with changing(study) as study:
        # The second click of a double click must not change the pseudonyms again.
        if not study.scrubbed_at:
            shuffle_pseudonyms(study)
            study.scrubbed_at = timezone.now()
    save_record(study)
    remove_traces()
    log.info("%s: the recruiter ids were destroyed", study)


def id_digests(study: Study) -> dict[int, str]:
    """Return the digest of each real participant's id, by their primary key, while it is known."""
    return {person.pk: person.id_digest for person in study.real_participants.exclude(NO_ID)}


def remember_digests(digests: Iterable[str]) -> list[str]:
    """Store digests for copies to refuse. They are sorted, so that their order tells nothing."""
    ordered = sorted(set(digests))
    PastParticipant.objects.bulk_create(map(PastParticipant, ordered), ignore_conflicts=True)
    return ordered


def forget_ids(study: Study, at: datetime) -> None:
    """Delete all that ties a pseudonym to a recruiter's id. The study must be `changing`."""
    remember_digests(id_digests(study).values())
    study.participants.update(recruiter_id="", session_digest="", missing_id_digest="")
    study.ids_destroyed_at, study.state = at, Study.State.CLOSED
