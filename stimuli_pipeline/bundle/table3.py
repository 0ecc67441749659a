"""The paper's Table 3, for any selection of a bundle's candidates."""

from collections.abc import Iterator, Sequence
from itertools import product
from operator import itemgetter
from statistics import fmean

from stimuli_pipeline.bundle.design import CELLS
from stimuli_pipeline.bundle.manifest import Candidate, Manifest

HEADINGS = (
    *("Shift", "Difficulty", "Size", "Count", "Top-1", "Top-10"),
    *("Coverage", "Pool's coverage", "Mean set size"),
)


def by_cell(stimuli: Sequence[Candidate]) -> Iterator[tuple[tuple[str, ...], list[Candidate]]]:
    key_of = itemgetter("shift", "difficulty", "size")
    for shift, cell in product(("in", "out"), CELLS):
        if group := [s for s in stimuli if key_of(s.factors) == (shift, *cell)]:
            yield (shift, *cell), group


def rows(manifest: Manifest, stimuli: Sequence[Candidate]) -> Iterator[tuple[str, ...]]:
    """Yield the table's rows. A pool's coverage counts once for each of its stimuli."""
    pools = {pool.name: pool.coverage for pool in manifest.pools}
    for key, group in by_cell(stimuli):
        known = [value for s in group if (value := pools[s.pool]) is not None]
        yield (
            *key,
            str(len(group)),
            f"{fmean(s.true_rank == 1 for s in group):.2f}",
            f"{fmean(s.true_rank <= 10 for s in group):.2f}",
            f"{fmean(s.set_covers for s in group):.2f}",
            f"{fmean(known):.2f}" if known else "–",
            f"{fmean(s.set_size or 0 for s in group):.1f}",
        )
