"""Deal the paper's mix of clean and corrupted stimuli from each difficulty × size cell."""

import random
from collections import defaultdict
from collections.abc import Iterator, Sequence
from itertools import cycle, islice

import numpy as np
from numpy.typing import NDArray

from labeling_study.labeling.design.settings import StudyFile
from labeling_study.labeling.trials.dealing.balanced import numbered
from labeling_study.labeling.trials.dealing.usage import Usage
from stimuli_pipeline.bundle import CELLS, Candidate


def deal_by_strata(
    stimuli: Sequence[Candidate],
    conditions: Sequence[str],
    design: StudyFile,
    usage: Usage,
    rng: random.Random,
) -> dict[str, list[Candidate]]:
    """Return a shuffled block for each of the participant's conditions, with no stimulus twice.

    The blocks are equally long, and as alike in cells and in clean stimuli as the numbers allow.
    """
    blocks: dict[str, list[Candidate]] = {condition: [] for condition in conditions}
    trials, turns = design.trials, cycle(rng.sample(conditions, len(conditions)))
    factors, pools = [stimulus.factors for stimulus in stimuli], defaultdict(list)
    for place, levels in enumerate(factors):
        pools[levels["difficulty"], levels["size"]].append(place)
    is_clean = np.array([levels["shift"] == "in" for levels in factors])
    corruptions = numbered(levels["corruption"] for levels in factors)
    for cell in rng.sample(CELLS, len(CELLS)):
        rng.shuffle(pools[cell])
        pool = np.array(pools[cell], int)
        clean, corrupted = pool[is_clean[pool]], pool[~is_clean[pool]]
        takers = list(islice(turns, trials.clean.of(cell) + trials.corrupted.of(cell)))
        used = {name: usage[name][clean].sum() for name in conditions}
        clean_takers = list(_clean_takers(takers, trials.clean.of(cell), blocks, used))
        for places, conditions_due in ((clean, clean_takers), (corrupted, takers)):
            for condition, place in _least_used(places, corruptions[places], conditions_due, usage):
                blocks[condition].append(stimuli[place])
    for block in blocks.values():
        rng.shuffle(block)
    return blocks


def _clean_takers(
    takers: list[str], count: int, blocks: dict[str, list[Candidate]], used: dict[str, int]
) -> Iterator[str]:
    """Yield the blocks that get this cell's clean stimuli, and remove them from `takers`.

    They are the blocks that have the fewest clean stimuli so far, and then have `used` these least.
    """
    held = {name: sum(s.factors["shift"] == "in" for s in block) for name, block in blocks.items()}
    for _ in range(count):
        taker = min(takers, key=lambda name: (held[name], used[name]))
        takers.remove(taker)
        held[taker] += 1
        yield taker


def _least_used(
    places: NDArray[np.int64], corruptions: NDArray[np.uint16], conditions: list[str], usage: Usage
) -> Iterator[tuple[str, int]]:
    """Yield each condition with one of these places in the stimuli, with the corruptions in turn.

    Among those whose turn it is, a condition gets its least used corruption's least used stimulus.
    """
    ranks, repeats = {}, np.zeros(len(places), np.int64)
    for condition in set(conditions):
        used = usage[condition][places]
        ranks[condition] = np.lexsort((used, np.bincount(corruptions, used)[corruptions])).argsort()
    for condition in conditions:
        chosen = (len(places) * repeats + ranks[condition]).argmin()
        repeats += corruptions == corruptions[chosen]
        repeats[chosen] = len(conditions)
        yield condition, places[chosen]
