"""Deal any number of trials, balanced over whatever factors the stimuli have."""

import random
from collections.abc import Iterable, Sequence
from itertools import cycle, islice

import numpy as np
from numpy.typing import NDArray

from labeling_study.labeling.design.settings import StudyFile
from labeling_study.labeling.trials.dealing.usage import Usage
from stimuli_pipeline.bundle import Candidate

# The cost of a stimulus that the participant has already. No other cost comes near it.
TAKEN = 2**62


def deal_balanced(
    stimuli: Sequence[Candidate],
    conditions: Sequence[str],
    design: StudyFile,
    usage: Usage,
    rng: random.Random,
) -> dict[str, list[Candidate]]:
    """Return a shuffled block for each of the participant's conditions, with no stimulus twice.

    Each block has every level of a factor equally often, as far as the stimuli go, and then every
    combination of levels. Among equally good choices, it gets the stimulus that its condition has
    used least.
    """
    # A bundle that was sampled by class has a pool for each class.
    columns = [[s.pool for s in stimuli]]
    columns += ([s.factors[name] for s in stimuli] for name in stimuli[0].factors)
    levels = np.array([numbered(column) for column in columns])
    lots = np.random.default_rng(rng.getrandbits(64)).permutation(len(stimuli))
    # A cost has four digits, of which each outweighs all before it: a stimulus's lot, its usage,
    # the block's trials that share all its levels, and the levels that they share with it.
    costs = np.array([usage[name] for name in conditions]) * len(stimuli) + lots
    per_combination = costs.max() + 1
    per_level = per_combination * (design.trial_count + 1)
    rises = per_level * np.arange(len(levels) + 1)
    rises[-1] += per_combination
    dealt: list[list[Candidate]] = [[] for _ in conditions]
    turns = cycle(rng.sample(range(len(conditions)), len(conditions)))
    for turn in islice(turns, design.trial_count):
        place = costs[turn].argmin()
        dealt[turn].append(stimuli[place])
        costs[turn] += rises.take((levels == levels[:, [place]]).sum(axis=0, dtype=np.uint8))
        costs[:, place] = TAKEN
    for block in dealt:
        rng.shuffle(block)
    return dict(zip(conditions, dealt, strict=True))


def numbered(levels: Iterable[str]) -> NDArray[np.uint16]:
    """Return a number for each of the levels, the same for those that are equal."""
    numbers: dict[str, int] = {}
    return np.array([numbers.setdefault(level, len(numbers)) for level in levels], np.uint16)
