"""Put each pool's candidates in the bundle, with their blocks and every adviser's advice."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any

from stimuli_pipeline.bundle import BundleWriter, Candidate, PictureBlock
from stimuli_pipeline.datasets.tables.explanations import Explanations
from stimuli_pipeline.progress import track
from stimuli_pipeline.sampling.advisers import AdviceSource, Drawn, Pictures
from stimuli_pipeline.sampling.samples import Sample
from stimuli_pipeline.seeds import uniform

# A candidate's picture, as a list of one block or none, and the checksum of what it shows.
Content = tuple[list[PictureBlock], str]


def write_candidates(
    samples: Sequence[Sample],
    advisers: Mapping[str, AdviceSource],
    pictures: Callable[[list[Any]], Pictures],
    shared: Explanations,
    writer: BundleWriter,
) -> list[Candidate]:
    """Write each pool's first items to the bundle, and return them as candidates."""
    main = next(iter(advisers.values()))
    kept = _first_usable(samples, main, pictures, writer)
    drawn, details, seed = [each for each, _ in kept], main.details, main.held_out.settings.seed
    advice = {
        name: adviser.advise(drawn, f"predictions/{f'{place}-' if place else ''}", writer)
        for place, (name, adviser) in enumerate(advisers.items())
    }
    explained = shared.stored([each.item for each in drawn], writer)
    return [
        Candidate(
            id=each.id,
            item=item.name,
            source=details.listing.short_name(item.name),
            row=details.rows[item.key],
            item_checksum=item.checksum,
            blocks=[*picture, *details.blocks_of(item)],
            checksum=checksum,
            options=details.options.get(item.key, []),
            factors=sample.factors | details.levels_in(details.settings.factors, item),
            recorded=details.levels_in(details.settings.record, item),
            pool=sample.pool.name,
            given=each.place < sample.given,
            true_label=item.label,
            u=uniform(seed, "u", sample.corruption, item.checksum),
            advice={name: own[row] for name, own in advice.items()},
            explanations=explained[row],
        )
        for row, (each, (picture, checksum)) in enumerate(kept)
        for item, sample in [(each.item, each.sample)]
    ]


def _first_usable(
    samples: Sequence[Sample],
    main: AdviceSource,
    pictures: Callable[[list[Any]], Pictures],
    writer: BundleWriter,
) -> list[tuple[Drawn, Content]]:
    """Pass over a picture that its shift made blank, or that leaves its pool in full precision."""
    kept: list[list[tuple[Drawn, Content]]] = [[] for _ in samples]
    tried = [0] * len(samples)
    while due := [
        (index, Drawn(sample, place))
        for index, sample in enumerate(samples)
        for place in range(tried[index], len(sample.items))[: sample.wanted - len(kept[index])]
    ]:
        made = track(main.render([d for _, d in due], pictures), "Writing candidates", len(due))
        for (png, is_in_pool), (index, drawn) in zip(made, due, strict=True):
            tried[index] += 1
            if not png:
                kept[index].append((drawn, ([], drawn.item.checksum)))
            elif is_in_pool and not png.is_blank:
                block = PictureBlock(files=[drawn.file], width=png.width, height=png.height)
                kept[index].append((drawn, ([block], writer.add(drawn.file, png.content))))
    return [each for own in kept for each in own]
