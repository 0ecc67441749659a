"""Put each pool's candidates in the bundle, with their pictures or texts and their predictions."""

from collections.abc import Callable, Iterator, Sequence
from itertools import islice
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from stimuli_pipeline.bundle import (
    MAIN_ADVISER,
    NOTE,
    Advice,
    BundleWriter,
    Candidate,
    PictureBlock,
    Prediction,
    TextBlock,
)
from stimuli_pipeline.conformal.arrays import Ints
from stimuli_pipeline.conformal.outcomes import losses, ranking
from stimuli_pipeline.datasets.items import Item, Listing, labels_of
from stimuli_pipeline.progress import track
from stimuli_pipeline.sampling.held_out import HeldOut, uniforms
from stimuli_pipeline.sampling.samples import Sample
from stimuli_pipeline.scoring.scorer import Logits, Png

# Yields the picture, if any, and the exact logits of each item under a shift.
Render = Callable[[Sequence[tuple[Item, str]]], Iterator[tuple[Png | None, Logits]]]


class _Kept(NamedTuple):
    """A candidate that is in the bundle but for its prediction. `fields` are `Candidate`'s."""

    item: Item
    logits: Logits
    fields: dict[str, Any]


def write_candidates(
    samples: Sequence[Sample], held_out: HeldOut, render: Render, writer: BundleWriter
) -> list[Candidate]:
    """Write each pool's first items to the bundle, and return them as candidates.

    A picture that its shift made blank, or that leaves its pool in full precision, is passed over.
    """
    kept: list[list[_Kept]] = [[] for _ in samples]
    tried = [0] * len(samples)
    while due := [
        (index, place)
        for index, sample in enumerate(samples)
        for place in range(tried[index], len(sample.items))[: sample.wanted - len(kept[index])]
    ]:
        shown = [(samples[index].items[place], samples[index].corruption) for index, place in due]
        stored = track(render(shown), "Writing candidates", len(due))
        for (png, logits), (index, place) in zip(stored, due, strict=True):
            tried[index] += 1
            sample, item = samples[index], samples[index].items[place]
            if png and not _is_usable(sample, place, png, logits, held_out):
                continue
            name = f"{sample.prefix}-{place + 1:02d}"
            fields = _content(name, item, png, held_out.details.listing, writer)
            fields |= {"id": name, "given": place < sample.given, "row": sum(map(len, kept))}
            kept[index].append(_Kept(item, logits, fields))
    return [
        candidate
        for sample, own in zip(samples, kept, strict=True)
        if own
        for candidate in _with_predictions(own, sample, held_out, writer)
    ]


def _is_usable(sample: Sample, place: int, png: Png, logits: Logits, held_out: HeldOut) -> bool:
    measured = held_out.sets.measure([sample.items[place]], logits[None], sample.corruption)
    is_in_pool = place < sample.given or all(map(sample.still_holds, islice(measured, 1)))
    return is_in_pool and not png.is_blank


def _content(
    name: str, item: Item, png: Png | None, listing: Listing, writer: BundleWriter
) -> dict[str, Any]:
    blocks, checksum = listing.blocks(item.name), item.checksum
    if png:
        checksum = writer.add(file := f"pictures/{name}.png", png.content)
        blocks.insert(0, PictureBlock(files=[file], width=png.width, height=png.height))
    return {"source": listing.short_name(item.name), "blocks": blocks, "checksum": checksum}


def _with_predictions(
    kept: list[_Kept], sample: Sample, held_out: HeldOut, writer: BundleWriter
) -> Iterator[Candidate]:
    items, logits = [one.item for one in kept], np.stack([one.logits for one in kept])
    orders, loss = ranking(logits), losses(logits, labels_of(items))
    u = uniforms(items, held_out.settings.seed, "u", sample.corruption)
    sets = [_as_stored(s, orders) for s in held_out.sets.shown(items, logits, sample.corruption)]
    for row, (item, _, fields) in enumerate(kept):
        order, note = orders[row].tolist(), held_out.details.notes.get(item.key)
        file = f"predictions/{fields['id']}.json"
        advice = Advice(
            prediction_file=file,
            sets=[kind[row] for kind in sets],
            true_rank=order.index(item.label) + 1,
            loss=float(loss[row]),
        )
        candidate = Candidate(
            **fields,
            item=item.name,
            item_checksum=item.checksum,
            explanations={NOTE: TextBlock(text=note)} if note else {},
            factors=sample.factors | held_out.details.factors_of(item),
            pool=sample.pool.name,
            true_label=item.label,
            u=float(u[row]),
            advice={MAIN_ADVISER: advice},
        )
        weights = np.exp(logits[row].astype(np.float64) - logits[row].max())
        scores = [float(f"{score:.6g}") for score in (weights / weights.sum())[order].tolist()]
        prediction = Prediction(ranking=order, scores=scores)
        writer.add(file, prediction.model_dump_json().encode())
        yield candidate


def _as_stored(sets: NDArray[np.bool_], orders: Ints) -> list[int | list[int]]:
    """Return each set's labels, best first, or just their number if they start the ranking."""
    ranked = np.take_along_axis(sets, orders, axis=1)
    stored = ranked.sum(axis=1).tolist()
    for row in np.flatnonzero((ranked[:, 1:] > ranked[:, :-1]).any(axis=1)):
        stored[row] = orders[row, ranked[row]].tolist()
    return stored
