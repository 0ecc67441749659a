"""What every sampler takes and gives. To add a sampler, name it in `settings.SAMPLERS`."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass
from typing import Any, NamedTuple

from stimuli_pipeline.bundle import Pool, Stratum
from stimuli_pipeline.datasets.items import Item
from stimuli_pipeline.sampling.advice_source import AdviceSource, Drawn
from stimuli_pipeline.sampling.authors import AuthorsStimulus


class Request(NamedTuple):
    """A sampler draws from the main adviser's held-out items, and leaves enough for `practice`.

    No `barred` item is drawn, and the photos that the authors have `given` come first.
    """

    adviser: AdviceSource
    practice: int
    barred: Collection[Item]
    given: Mapping[Any, AuthorsStimulus]


@dataclass(frozen=True, kw_only=True)
class Sample:
    """A pool's `items` in drawn order, of which the first `wanted` usable ones are candidates.

    They are shown under `shift`, have these levels of the sampler's own `factors`, and get ids that
    start with `prefix`. The first `given` were named by the researcher.
    """

    pool: Pool
    prefix: str
    shift: str
    factors: dict[str, str]
    items: list[Item]
    wanted: int
    given: int = 0
    stratum: Stratum | None = None

    def drawn(self, place: int) -> Drawn:
        stratum = None if place < self.given else self.stratum
        return Drawn(f"{self.prefix}-{place + 1:02d}", self.items[place], self.shift, stratum)
