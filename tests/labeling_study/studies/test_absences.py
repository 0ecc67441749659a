from datetime import timedelta

import pytest
from django.utils import timezone

from tests.labeling_study.visitor import Visitor


@pytest.mark.parametrize(
    ("token", "seconds_ago", "trial", "seconds"),
    [("other-0001", 20, 3, 20), ("other-0001", 90, 1, 60), ("visit-0001", 20, 1, 60)],
    ids=["another browser meanwhile", "another browser before", "the same page"],
)
def test_an_absence_begins_when_another_browser_was_last_used(
    study, token, seconds_ago, trial, seconds
):
    visitor, place = Visitor(study).consent(), {"page": "trials-1", "step": 1}
    received_at = timezone.now() - timedelta(seconds=seconds_ago)
    visitor.record.events.create(
        token=token, kind="hover", trial=3, received_at=received_at, **place
    )
    away = place | {"token": "visit-0002", "kind": "away", "trial": 1, "duration_ms": 60_000}
    visitor.api("events", {"events": [away]})
    saved = visitor.record.events.get(kind="away")
    slack = (timezone.now() - received_at).total_seconds() - seconds_ago
    assert saved.trial == trial
    assert seconds <= saved.duration_ms / 1000 <= seconds + slack
