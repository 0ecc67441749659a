"""Choose the stimuli among the candidates, each from a different photo."""

from collections.abc import Collection, Sequence

from stimuli_pipeline.bundle.design import CLEAN, StoredSettings, Stratum
from stimuli_pipeline.bundle.manifest import Candidate
from stimuli_pipeline.errors import PipelineError, bullets


class TooFewPhotosError(PipelineError):
    """The candidates can't fill the quotas."""


def select_stimuli(
    candidates: Sequence[Candidate],
    settings: StoredSettings,
    keep: Collection[str] = (),
    practice: Candidate | None = None,
) -> tuple[list[Candidate], Candidate]:
    """Return the first candidates that fill every quota, and a practice stimulus.

    Those in `keep` stay, unless another stratum has no photo left but theirs.
    """
    candidates = [
        c for c in candidates if not practice or c.photo_checksum != practice.photo_checksum
    ]
    usable = [
        c
        for c in candidates
        if c.given or max(c.width, c.height) <= settings.widest_aspect * min(c.width, c.height)
    ]
    quotas = settings.quotas()
    options = {stratum: [c for c in usable if c.stratum == stratum] for stratum in quotas}
    taken = {c.photo_checksum: c for c in usable if c.id in keep}

    def take_one(stratum: Stratum, tried: set[Stratum]) -> bool:
        """Take a free photo or, failing that, one whose stratum can take another in its place."""
        tried.add(stratum)
        for candidate in sorted(options[stratum], key=lambda c: c.photo_checksum in taken):
            holder = taken.get(candidate.photo_checksum)
            if holder is None or (holder.stratum not in tried and take_one(holder.stratum, tried)):
                taken[candidate.photo_checksum] = candidate
                return True
        return False

    shortfalls = []
    for stratum, quota in quotas.items():
        filled = sum(c.stratum == stratum for c in taken.values())
        filled += sum(take_one(stratum, set()) for _ in range(quota - filled))
        if filled < quota:
            shortfalls.append(
                f"{stratum}: needs {quota}, and has {len(options[stratum])} photos of usable "
                f"shape, {filled} of them not needed by another stratum"
            )
    spare = [c for c in usable if c.photo_checksum not in taken]
    if not (shortfalls or spare or practice):
        shortfalls.append("no photo is left for the practice trial")
    if shortfalls:
        raise TooFewPhotosError(
            "There are too few photos for the design. Use more photos, or lower stimuli.clean and "
            f"stimuli.corrupted in study.toml.\n{bullets(shortfalls)}"
        )
    # The best picture to learn on is clear and easy, with a set of several labels.
    practice = practice or min(
        spare, key=lambda c: (c.corruption != CLEAN, c.difficulty, c.set_size == 1)
    )
    chosen = {candidate.id for candidate in taken.values()}
    return [candidate for candidate in usable if candidate.id in chosen], practice
