"""How often each stimulus has been dealt to those who hold a place."""

import numpy as np
from django.db.models import QuerySet
from numpy.typing import NDArray

from labeling_study.labeling.models import Deal, Materials, Trial
from labeling_study.studies.models import Participant

# For each condition, how often each of the stimuli has been dealt, in their order.
Usage = dict[str, NDArray[np.int64]]


def usage_among(people: QuerySet[Participant], materials: Materials) -> Usage:
    """Count what these people were dealt, from one short row for each. The study must be locked."""
    names = [condition.name for condition in materials.design.conditions]
    places = {name: place for place, name in enumerate(materials.bundle.candidates)}
    packed = b"".join(
        _store_deal(pk, names, places) if pairs is None else pairs
        for pk, pairs in people.values_list("pk", "deal__pairs")
    )
    counts = np.bincount(np.frombuffer(packed, "<u4"), minlength=len(names) * len(places))
    in_use = [places[name] for name in materials.stimuli]
    return dict(zip(names, counts.reshape(len(names), -1)[:, in_use], strict=True))


def _store_deal(participant_id: int, conditions: list[str], places: dict[str, int]) -> bytes:
    trials = Trial.objects.filter(participant=participant_id, kind=Trial.Kind.SCORED)
    pairs = [
        conditions.index(condition) * len(places) + places[name]
        for condition, name in trials.values_list("condition", "candidate")
    ]
    packed = np.array(pairs, "<u4").tobytes()
    Deal.objects.create(participant_id=participant_id, pairs=packed)
    return packed
