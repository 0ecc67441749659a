"""Deal the paper's mix of clean and corrupted stimuli from each difficulty × size cell."""

import random
from collections import Counter
from collections.abc import Iterator, Sequence
from itertools import cycle, islice

from labeling_study.labeling.design.settings import StudyFile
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
    for cell in rng.sample(CELLS, len(CELLS)):
        pool = [s for s in stimuli if (s.factors["difficulty"], s.factors["size"]) == cell]
        rng.shuffle(pool)
        clean = [stimulus for stimulus in pool if stimulus.factors["shift"] == "in"]
        corrupted = [stimulus for stimulus in pool if stimulus.factors["shift"] == "out"]
        takers = list(islice(turns, trials.clean.of(cell) + trials.corrupted.of(cell)))
        clean_takers = list(_clean_takers(takers, trials.clean.of(cell), blocks, clean, usage))
        for options, conditions_due in ((clean, clean_takers), (corrupted, takers)):
            chosen: list[Candidate] = []
            for condition in conditions_due:
                chosen.append(_least_used(options, chosen, condition, usage))
                blocks[condition].append(chosen[-1])
    for block in blocks.values():
        rng.shuffle(block)
    return blocks


def _clean_takers(
    takers: list[str],
    count: int,
    blocks: dict[str, list[Candidate]],
    clean: list[Candidate],
    usage: Usage,
) -> Iterator[str]:
    """Yield the blocks that get this cell's clean stimuli, and remove them from `takers`.

    They are the blocks that have the fewest clean stimuli so far.
    """
    held = {name: sum(s.factors["shift"] == "in" for s in block) for name, block in blocks.items()}
    for _ in range(count):
        taker = min(takers, key=lambda c: (held[c], sum(usage[c, s.id] for s in clean)))
        takers.remove(taker)
        held[taker] += 1
        yield taker


def _least_used(
    options: list[Candidate], chosen: list[Candidate], condition: str, usage: Usage
) -> Candidate:
    repeats = Counter(stimulus.factors["corruption"] for stimulus in chosen)
    by_corruption: Counter[str] = Counter()
    for stimulus in options:
        by_corruption[stimulus.factors["corruption"]] += usage[condition, stimulus.id]
    return min(
        (stimulus for stimulus in options if stimulus not in chosen),
        key=lambda s: (
            repeats[s.factors["corruption"]],
            by_corruption[s.factors["corruption"]],
            usage[condition, s.id],
        ),
    )
