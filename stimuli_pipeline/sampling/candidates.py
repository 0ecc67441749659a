"""Put each pool's candidates in the bundle, with their blocks and every adviser's advice."""

from collections.abc import Mapping, Sequence

from stimuli_pipeline.bundle import Advice, BundleWriter, Candidate, PictureBlock
from stimuli_pipeline.datasets.tables.explanations import Explanations
from stimuli_pipeline.progress import track
from stimuli_pipeline.sampling.advice_source import AdviceSource, PlainPictures
from stimuli_pipeline.sampling.samples import Sample
from stimuli_pipeline.seeds import uniform

# A candidate's sample, its place there, and its picture as a list of one block or none.
Kept = tuple[Sample, int, list[PictureBlock]]


def write_candidates(
    samples: Sequence[Sample],
    advisers: Mapping[str, AdviceSource],
    pictures: PlainPictures,
    shared: Explanations,
    writer: BundleWriter,
) -> list[Candidate]:
    """Write each pool's first items to the bundle, and return them as candidates."""
    main = next(iter(advisers.values()))
    kept = _first_usable(samples, main, pictures, writer)
    drawn, details = [sample.drawn(place) for sample, place, _ in kept], main.details
    advice: list[dict[str, Advice]] = [{} for _ in drawn]
    for place, (name, adviser) in enumerate(advisers.items()):
        given = list(adviser.advise(drawn, f"predictions/{f'{place}-' if place else ''}", writer))
        for own, plain, blocks in zip(advice, given, adviser.explain(drawn, writer), strict=True):
            own[name] = plain.model_copy(update={"explanations": blocks})
    explained = shared.stored([each.item for each in drawn], writer)
    return [
        Candidate(
            id=drawn[row].id,
            item=item.name,
            source=details.listing.short_name(item.name),
            row=details.rows[item.key],
            item_checksum=item.checksum,
            blocks=[*picture, *details.blocks_of(item)],
            checksum=writer.checksums.get(drawn[row].file, item.checksum),
            options=details.options.get(item.key, []),
            factors=sample.factors | details.levels_in(main.settings.factors, item),
            recorded=details.levels_in(main.settings.record, item),
            pool=sample.pool.name,
            given=place < sample.given,
            true_label=item.label,
            u=uniform(main.settings.seed, "u", sample.shift, item.checksum),
            advice=advice[row],
            explanations=explained[row],
        )
        for row, (sample, place, picture) in enumerate(kept)
        for item in [sample.items[place]]
    ]


def _first_usable(
    samples: Sequence[Sample], main: AdviceSource, pictures: PlainPictures, writer: BundleWriter
) -> list[Kept]:
    """Pass over a picture that its shift made blank, or that leaves its pool in full precision."""
    kept: list[list[Kept]] = [[] for _ in samples]
    tried = [0] * len(samples)
    while due := [
        (index, place, sample.drawn(place))
        for index, sample in enumerate(samples)
        for place in range(tried[index], len(sample.items))[: sample.wanted - len(kept[index])]
    ]:
        pngs = track(main.render([d for *_, d in due], pictures), "Writing candidates", len(due))
        for png, (index, place, drawn) in zip(pngs, due, strict=True):
            tried[index] += 1
            if not png:
                kept[index].append((samples[index], place, []))
            elif not png.is_blank and main.still_holds(drawn):
                writer.add(drawn.file, png.content)
                block = PictureBlock(files=[drawn.file], width=png.width, height=png.height)
                kept[index].append((samples[index], place, [block]))
    return [each for own in kept for each in own]
