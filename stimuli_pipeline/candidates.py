"""Draw each stratum's candidates, and put their pictures and predictions in the bundle."""

import io
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import islice

import numpy as np
from scipy.special import softmax

from stimuli_pipeline.bundle import BundleWriter, Candidate, Prediction, SetSize, Stratum
from stimuli_pipeline.held_out import HeldOut, labels_of, lots
from stimuli_pipeline.outcomes import measure, ranking
from stimuli_pipeline.progress import bar
from stimuli_pipeline.scoring import CheckedPhoto, Scorer, render
from stimuli_pipeline.strata import find_pool


@dataclass(frozen=True)
class Draw:
    """A stratum's pool in drawn order, out of its `population` of pictures."""

    stratum: Stratum
    population: int
    band: tuple[int, int]
    pool: list[CheckedPhoto]


def draw_pools(held_out: HeldOut, scorer: Scorer) -> list[Draw]:
    settings, draws = scorer.settings, []
    for stratum in settings.quotas():
        outcomes = held_out.outcomes[stratum.corruption]
        rows = np.flatnonzero(held_out.calibration.thresholds.holds(stratum, outcomes))
        members = [held_out.photos[row] for row in rows]
        admission = lots(members, settings.seed, "pool", stratum.corruption)
        pool = find_pool(outcomes.set_size[rows], admission, settings.candidates)
        # Fresh lots: those of the size-1 pictures that were admitted are the lowest.
        order = lots(members, settings.seed, "draw", stratum.corruption)
        drawn = sorted(pool.rows, key=order.__getitem__)
        draws.append(Draw(stratum, len(members), pool.band, [members[row] for row in drawn]))
    return draws


def write_candidates(
    draws: list[Draw], held_out: HeldOut, scorer: Scorer, writer: BundleWriter
) -> list[Candidate]:
    wanted, candidates = scorer.settings.candidates, []
    with bar("Writing candidates", sum(min(wanted, len(d.pool)) for d in draws)) as progress:
        for draw in draws:
            for candidate in islice(_written(draw, held_out, scorer, writer), wanted):
                candidates.append(candidate)
                progress.update()
    return candidates


def _written(
    draw: Draw, held_out: HeldOut, scorer: Scorer, writer: BundleWriter
) -> Iterator[Candidate]:
    """Score the very pixels that are stored, and pass over a picture that leaves its stratum."""
    stratum, settings, calibration = draw.stratum, scorer.settings, held_out.calibration
    for number, photo in enumerate(draw.pool, start=1):
        picture = render(photo, stratum.corruption, settings)
        logits = scorer.alone(picture)
        u = lots([photo], settings.seed, "u", stratum.corruption)
        outcomes = measure(logits, labels_of([photo]), calibration.raps, u)
        if not calibration.thresholds.holds(stratum, outcomes)[0]:
            continue

        name, png = f"{'-'.join(stratum)}-{number:02d}", io.BytesIO()
        picture.save(png, "PNG", compress_level=3)
        order = ranking(logits[0]).tolist()
        candidate = Candidate(
            id=name,
            photo=photo.name,
            photo_checksum=photo.checksum,
            picture=f"pictures/{name}.png",
            checksum=writer.add(f"pictures/{name}.png", png.getvalue()),
            width=picture.width,
            height=picture.height,
            **stratum._asdict(),
            true_label=photo.label,
            true_rank=order.index(photo.label) + 1,
            loss=float(outcomes.loss[0]),
            u=float(u[0]),
            sets=[
                SetSize(method="raps", alpha=raps.alpha, size=int(raps.predict(logits, u).sum()))
                for raps in calibration.sets
            ],
        )
        scores = [float(f"{score:.6g}") for score in softmax(logits[0])[order]]
        prediction = Prediction(ranking=order, scores=scores)
        writer.add(candidate.prediction_file, prediction.model_dump_json().encode())
        yield candidate
