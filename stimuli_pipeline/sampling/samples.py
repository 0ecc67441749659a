"""What every sampler takes and gives. To add a sampler, name it in `settings.SAMPLERS`."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from pkgutil import resolve_name

from stimuli_pipeline.bundle import Pool, Stratum
from stimuli_pipeline.conformal.outcomes import Outcomes
from stimuli_pipeline.datasets.items import Item
from stimuli_pipeline.notes import Notes
from stimuli_pipeline.sampling.held_out import HeldOut
from stimuli_pipeline.settings import SAMPLERS


@dataclass(frozen=True)
class Request:
    """What a sampler draws from. No `barred` item is drawn, and `given` ones come first."""

    held_out: HeldOut
    class_names: Sequence[str]
    practice: int
    barred: Collection[Item]
    given: Mapping[Stratum, Sequence[Item]]
    notes: Notes


@dataclass(frozen=True)
class Sample:
    """A pool's `items` in drawn order, of which the first `wanted` usable ones are candidates.

    They are shown under `corruption`, have these levels of the sampler's own `factors`, and get
    ids that start with `prefix`. The first `given` were named by the researcher.
    """

    pool: Pool
    prefix: str
    corruption: str
    factors: dict[str, str]
    items: list[Item]
    wanted: int
    given: int

    def still_holds(self, outcomes: Outcomes) -> bool:
        """Tell whether one picture, scored again in full precision, belongs in the pool."""
        return True


def draw_samples(request: Request) -> Sequence[Sample]:
    """Return the samples of the sampler that the settings name."""
    return resolve_name(SAMPLERS[request.held_out.settings.sampling].function)(request)
