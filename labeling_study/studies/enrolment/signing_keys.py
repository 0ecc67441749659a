"""The keys with which Prolific signs a study's links, and the workspace that they must name."""

import logging
import threading
import time
from collections import defaultdict
from dataclasses import dataclass, field
from typing import Any

from labeling_study.studies.design.public_keys import read_public_keys
from labeling_study.studies.enrolment.prolific_api import Prolific, ProlificError, is_connected
from labeling_study.studies.models import Study

log = logging.getLogger(__name__)
KEEP_SECONDS, RETRY_SECONDS = 24 * 3600, 60


@dataclass
class _Cache:
    """What one process last fetched for a study on Prolific."""

    keys: str = ""
    workspace: str = ""
    fetched_at: float = 0
    tried_at: float = 0
    lock: threading.Lock = field(default_factory=threading.Lock)


_CACHES: dict[str, _Cache] = defaultdict(_Cache)


def signing_keys(study: Study, none_fits: bool) -> tuple[list[Any], str]:
    """Return the keys and the workspace from Prolific's API, or else those in the settings.

    They are fetched daily, and the last ones stay in use while Prolific can't be reached. If
    `none_fits` a link, they are fetched again, unless they are under a minute old.
    """
    cache, now = _CACHES[study.recruiting.prolific_study], time.time()
    age, tried_at = now - cache.fetched_at, cache.tried_at
    is_old = age > KEEP_SECONDS and (not cache.keys or now - tried_at > RETRY_SECONDS)
    if is_connected(study) and (is_old or (none_fits and age > RETRY_SECONDS)):
        # Hundreds arrive together, and one try serves all who waited for it.
        with cache.lock:
            if cache.tried_at == tried_at:
                try:
                    prolific = Prolific(study, in_a_hurry=True)
                    read_public_keys(keys := prolific.public_keys())
                    cache.workspace, cache.keys, cache.fetched_at = prolific.workspace(), keys, now
                except (ProlificError, ValueError) as error:
                    log.error("%s: Prolific's signing keys were not fetched: %s", study, error)
                cache.tried_at = now
    keys = cache.keys or study.recruiting.public_keys
    workspace = cache.workspace or study.recruiting.prolific_workspace
    return read_public_keys(keys) if keys else [], workspace
