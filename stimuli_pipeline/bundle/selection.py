"""Choose the stimuli among the candidates, each from a different photo."""

from collections.abc import Sequence

from stimuli_pipeline.bundle.design import CLEAN, StimuliSettings, Stratum
from stimuli_pipeline.bundle.manifest import Candidate
from stimuli_pipeline.errors import PipelineError, bullets


def select_stimuli(
    candidates: Sequence[Candidate], settings: StimuliSettings
) -> tuple[list[Candidate], Candidate]:
    """The stimuli that fill every quota, taken in drawn order, and a practice stimulus."""
    usable = [
        c
        for c in candidates
        if c.given or max(c.width, c.height) <= settings.widest_aspect * min(c.width, c.height)
    ]
    quotas = settings.quotas()
    options = {stratum: [c for c in usable if c.stratum == stratum] for stratum in quotas}
    taken: dict[str, Candidate] = {}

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
        filled = sum(take_one(stratum, set()) for _ in range(quota))
        if filled < quota:
            shortfalls.append(
                f"{stratum}: needs {quota}, and has {len(options[stratum])} photos of usable "
                f"shape, {filled} of them not needed by another stratum"
            )
    spare = [c for c in usable if c.photo_checksum not in taken]
    if not shortfalls and not spare:
        shortfalls.append("no photo is left for the practice trial")
    if shortfalls:
        raise PipelineError(
            "There are too few photos for the design. Use more photos, or lower stimuli.clean and "
            f"stimuli.corrupted in study.toml.\n{bullets(shortfalls)}"
        )
    # The best picture to learn on is clear and easy, with a set of several labels.
    practice = min(spare, key=lambda c: (c.corruption != CLEAN, c.difficulty, c.set_size == 1))
    chosen = {candidate.id for candidate in taken.values()}
    return [candidate for candidate in usable if candidate.id in chosen], practice
