"""The document to register: all that a study's design is, in one file with one hash."""

import hashlib
import json

from labeling_study.studies.design.consent_text import consent_text
from labeling_study.studies.models import Study
from labeling_study.studies.tasks import task_of


def protocol_of(study: Study) -> str:
    """Return the protocol as it was when the first real participant started, or else as it is now.

    `[recruiting]` is left out: its codes are secret, and its keys may have to change.
    """
    if study.is_frozen:
        return study.protocol
    task = task_of(study)
    protocol = {
        "labeling_study_version": study.designed_with,
        "slug": study.slug,
        "task": study.task,
        "target_size": study.general.target_size,
        "exclusion_rules": task.exclusion_rules(study),
        "consent": consent_text(study).text,
        "settings": {name: part for name, part in study.settings.items() if name != "recruiting"},
        "materials": task.provenance(study),
    }
    return json.dumps(protocol, indent=1, ensure_ascii=False, sort_keys=True) + "\n"


def protocol_hash(study: Study) -> str:
    """Return what `sha256sum protocol.json` prints."""
    return hashlib.sha256(protocol_of(study).encode()).hexdigest()
