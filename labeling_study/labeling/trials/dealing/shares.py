"""How often each stimulus will be dealt, for every figure about what participants will meet."""

import json
import random
from collections.abc import Sequence
from functools import lru_cache

import numpy as np

from labeling_study.labeling.design.dealt_bundle import DealtBundle
from labeling_study.labeling.design.settings import StudyFile
from labeling_study.labeling.models import Materials
from labeling_study.labeling.trials.dealing.balanced import numbered
from labeling_study.labeling.trials.dealing.phases import Dealer
from stimuli_pipeline.bundle import Bundle, Candidate

TRIALS_DEALT = 2000


def dealt_shares(stimuli: Sequence[Candidate], design: StudyFile) -> list[float]:
    """Return each stimulus's share of the trials, by dealing to one person after another.

    They are the trials with advice, if there are any, and of those the scored ones.
    """
    dealer, rng = Dealer(stimuli, design), random.Random(0)
    pools = [set(pool.tolist()) for _, pool in dealer.pools]
    # In the long run, stimuli that are alike in all that dealing heeds are dealt equally often.
    cells = numbered(
        repr((s.pool, s.factors, [place in pool for pool in pools]))
        for place, s in enumerate(stimuli)
    )
    usage = {phase.name: {"": np.zeros(len(stimuli), np.int64)} for phase in design.all_phases}
    for _ in range(-(-TRIALS_DEALT // design.trial_count) if cells.any() else 1):
        for name, dealt in dealer.deal([""], usage, rng).items():
            usage[name][""][[dealer.places[stimulus.id] for stimulus in dealt[""]]] += 1
    best = max((phase.advice, phase.scored) for phase in design.all_phases)
    met = np.sum([usage[p.name][""] for p in design.all_phases if (p.advice, p.scored) == best], 0)
    of_cells = np.bincount(cells, met) / np.bincount(cells) / met.sum()
    return [float(share) for share in of_cells[cells]]


def as_told(materials: Materials) -> Bundle:
    """Return the study's bundle, with the advisers' accuracy that its participants are told."""
    design = materials.design
    if design.stimuli.sampling == "strata" or design.trials.told_accuracy == "held_out":
        return materials.bundle
    return as_dealt(materials)


def as_dealt(materials: Materials) -> DealtBundle:
    # Keeping a stimulus in the review changes the study's revision, but none of this.
    key = json.dumps([materials.bundle_checksum, materials.stimuli, materials.study.settings])
    return _as_dealt(key, materials)


@lru_cache(maxsize=32)
def _as_dealt(key: str, materials: Materials) -> DealtBundle:
    stimuli = materials.stimuli_in_use
    return DealtBundle(materials.bundle, stimuli, dealt_shares(stimuli, materials.design))
