"""How often each stimulus will be dealt, for every figure about what participants will meet."""

import random
from collections.abc import Sequence

import numpy as np

from labeling_study.labeling.design.settings import StudyFile
from labeling_study.labeling.trials.dealing.balanced import deal_balanced, numbered
from labeling_study.labeling.trials.dealing.schedule import DEALERS
from stimuli_pipeline.bundle import Candidate

TRIALS_DEALT = 2000


def dealt_shares(stimuli: Sequence[Candidate], design: StudyFile) -> list[float]:
    """Return each stimulus's share of the scored trials, by dealing to one person after another."""
    deal, rng = DEALERS.get(design.stimuli.sampling, deal_balanced), random.Random(0)
    places = {stimulus.id: place for place, stimulus in enumerate(stimuli)}
    usage = np.zeros(len(stimuli), np.int64)
    while usage.sum() < TRIALS_DEALT:
        dealt = deal(stimuli, [""], design, {"": usage}, rng)[""]
        usage[[places[stimulus.id] for stimulus in dealt]] += 1
    # In the long run, stimuli that are alike in all that is balanced are dealt equally often.
    cells = numbered(repr((stimulus.pool, stimulus.factors)) for stimulus in stimuli)
    return ((np.bincount(cells, usage) / np.bincount(cells))[cells] / usage.sum()).tolist()
