"""Count an absence once, even when the participant has the study open in two browsers."""

from datetime import datetime, timedelta
from typing import Any

from labeling_study.studies.models import Participant

# A page sends its events just after an absence begins, and just after it ends.
MARGIN = timedelta(seconds=2)


def uncounted_part(
    participant: Participant, token: str, duration_ms: int, ended_at: datetime
) -> dict[str, Any]:
    """Return the changes to an `away` event that leave only the time that no other page has seen.

    A page logs all absence up to the moment that it sends events. So if another page sent some in
    the meantime, the absence began only then, and at the trial that they came from.
    """
    page_load = token.partition("-")[0]
    others = participant.events.exclude(token="").exclude(token__startswith=page_load)
    duration = timedelta(milliseconds=duration_ms)
    meanwhile = others.filter(received_at__range=(ended_at - duration + MARGIN, ended_at - MARGIN))
    if not (last := meanwhile.order_by("received_at", "pk").last()):
        return {}
    rest_ms = (ended_at - last.received_at) // timedelta(milliseconds=1)
    place = {"page": last.page, "trial": last.trial, "step": last.step}
    return place | {"time_ms": None, "duration_ms": rest_ms}
