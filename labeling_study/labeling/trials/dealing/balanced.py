"""Deal any number of trials, balanced over whatever factors the stimuli have."""

import random
from collections.abc import Iterable, Sequence
from itertools import cycle, islice

import numpy as np
from numpy.typing import NDArray

from stimuli_pipeline.bundle import Candidate

# The cost of a stimulus that the participant has already. No other cost comes near it.
TAKEN = 2**62


def levels_of(stimuli: Sequence[Candidate]) -> NDArray[np.uint16]:
    """Return the levels that trials are balanced over, with the shape (factors, stimuli)."""
    # A bundle that was sampled by class has a pool for each class.
    columns = [[s.pool for s in stimuli]]
    columns += ([s.factors[name] for s in stimuli] for name in stimuli[0].factors)
    return np.array([numbered(column) for column in columns])


def pick_balanced(
    levels: NDArray[np.uint16], used: NDArray[np.int64], count: int, rng: random.Random
) -> list[list[int]]:
    """Return the places of `count` stimuli, in a shuffled block for each row of `used`.

    Each block has every level of a factor equally often, as far as the stimuli go, and then every
    combination of levels. Among equally good choices, it gets the stimulus that it has used least.
    """
    blocks, stimuli = used.shape
    lots = np.random.default_rng(rng.getrandbits(64)).permutation(stimuli)
    # The cheapest stimulus is dealt next. Its cost adds up four things, each of which outweighs all
    # before it: a random tie-breaker, its usage, the block's trials that have all of its levels,
    # and the single levels that the block's trials share with it.
    costs = used * stimuli + lots
    per_combination = costs.max() + 1
    per_level = per_combination * (count + 1)
    rises = per_level * np.arange(len(levels) + 1)
    rises[-1] += per_combination
    dealt: list[list[int]] = [[] for _ in used]
    for turn in islice(cycle(rng.sample(range(blocks), blocks)), count):
        place = costs[turn].argmin()
        dealt[turn].append(place)
        costs[turn] += rises.take((levels == levels[:, [place]]).sum(axis=0, dtype=np.uint8))
        costs[:, place] = TAKEN
    for block in dealt:
        rng.shuffle(block)
    return dealt


def numbered(levels: Iterable[str]) -> NDArray[np.uint16]:
    """Return a number for each of the levels, the same for those that are equal."""
    numbers: dict[str, int] = {}
    return np.array([numbers.setdefault(level, len(numbers)) for level in levels], np.uint16)
