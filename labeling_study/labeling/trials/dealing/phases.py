"""Deal a participant's stimuli for every phase, with none twice."""

import random
from collections.abc import Mapping, Sequence
from itertools import compress

import numpy as np

from labeling_study.labeling.design.phases import MAIN, pools_of
from labeling_study.labeling.design.settings import StudyFile
from labeling_study.labeling.trials.dealing.balanced import levels_of, numbered, pick_balanced
from labeling_study.labeling.trials.dealing.strata import deal_by_strata
from labeling_study.labeling.trials.dealing.usage import Usage
from stimuli_pipeline.bundle import Candidate

EXCHANGES = 100
# The stimuli of each condition.
Blocks = dict[str, list[Candidate]]


class Dealer:
    """A study's stimuli, with all that is the same for every participant worked out once."""

    def __init__(self, stimuli: Sequence[Candidate], design: StudyFile) -> None:
        self._stimuli, self._design = stimuli, design
        self.places = {stimulus.id: place for place, stimulus in enumerate(stimuli)}
        self.pools = [(p, np.array(pool)) for p, pool in pools_of(design.all_phases, stimuli)]
        self._has_strata = design.stimuli.sampling == "strata"
        cells = (s.factors["difficulty"] + s.factors["size"] for s in stimuli)
        self._levels = np.array([numbered(cells)]) if self._has_strata else levels_of(stimuli)

    def deal(
        self, conditions: Sequence[str], usage: Mapping[str, Usage], rng: random.Random
    ) -> dict[str, Blocks]:
        """Return the blocks of each phase. `usage` is by phase too."""
        design = self._design
        if self._has_strata and not design.phases:
            dealt = {MAIN: deal_by_strata(self._stimuli, conditions, design, usage[MAIN], rng)}
        else:
            dealt = self._balanced(conditions, usage, rng)
        if design.study.design != "interleaved" or len(conditions) == 1:
            return dealt
        return {name: _exchanged(own, self.places, usage[name], rng) for name, own in dealt.items()}

    def _balanced(
        self, conditions: Sequence[str], usage: Mapping[str, Usage], rng: random.Random
    ) -> dict[str, Blocks]:
        dealt, is_free = {}, np.ones(len(self._stimuli), bool)
        for phase, pool in self.pools:
            places = pool[is_free[pool]]
            if phase.order == "fixed" and self._design.study.design != "interleaved":
                blocks = np.split(places, len(conditions))
            else:
                used = np.array([usage[phase.name][name][places] for name in conditions])
                picked = pick_balanced(self._levels.take(places, axis=1), used, phase.count, rng)
                blocks = [places[block] for block in picked]
            is_free[np.concatenate(blocks)] = False
            own = ([self._stimuli[place] for place in block] for block in blocks)
            dealt[phase.name] = dict(zip(conditions, own, strict=True))
        return dealt


def _exchanged(blocks: Blocks, places: dict[str, int], usage: Usage, rng: random.Random) -> Blocks:
    """Let pairs of conditions swap similar stimuli, so that each gets those that it used least.

    The last stimuli to be dealt leave little choice, which this makes up for. Ties are drawn at
    random, so that a series of swaps can pass a stimulus around three or more conditions.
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
