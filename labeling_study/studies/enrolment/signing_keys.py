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
    lock: threading.Lock = field(default_factory=threading.Lock)


_CACHES: dict[str, _Cache] = defaultdict(_Cache)


def signing_keys(study: Study, max_age: float = KEEP_SECONDS) -> SigningKeys:
    """Return the keys from Prolific's API, at most `max_age` seconds old, or else the pasted ones.

    While Prolific can't be reached, the last keys stay in use, and it is tried once a minute.
    """
    recruiting = study.recruiting
    if is_connected(study):
        cache = _CACHES[recruiting.prolific_study]
        # Hundreds arrive together, and one fetch serves them all.
        with cache.lock:
            now = time.time()
            if now - cache.fetched_at > max_age and now - cache.tried_at > RETRY_SECONDS:
                cache.tried_at = now
                try:
                    cache.fetched, cache.fetched_at = _fetch(recruiting.prolific_study), now
                except (ProlificError, ValueError) as error:
                    log.error("%s: Prolific's signing keys were not fetched: %s", study, error)
        if cache.fetched:
            return cache.fetched
    pasted = read_public_keys(recruiting.public_keys) if recruiting.public_keys else []
    return SigningKeys(pasted, recruiting.prolific_workspace)


def _fetch(study_id: str) -> SigningKeys:
    with connect(study_id, in_a_hurry=True) as prolific:
        keys = read_public_keys(prolific.public_keys())
        return SigningKeys(keys, prolific.workspace(prolific.study()))
