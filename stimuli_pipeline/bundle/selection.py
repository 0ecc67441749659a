"""Choose the stimuli and the practice items among the candidates, each from a different item."""

from collections import Counter
from collections.abc import Collection, Sequence

from stimuli_pipeline.bundle.manifest import Candidate, Pool
from stimuli_pipeline.errors import PipelineError, bullets, counted
from user_errors import phrase


class TooFewItemsError(PipelineError):
    """The candidates can't fill the quotas. The message lists what is lacking."""


def select_stimuli(
    candidates: Sequence[Candidate],
    pools: Sequence[Pool],
    practice_count: int,
    widest_aspect: float | None = None,
    keep: Collection[str] = (),
    practice: Sequence[Candidate] = (),
) -> tuple[list[Candidate], list[Candidate]]:
    """Return the first candidates that fill every pool's quota, and the practice items.

    Those in `practice` stay. So do those in `keep`, unless theirs is the only item left for
    another pool or for practice.
    """
    practice, in_practice = list(practice), {c.item_checksum for c in practice}
    widest = widest_aspect or float("inf")
    usable = [c for c in candidates if c.given or all(b.aspect <= widest for b in c.blocks)]
    usable = [c for c in usable if c.item_checksum not in in_practice]
    taken, shortfalls = _fill_quotas(usable, pools, keep)
    # A pool without a quota gives up its last candidates, those not yet kept first.
    whole = {pool.name for pool in pools if pool.quota is None}
    for candidate in sorted(usable, key=lambda c: c.id not in keep)[::-1]:
        if candidate.pool in whole and len(practice) < practice_count:
            practice.append(taken.pop(candidate.item_checksum))

    ranks = {pool.name: pool.practice_rank for pool in pools}
    used = {c.item_checksum for c in (*taken.values(), *practice)}
    spare = [c for c in usable if c.item_checksum not in used]
    while spare and len(practice) < practice_count:
        labels = Counter(c.true_label for c in practice)
        # The best item to learn on has a set of several labels.
        best = min(spare, key=lambda c: (ranks[c.pool], labels[c.true_label], c.set_size == 1))
        spare = [c for c in spare if c.item_checksum != best.item_checksum]
        practice.append(best)
    if not shortfalls and (len(practice) < practice_count or not taken):
        shortfalls.append(
            f"too few items are left for {counted(practice_count, 'practice trial')} and a stimulus"
        )
    if shortfalls:
        problem = "There are too few items. Use more, or ask for fewer stimuli or practice trials."
        remedy = phrase("Or raise {stimuli.candidates}.")
        raise TooFewItemsError(problem, remedy, details=bullets(shortfalls))
    chosen = {candidate.id for candidate in taken.values()}
    return [candidate for candidate in usable if candidate.id in chosen], practice


def _fill_quotas(
    usable: Sequence[Candidate], pools: Sequence[Pool], keep: Collection[str]
) -> tuple[dict[str, Candidate], list[str]]:
    """Return the stimuli by their item's checksum, and a line for each pool that falls short."""
    options: dict[str, list[Candidate]] = {pool.name: [] for pool in pools}
    for candidate in usable:
        options[candidate.pool].append(candidate)
    taken = {c.item_checksum: c for c in usable if c.id in keep}

    def take_one(pool: str, tried: set[str]) -> bool:
        """Take a free item or, failing that, one whose pool can take another in its place."""
        tried.add(pool)
        for candidate in sorted(options[pool], key=lambda c: c.item_checksum in taken):
            holder = taken.get(candidate.item_checksum)
            if holder is None or (holder.pool not in tried and take_one(holder.pool, tried)):
                taken[candidate.item_checksum] = candidate
                return True
        return False

    shortfalls = []
    for pool in pools:
        own = options[pool.name]
        quota = len(own) if pool.quota is None else pool.quota
        lacking = max(0, quota - sum(taken.get(c.item_checksum) is c for c in own))
        free = [c for c in own if c.item_checksum not in taken][:lacking]
        taken |= {c.item_checksum: c for c in free}
        if lacking := sum(not take_one(pool.name, set()) for _ in range(lacking - len(free))):
            shortfalls.append(
                f"{pool.name}: needs {quota}, and has {counted(len(own), 'item')} of usable "
                f"shape, {quota - lacking} of them not needed elsewhere"
            )
    return taken, shortfalls
