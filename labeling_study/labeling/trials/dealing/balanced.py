"""Deal any number of trials, balanced over whatever factors the stimuli have."""

import random
from collections import Counter, defaultdict
from collections.abc import Sequence
from itertools import cycle, islice

from labeling_study.labeling.design.settings import StudyFile
from labeling_study.labeling.trials.dealing.usage import Usage
from stimuli_pipeline.bundle import Candidate

# A stimulus's level of each factor, as (factor, level).
Levels = tuple[tuple[str, str], ...]


def deal_balanced(
    stimuli: Sequence[Candidate],
    conditions: Sequence[str],
    design: StudyFile,
    usage: Usage,
    rng: random.Random,
) -> dict[str, list[Candidate]]:
    """Return a shuffled block for each of the participant's conditions, with no stimulus twice.

    Each block has every level of a factor equally often, as far as the stimuli go. Among equally
    good choices, it gets the stimulus that its condition has used least.
    """
    cells: dict[Levels, list[Candidate]] = defaultdict(list)
    for stimulus in rng.sample(stimuli, len(stimuli)):
        # A bundle that was sampled by class has a pool for each class.
        cells[("", stimulus.pool), *stimulus.factors.items()].append(stimulus)
    blocks: dict[str, list[Candidate]] = {condition: [] for condition in conditions}
    counts: dict[str, Counter[object]] = {condition: Counter() for condition in conditions}
    for condition in islice(cycle(rng.sample(conditions, len(conditions))), design.trial_count):
        dealt = counts[condition]
        imbalance = {
            levels: (sum(dealt[level] for level in levels), dealt[levels])
            for levels, options in cells.items()
            if options
        }
        least = min(imbalance.values())
        levels, stimulus = min(
            ((cell, s) for cell, value in imbalance.items() if value == least for s in cells[cell]),
            key=lambda option: usage.get((condition, option[1].id), 0),
        )
        cells[levels] = [other for other in cells[levels] if other is not stimulus]
        dealt.update([levels, *levels])
        blocks[condition].append(stimulus)
    for block in blocks.values():
        rng.shuffle(block)
    return blocks
