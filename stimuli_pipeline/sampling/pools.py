"""Sample each stratum's pool: the order in which its pictures become candidates."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from stimuli_pipeline.bundle import Stratum
from stimuli_pipeline.datasets.photos import CheckedPhoto
from stimuli_pipeline.errors import PipelineError, bullets
from stimuli_pipeline.sampling.held_out import HeldOut, uniforms
from stimuli_pipeline.sampling.strata import Pool, find_pool


@dataclass(frozen=True)
class Sample:
    """`photos` is the pool in drawn order, after the `given` ones that the researcher named.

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
) -> list[Sample]:
    """No photo that is `barred` or `given` is drawn."""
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
        # Fresh uniforms: those of the size-1 pictures that were admitted are the lowest.
        order = np.argsort(uniforms(members, settings.seed, "draw", corruption), kind="stable")
        coverage = float(outcomes.covered[rows[pool.rows]].mean()) if members else None
        drawn = [*first, *(members[place] for place in order)]
        samples.append(Sample(stratum, pool, drawn, len(first), coverage))
    _check_quotas(samples, settings.quotas())
    return samples


def _check_quotas(samples: list[Sample], quotas: Mapping[Stratum, int]) -> None:
    if short := [
        f"{sample.stratum}: needs {quotas[sample.stratum]}, has {len(sample.photos)} photos"
        for sample in samples
        if len(sample.photos) < quotas[sample.stratum]
    ]:
        raise PipelineError(
            "There are too few photos for the design. Use more photos, or lower stimuli.clean and "
            f"stimuli.corrupted in study.toml.\n{bullets(short)}"
        )
