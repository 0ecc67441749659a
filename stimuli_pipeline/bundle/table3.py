"""Sum up any selection of a bundle's candidates by pool or, with strata, as the paper's Table 3."""

from collections import defaultdict
from collections.abc import Sequence
from statistics import fmean
from typing import NamedTuple

from stimuli_pipeline.bundle.design import CELLS
from stimuli_pipeline.bundle.manifest import Candidate, Manifest


class Summary(NamedTuple):
    """A table. The first `keys` columns name a row."""

    title: str
    headings: list[str]
    rows: list[list[str]]
    keys: int


def groups(
    manifest: Manifest, stimuli: Sequence[Candidate]
) -> dict[tuple[str, ...], list[Candidate]]:
    """Return the stimuli by their pool or, with strata, by shift, difficulty and size."""
    found, has_strata = defaultdict(list), manifest.settings.has_strata
    for stimulus in stimuli:
        cell = (stimulus.factors[name] for name in ("shift", "difficulty", "size"))
        found[tuple(cell) if has_strata else (stimulus.pool,)].append(stimulus)
    order = [(shift, *cell) for shift in ("in", "out") for cell in CELLS] if has_strata else found
    return {key: found[key] for key in order if key in found}


def summary(manifest: Manifest, stimuli: Sequence[Candidate], ks: Sequence[int]) -> Summary:
    """Return the table, with top-k for each k. A pool's coverage counts once for each stimulus."""
    pools, rows = {pool.name: pool.coverage for pool in manifest.pools}, []
    has_sets = bool(manifest.adviser().set_kinds)
    for key, group in groups(manifest, stimuli).items():
        known = [value for s in group if (value := pools[s.pool]) is not None]
        top_k = [f"{fmean(s.advice_of().is_right_within(k) for s in group):.2f}" for k in ks]
        of_sets = [
            f"{fmean(s.set_covers for s in group):.2f}",
            f"{fmean(known):.2f}" if known else "–",
            f"{fmean(s.set_size or 0 for s in group):.1f}",
        ]
        rows.append([*key, str(len(group)), *top_k, *of_sets * has_sets])
    title, keys = "The stimuli", ["Pool"]
    if manifest.settings.has_strata:
        title, keys = f"Table 3. {title}", ["Shift", "Difficulty", "Size"]
    about_sets = ["Coverage", "Pool's coverage", "Mean set size"] * has_sets
    return Summary(title, [*keys, "Count", *(f"Top-{k}" for k in ks), *about_sets], rows, len(keys))
