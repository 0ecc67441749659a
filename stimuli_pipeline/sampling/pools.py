"""Sample each stratum's pool: the order in which its pictures become candidates."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from stimuli_pipeline.bundle import CELLS, CLEAN, Stratum
from stimuli_pipeline.datasets.photos import CheckedPhoto
from stimuli_pipeline.errors import PipelineError, bullets, counted
from stimuli_pipeline.sampling.held_out import HeldOut, uniforms
from stimuli_pipeline.sampling.strata import Pool, find_pool


@dataclass(frozen=True)
class Sample:
    """A stratum's shuffled pool, in `photos` after the `given` ones that the researcher named.

    The figures are of the pool alone: `coverage` is of the sets as shown.
    """

    stratum: Stratum
    pool: Pool
    photos: list[CheckedPhoto]
    given: int
    coverage: float | None


def sample_pools(
    held_out: HeldOut,
    given: Mapping[Stratum, Sequence[CheckedPhoto]],
    barred: Collection[CheckedPhoto],
    classes: int,
) -> list[Sample]:
    """Shuffle each stratum's pool. It has no photo that is `barred` or `given`."""
    settings, samples = held_out.settings, []
    taken = {photo.checksum for photos in (barred, *given.values()) for photo in photos}
    for stratum in settings.quotas():
        corruption, first = stratum.corruption, given.get(stratum, [])
        outcomes, photos = held_out.outcomes[corruption], held_out.split.under(corruption)
        holds = held_out.calibration.thresholds.holds(stratum, outcomes)
        rows = np.flatnonzero(holds & [photo.checksum not in taken for photo in photos])
        admission = uniforms([photos[row] for row in rows], settings.seed, "pool", corruption)
        pool = find_pool(outcomes.set_size[rows], admission, settings.candidates)
        members = [photos[row] for row in rows[pool.rows]]
        # New random numbers: the size-1 pictures were admitted for having the lowest.
        order = np.argsort(uniforms(members, settings.seed, "draw", corruption), kind="stable")
        coverage = float(outcomes.covered[rows[pool.rows]].mean()) if members else None
        drawn = [*first, *(members[place] for place in order)]
        samples.append(Sample(stratum, pool, drawn, len(first), coverage))
    _check_quotas(samples, settings.quotas(), classes)
    return samples


def _check_quotas(samples: list[Sample], quotas: Mapping[Stratum, int], classes: int) -> None:
    """Stop if a stratum has too few photos, and give the settings that would fit."""
    stock = {sample.stratum: len(sample.photos) for sample in samples}
    if not (short := [stratum for stratum, quota in quotas.items() if stock[stratum] < quota]):
        return
    # One photo of a full stratum is kept back, so that one is left for the practice trial.
    fitting = {s: min(quota, max(0, stock[s] - 1)) for s, quota in quotas.items()}
    settings = []
    for name, is_clean in (("clean", True), ("corrupted", False)):
        if strata := [s for s in quotas if (s.corruption == CLEAN) == is_clean]:
            counts = (
                f"{'_'.join(cell)} = {min(fitting[s] for s in strata if s.cell == cell)}"
                for cell in CELLS
            )
            settings.append(f"{name} = {{ {', '.join(counts)} }}")
    remedy = (
        "With two classes no set is large, so the large strata must be 0. Write"
        if classes == 2
        else "Use more photos, or write"
    )
    raise PipelineError(
        "There are too few photos for the design.\n"
        + bullets([f"{s}: needs {quotas[s]}, has {counted(stock[s], 'photo')}" for s in short])
        + f"\n{remedy} this under [stimuli] in the study.toml that you give to --config, and ask "
        f"for no more under [trials]:\n{bullets(settings)}"
    )
