"""Put each stratum's candidates in the bundle, with their pictures and predictions."""

import numpy as np
from scipy.special import softmax

from stimuli_pipeline.bundle import BundleWriter, Candidate, Prediction
from stimuli_pipeline.conformal.outcomes import measure, ranking
from stimuli_pipeline.datasets.photos import labels_of
from stimuli_pipeline.progress import track
from stimuli_pipeline.sampling.held_out import HeldOut, uniforms
from stimuli_pipeline.sampling.pools import Sample
from stimuli_pipeline.scoring.scorer import Logits, Picture, Png, Scorer


def write_candidates(
    samples: list[Sample], held_out: HeldOut, scorer: Scorer, writer: BundleWriter
) -> list[Candidate]:
    """Write each pool's first pictures to the bundle, and return them as candidates.

    One that its shift made blank, or that leaves its stratum in full precision, is passed over.
    """
    wanted = held_out.settings.candidates
    kept: list[list[Candidate]] = [[] for _ in samples]
    tried = [0] * len(samples)
    while due := [
        (index, place)
        for index, sample in enumerate(samples)
        for place in range(tried[index], len(sample.photos))[: wanted - len(kept[index])]
    ]:
        pictures = [
            Picture(samples[i].photos[place], samples[i].stratum.corruption) for i, place in due
        ]
        stored = track(scorer.stored(pictures), "Writing candidates", len(due))
        for (png, logits), (index, place) in zip(stored, due, strict=True):
            tried[index] += 1
            if candidate := _written(samples[index], place, png, logits, held_out, writer):
                kept[index].append(candidate)
    return [candidate for stratum in kept for candidate in stratum]


def _written(
    sample: Sample, place: int, png: Png, logits: Logits, held_out: HeldOut, writer: BundleWriter
) -> Candidate | None:
    stratum, photo, calibration = sample.stratum, sample.photos[place], held_out.calibration
    u = uniforms([photo], held_out.settings.seed, "u", stratum.corruption)
    outcomes = [measure(logits[None], labels_of([photo]), s.fitted, u) for s in calibration.sets]
    is_in_stratum = calibration.thresholds.holds(stratum, outcomes[0])[0]
    if png.is_blank or not (is_in_stratum or place < sample.given):
        return None

    name, order = f"{'-'.join(stratum)}-{place + 1:02d}", ranking(logits).tolist()
    candidate = Candidate(
        id=name,
        item=photo.name,
        item_checksum=photo.checksum,
        picture=f"pictures/{name}.png",
        checksum=writer.add(f"pictures/{name}.png", png.content),
        width=png.width,
        height=png.height,
        text=None,
        note="",
        factors=stratum.factors,
        pool=str(stratum),
        given=place < sample.given,
        true_label=photo.label,
        true_rank=order.index(photo.label) + 1,
        loss=float(outcomes[0].loss[0]),
        u=float(u[0]),
        sets=[int(outcome.set_size[0]) for outcome in outcomes],
    )
    scores = [float(f"{score:.6g}") for score in softmax(logits.astype(np.float64))[order].tolist()]
    prediction = Prediction(ranking=order, scores=scores)
    writer.add(candidate.prediction_file, prediction.model_dump_json().encode())
    return candidate
