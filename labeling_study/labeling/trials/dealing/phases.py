"""Deal a participant's stimuli for every phase, with none twice."""

import random
from collections.abc import Mapping, Sequence
from itertools import compress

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
EXCHANGES = 100
# The stimuli of each condition.
Blocks = dict[str, list[Candidate]]


def deal_phases(
    stimuli: Sequence[Candidate],
    conditions: Sequence[str],
    design: StudyFile,
    usage: Mapping[str, Usage],
    rng: random.Random,
) -> dict[str, Blocks]:
    """Return the stimuli of each phase, and in it of each condition. `usage` is by phase."""
    deal = DEALERS.get(design.stimuli.sampling, deal_balanced)
    if design.phases:
        dealt = _deal_named(stimuli, conditions, design, usage, rng)
    else:
        dealt = {MAIN: deal(stimuli, conditions, design, usage[MAIN], rng)}
    if design.study.design == "interleaved" and len(conditions) > 1:
        places = {stimulus.id: place for place, stimulus in enumerate(stimuli)}
        return {name: _exchanged(own, places, usage[name], rng) for name, own in dealt.items()}
    return dealt


def _deal_named(
    stimuli: Sequence[Candidate],
    conditions: Sequence[str],
    design: StudyFile,
    usage: Mapping[str, Usage],
    rng: random.Random,
) -> dict[str, Blocks]:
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


def _exchanged(blocks: Blocks, places: dict[str, int], usage: Usage, rng: random.Random) -> Blocks:
    """Let pairs of conditions exchange like stimuli, so that each gets those that it used least.

    A dealer's last picks have little choice. Ties are drawn, which frees a ring of three or more.
    """
    held = [stimulus for block in blocks.values() for stimulus in block]
    owners = np.repeat(range(len(blocks)), [len(block) for block in blocks.values()])
    used = np.array([usage[name][[places[s.id] for s in held]] for name in blocks])
    cells = numbered(repr((s.pool, s.factors)) for s in held)
    lots = np.random.default_rng(rng.getrandbits(64))
    for _ in range(EXCHANGES):
        one, other = sorted(rng.sample(range(len(blocks)), 2))
        both = lots.permutation(np.flatnonzero((owners == one) | (owners == other)))
        by_need = both[np.lexsort((used[one, both] - used[other, both], cells[both]))]
        owners[by_need] = owners[both[np.lexsort((owners[both], cells[both]))]]
    return {name: list(compress(held, owners == row)) for row, name in enumerate(blocks)}
