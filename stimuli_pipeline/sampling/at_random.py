"""The samplers that pay no heed to the model's scores: at random, by class, and all items."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from itertools import islice

import numpy as np

from stimuli_pipeline.bundle import CLEAN, SECOND_FOLDER, Pool
from stimuli_pipeline.bundle.design import shift_factors
from stimuli_pipeline.datasets.items import Item
from stimuli_pipeline.errors import PipelineError, counted, first_few
from stimuli_pipeline.sampling.held_out import uniforms
from stimuli_pipeline.sampling.samples import Request, Sample
from stimuli_pipeline.seeds import uniform
from stimuli_pipeline.settings import MAX_STIMULI
from user_errors import phrase

USUAL_COUNT = 100
MIN_SPARES = 2
# Held-out items in drawn order, by the shift that each is shown under.
ByShift = dict[str, list[Item]]


def sample_at_random(request: Request) -> list[Sample]:
    stock = _by_shift(request, _shuffled(request), turn=0)
    return list(_samples(request, "all", "item", stock, _count(request, _size(stock), USUAL_COUNT)))


def sample_all(request: Request) -> list[Sample]:
    stock = _by_shift(request, _shuffled(request), turn=0)
    if _count(request, _size(stock), _size(stock)) > MAX_STIMULI:
        raise PipelineError(
            f"{_size(stock):,} {request.notes.noun}s are held out, and a bundle holds up to "
            f"{MAX_STIMULI:,} stimuli.",
            phrase('Set {stimuli.sampling} = "random", with a {stimuli.count}.'),
        )
    return list(_samples(request, "all", "item", stock, None))


def sample_by_class(request: Request) -> list[Sample]:
    """Draw equally many of each class. Other classes make up for one that has too few."""
    names, seed = request.class_names, request.held_out.settings.seed
    members: dict[int, ByShift] = defaultdict(lambda: {CLEAN: [], SECOND_FOLDER: []})
    for folder, items in _shuffled(request).items():
        for item in items:
            members[item.label][folder].append(item)
    # In this order, the classes get what is left over from equal shares.
    labels = sorted(members, key=lambda label: uniform(seed, "class", label))
    stocks = {label: _by_shift(request, members[label], n) for n, label in enumerate(labels)}
    sizes = [_size(stocks[label]) for label in labels]
    count = _count(request, sum(sizes), len(labels) * max(1, USUAL_COUNT // len(labels)))
    if count < len(labels):
        raise PipelineError(
            f"{counted(count, 'stimulus', 'stimuli')} can't show all {len(labels):,} classes.",
            phrase(
                "Raise {stimuli.count}, lower {trials.practice}, or set {stimuli.sampling} = "
                '"random".'
            ),
        )
    quotas = dict(sorted(zip(labels, _share_out(count, sizes), strict=True)))
    share = count // len(labels)
    if short := [
        f"{name} ({n})" for i, name in enumerate(names) if (n := quotas.get(i, 0)) < share
    ]:
        request.notes.add(
            f"The classes are not balanced: each should have {share:,} stimuli, and these have "
            f"too few held-out {request.notes.noun}s: {first_few(short, 10)}."
        )
    return [
        sample
        for label, quota in quotas.items()
        for sample in _samples(request, names[label], f"class-{label}", stocks[label], quota)
    ]


def _shuffled(request: Request) -> ByShift:
    """Return the usable held-out items of the main folder and of the second, each item once."""
    held_out, taken = request.held_out, {item.checksum for item in request.barred}
    shuffled = {}
    for folder in (CLEAN, SECOND_FOLDER):
        items = [item for item in held_out.split.under(folder) if item.checksum not in taken]
        order = np.argsort(uniforms(items, held_out.settings.seed, "draw", folder), kind="stable")
        shuffled[folder] = [items[place] for place in order]
        taken |= {item.checksum for item in items}
    return shuffled


def _by_shift(request: Request, folders: ByShift, turn: int) -> ByShift:
    """Deal the main folder's items out to the shifts, starting with the shift whose turn it is."""
    shifts = [CLEAN, *request.held_out.settings.corruptions]
    shifts = shifts[turn % len(shifts) :] + shifts[: turn % len(shifts)]
    made = [shift for shift in shifts if shift != SECOND_FOLDER]
    dealt = {shift: folders[CLEAN][place :: len(made)] for place, shift in enumerate(made)}
    return {shift: (folders | dealt)[shift] for shift in shifts}


def _size(stock: Mapping[str, Sequence[Item]]) -> int:
    return sum(map(len, stock.values()))


def _count(request: Request, held_out: int, usual: int) -> int:
    """Return the number of stimuli, and refuse one that leaves too few items for practice."""
    most = held_out - request.practice
    count = request.held_out.settings.count or max(1, min(usual, most))
    if count > most:
        raise PipelineError(
            f"{counted(count, 'stimulus', 'stimuli')} and {request.practice} for practice need "
            f"{count + request.practice:,} held-out {request.notes.noun}s, and there are "
            f"{held_out:,}.",
            phrase(
                "Set {stimuli.count} to {most} or less." if most > 0 else "Use more.", most=most
            ),
            phrase("Or lower {trials.practice} or {stimuli.calibration_share}."),
        )
    return count


def _share_out(count: int, stocks: Sequence[int]) -> list[int]:
    """Share a count as equally as the stocks allow. What is left over goes to the first."""
    turns = (i for turn in range(max(stocks)) for i, stock in enumerate(stocks) if turn < stock)
    return np.bincount(np.fromiter(islice(turns, count), int), minlength=len(stocks)).tolist()


def _samples(
    request: Request, name: str, prefix: str, stock: ByShift, count: int | None
) -> Iterator[Sample]:
    """Yield a pool for each shift. Together they give `count` stimuli, or else all their items."""
    held_out, settings = request.held_out, request.held_out.settings
    sizes = list(map(len, stock.values()))
    quotas = dict(
        zip(stock, _share_out(sum(sizes) if count is None else count, sizes), strict=True)
    )
    for shift in (CLEAN, *settings.corruptions):
        items, quota = stock[shift], quotas[shift]
        spares = min(settings.candidates, max(MIN_SPARES, quota))
        yield Sample(
            Pool(
                name=", ".join([name, *["clean" if shift == CLEAN else shift] * (len(stock) > 1)]),
                quota=None if count is None else quota,
                practice_rank=int(shift != CLEAN),
                items=len(items),
                coverage=held_out.coverage(items, shift),
            ),
            prefix=prefix if shift == CLEAN else f"{prefix}-{shift}",
            corruption=shift,
            factors=shift_factors(shift) if settings.corruptions else {},
            items=items,
            wanted=quota + spares + request.practice,
            given=0,
        )
