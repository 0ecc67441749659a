"""The samplers that ignore the model's scores: at random, by class, and all items."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from itertools import islice

import numpy as np

from stimuli_pipeline.bundle import CLEAN, SECOND_FOLDER
from stimuli_pipeline.bundle.design import shift_factors
from stimuli_pipeline.datasets.items import Item
from stimuli_pipeline.errors import PipelineError, counted, first_few
from stimuli_pipeline.sampling.samples import Request, Sample
from stimuli_pipeline.seeds import uniform
from stimuli_pipeline.settings import MAX_STIMULI
from user_errors import phrase

USUAL_COUNT = 100
MIN_SPARES = 2
# Held-out items in drawn order, by the shift that each is shown under.
ByShift = dict[str, list[Item]]


def sample_at_random(request: Request) -> list[Sample]:
    folders = _shuffled(request)
    return list(_samples(request, folders, _count(request, _size(folders), USUAL_COUNT)))


def sample_all(request: Request) -> list[Sample]:
    size = _size(folders := _shuffled(request))
    if _count(request, size, size) > MAX_STIMULI:
        raise PipelineError(
            f"{size:,} items are held out, and a bundle holds up to {MAX_STIMULI:,} stimuli.",
            phrase('Set {stimuli.sampling} = "random", with a {stimuli.count}.'),
        )
    return list(_samples(request, folders, None))


def sample_by_class(request: Request) -> list[Sample]:
    """Draw equally many of each class. Other classes make up for one that has too few."""
    names, notes, samples = request.adviser.classes.names, request.adviser.notes, list[Sample]()
    members: dict[int, ByShift] = defaultdict(lambda: {CLEAN: [], SECOND_FOLDER: []})
    for folder, items in _shuffled(request).items():
        for item in items:
            members[item.label][folder].append(item)
    # In this order, the classes get what is left over from equal shares.
    labels = sorted(members, key=lambda n: uniform(request.adviser.settings.seed, "class", n))
    sizes = [_size(members[label]) for label in labels]
    count = _count(request, sum(sizes), len(labels) * max(1, USUAL_COUNT // len(labels)))
    if not (share := count // len(labels)):
        raise PipelineError(
            f"{counted(count, 'stimulus', 'stimuli')} can't show all {len(labels):,} classes.",
            phrase("Raise {stimuli.count}, or lower {trials.practice}."),
            phrase('Or set {stimuli.sampling} = "random".'),
        )
    quotas = dict(zip(labels, _share_out(count, sizes), strict=True))
    for turn, n in sorted(enumerate(labels), key=lambda pair: pair[1]):
        samples += _samples(request, members[n], quotas[n], names[n], f"class-{n}", turn)
    counts = {name: quotas.get(label, 0) for label, name in enumerate(names)}
    if short := [f"{name} ({n})" for name, n in counts.items() if n < share]:
        notes.add(
            f"The classes are not balanced: each should have {share:,} stimuli, and these have "
            f"too few held-out {notes.noun}s: {first_few(short, 10)}."
        )
    return samples


def _shuffled(request: Request) -> ByShift:
    """Return the usable held-out items of the main folder and of the second, each item once."""
    adviser, taken, shuffled = request.adviser, {item.checksum for item in request.barred}, {}
    for folder in (CLEAN, SECOND_FOLDER):
        items = [item for item in adviser.split.under(folder) if item.checksum not in taken]
        shuffled[folder] = adviser.shuffled(items, folder)
        taken |= {item.checksum for item in items}
    return shuffled


def _size(folders: ByShift) -> int:
    return sum(map(len, folders.values()))


def _count(request: Request, held_out: int, usual: int) -> int:
    """Return the number of stimuli, and refuse one that leaves too few items for practice."""
    most, noun = held_out - request.practice, request.adviser.notes.noun
    if (count := request.adviser.settings.count or max(1, min(usual, most))) > most:
        raise PipelineError(
            f"{counted(count, 'stimulus', 'stimuli')} and {request.practice} for practice need "
            f"{count + request.practice:,} held-out {noun}s, and there are {held_out:,}.",
            phrase("Set {stimuli.count} to {n} or less." if most > 0 else "Use more.", n=most),
            phrase("Or lower {trials.practice} or {stimuli.calibration_share}."),
        )
    return count


def _share_out(count: int | None, stocks: Sequence[int]) -> list[int]:
    """Share a count, or else all, as equally as the stocks allow. The first get what is left."""
    turns = (i for turn in range(max(stocks)) for i, stock in enumerate(stocks) if turn < stock)
    return np.bincount(np.fromiter(islice(turns, count), int), minlength=len(stocks)).tolist()


def _samples(
    request: Request,
    folders: ByShift,
    count: int | None,
    name: str = "all",
    prefix: str = "item",
    turn: int = 0,
) -> Iterator[Sample]:
    """Yield a pool for each shift. Together they give `count` stimuli, or else all their items.

    The main folder's items are dealt out to the shifts, starting with the one whose `turn` it is.
    """
    settings = request.adviser.settings
    shifts = [CLEAN, *settings.corruptions]
    in_turn = shifts[turn % len(shifts) :] + shifts[: turn % len(shifts)]
    made = [shift for shift in in_turn if shift != SECOND_FOLDER]
    stock = folders | {
        shift: folders[CLEAN][place :: len(made)] for place, shift in enumerate(made)
    }
    quotas = _share_out(count, [len(stock[shift]) for shift in in_turn])
    for shift in shifts:
        items, quota = stock[shift], quotas[in_turn.index(shift)]
        title = name + f", {'clean' if shift == CLEAN else shift}" * (len(shifts) > 1)
        yield Sample(
            pool=request.adviser.pool(title, items, shift, count and quota, int(shift != CLEAN)),
            prefix=prefix if shift == CLEAN else f"{prefix}-{shift}",
            shift=shift,
            factors=shift_factors(shift) if settings.corruptions else {},
            items=items,
            wanted=quota + min(settings.candidates, max(MIN_SPARES, quota)) + request.practice,
        )
