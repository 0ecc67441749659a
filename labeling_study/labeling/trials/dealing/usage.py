"""How often each stimulus has been dealt to those who hold a place."""

from collections import defaultdict

import numpy as np
from django.db.models import QuerySet
from numpy.typing import NDArray

from labeling_study.labeling.models import Deal, Materials, Trial
from labeling_study.studies.models import Participant

# For each condition, how often each of the stimuli has been dealt, in their order.
Usage = dict[str, NDArray[np.int64]]


def usage_among(people: QuerySet[Participant], materials: Materials) -> dict[str, Usage]:
    """Count what these people were dealt in each phase, from one short row for each person.

    The study must be locked.
    """
    design = materials.design
    rows = [(p.name, c.name) for p in design.all_phases for c in design.conditions]
    places = {name: place for place, name in enumerate(materials.bundle.candidates)}
    packed = b"".join(
        _store_deal(pk, rows, places) if pairs is None else pairs
        for pk, pairs in people.values_list("pk", "deal__pairs")
    )
    counts = np.bincount(np.frombuffer(packed, "<u4"), minlength=len(rows) * len(places))
    in_use = counts.reshape(len(rows), -1)[:, [places[name] for name in materials.stimuli]]
    usage: dict[str, Usage] = defaultdict(dict)
    for (phase, condition), row in zip(rows, in_use, strict=True):
        usage[phase][condition] = row
    return usage


def _store_deal(participant_id: int, rows: list[tuple[str, str]], places: dict[str, int]) -> bytes:
    trials = Trial.objects.filter(participant=participant_id, number__isnull=False)
    pairs = [
        rows.index((phase, condition)) * len(places) + places[name]
        for phase, condition, name in trials.values_list("phase", "condition", "candidate")
    ]
    packed = np.array(pairs, "<u4").tobytes()
    Deal.objects.create(participant_id=participant_id, pairs=packed)
    return packed
