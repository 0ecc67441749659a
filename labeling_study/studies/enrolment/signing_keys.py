"""The keys with which Prolific signs a study's links, and the workspace that they must name."""

import logging
import threading
import time
from collections import defaultdict
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from labeling_study.studies.design.public_keys import read_public_keys
from labeling_study.studies.enrolment.prolific_api import ProlificError, connect, is_connected
from labeling_study.studies.models import Study

log = logging.getLogger(__name__)
KEEP_SECONDS, RETRY_SECONDS = 24 * 3600, 60


class SigningKeys(NamedTuple):
    keys: list[Any]
    workspace: str


@dataclass
class _Cache:
    """What one process last fetched for a study on Prolific."""

    fetched: SigningKeys | None = None
    fetched_at: float = 0
    tried_at: float = 0
    tries: int = 0
    lock: threading.Lock = field(default_factory=threading.Lock)


_CACHES: dict[str, _Cache] = defaultdict(_Cache)


def signing_keys(study: Study, none_fits: bool = False) -> SigningKeys:
    """Return the keys from Prolific's API, or else the pasted ones.

    They are fetched daily, and while Prolific can't be reached the last ones stay in use. If
    `none_fits` a link, they are fetched unless that succeeded in the last minute.
    """
    recruiting = study.recruiting
    if is_connected(study):
        cache, now = _CACHES[recruiting.prolific_study], time.time()
        age, tries = now - cache.fetched_at, cache.tries
        is_old = age > KEEP_SECONDS and now - cache.tried_at > RETRY_SECONDS
        if not cache.fetched or is_old or (none_fits and age > RETRY_SECONDS):
            # Hundreds arrive together, and one try serves all who waited for it.
            with cache.lock:
                if cache.tries == tries:
                    try:
                        cache.fetched, cache.fetched_at = _fetch(recruiting.prolific_study), now
                    except (ProlificError, ValueError) as error:
                        log.error("%s: Prolific's signing keys were not fetched: %s", study, error)
                    cache.tries, cache.tried_at = tries + 1, now
        if cache.fetched:
            keys, workspace = cache.fetched
            return SigningKeys(keys, workspace or recruiting.prolific_workspace)
    pasted = read_public_keys(recruiting.public_keys) if recruiting.public_keys else []
    return SigningKeys(pasted, recruiting.prolific_workspace)


def _fetch(study_id: str) -> SigningKeys:
    with connect(study_id, in_a_hurry=True) as prolific:
        keys = read_public_keys(prolific.public_keys())
        return SigningKeys(keys, prolific.workspace(prolific.study()))
