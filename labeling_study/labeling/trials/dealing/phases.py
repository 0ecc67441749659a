"""Deal a participant's stimuli for every phase, with none twice."""

import random
from collections.abc import Mapping, Sequence

import numpy as np

from labeling_study.labeling.design.phases import MAIN, pools_of
from labeling_study.labeling.design.settings import StudyFile
from labeling_study.labeling.trials.dealing.balanced import (
    deal_balanced,
    levels_of,
    numbered,
    pick_balanced,
)
from labeling_study.labeling.trials.dealing.strata import deal_by_strata
from labeling_study.labeling.trials.dealing.usage import Usage
from stimuli_pipeline.bundle import Candidate

# The samplers whose bundles are dealt in a way of their own.
DEALERS = {"strata": deal_by_strata}


def deal_phases(
    stimuli: Sequence[Candidate],
    conditions: Sequence[str],
    design: StudyFile,
    usage: Mapping[str, Usage],
    rng: random.Random,
) -> dict[str, dict[str, list[Candidate]]]:
    """Return the stimuli of each phase, and in it of each condition. `usage` is by phase."""
    if not design.phases:
        deal = DEALERS.get(design.stimuli.sampling, deal_balanced)
        return {MAIN: deal(stimuli, conditions, design, usage[MAIN], rng)}
    if design.stimuli.sampling == "strata":
        levels = np.array([numbered(s.factors["difficulty"] + s.factors["size"] for s in stimuli)])
    else:
        levels = levels_of(stimuli)
    dealt, is_free = {}, np.ones(len(stimuli), bool)
    for phase, pool in pools_of(design.phases, stimuli):
        places = np.array(pool)[is_free[pool]]
        if phase.order == "fixed" and design.study.design != "interleaved":
            blocks = np.split(places, len(conditions))
        else:
            used = np.array([usage[phase.name][name][places] for name in conditions])
            picked = pick_balanced(levels[:, places], used, phase.count, rng)
            blocks = [places[block] for block in picked]
        is_free[np.concatenate(blocks)] = False
        own = ([stimuli[place] for place in block] for block in blocks)
        dealt[phase.name] = dict(zip(conditions, own, strict=True))
    return dealt
