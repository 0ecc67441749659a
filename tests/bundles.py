"""A made-up bundle in the paper's design, so that tests of the web application need no model."""

import hashlib
import io
import random

from PIL import Image

from stimuli_pipeline.bundle import (
    FORMAT_VERSION,
    BundleWriter,
    Candidate,
    Manifest,
    ModelIdentity,
    PoolFigures,
    Prediction,
    SetSize,
    select_stimuli,
)
from stimuli_pipeline.settings import StimuliSettings
from wordnet_tree import LabelTree

SET_SIZES = {
    ("easy", "small"): 1,
    ("easy", "large"): 12,
    ("hard", "small"): 91,
    ("hard", "large"): 600,
}
SHAPES = [(500, 375), (375, 500), (299, 299), (1024, 683)]


def encoded(size, colour, kind):
    file = io.BytesIO()
    Image.new("RGB", size, colour).save(file, kind)
    return file.getvalue()


def checksum_of(text):
    return hashlib.sha256(text.encode()).hexdigest()


def make_candidate(name, stratum, **changes):
    fields = {
        "id": name,
        "photo": f"photos/{checksum_of(name)[:12]}.jpg",
        "photo_checksum": checksum_of(name),
        "picture": f"pictures/{name}.png",
        "checksum": checksum_of(name),
        "width": 500,
        "height": 375,
        "given": False,
        "true_label": 0,
        "true_rank": 1,
        "loss": 1.0,
        "u": 0.5,
        "sets": [SetSize(method="raps", alpha=0.05, size=2)],
    }
    return Candidate(**fields | stratum._asdict() | changes)


def make_bundle(folder):
    settings, draws = StimuliSettings(other_alphas=(0.2,)), random.Random(0)
    tree, writer, candidates = LabelTree.imagenet(), BundleWriter(folder), []
    longest_names = sorted(range(1000), key=lambda label: -len(tree.leaf(label).name))[:6]
    for stratum, quota in settings.quotas().items():
        for number in range(quota + 2):
            name, shape = f"{'-'.join(stratum)}-{number}", draws.choice(SHAPES)
            shuffled = draws.sample(range(1000), 1000)
            ranking = list(dict.fromkeys([*shuffled[:3], *longest_names, *shuffled]))
            rank, size = draws.choice([1, 1, 2, 11, 700]), SET_SIZES[stratum.cell]
            png = encoded(shape, tuple(draws.sample(range(256), 3)), "PNG")
            candidate = make_candidate(
                name,
                stratum,
                checksum=writer.add(f"pictures/{name}.png", png),
                width=shape[0],
                height=shape[1],
                true_label=ranking[rank - 1],
                true_rank=rank,
                sets=[
                    SetSize(method="raps", alpha=0.05, size=size),
                    SetSize(method="raps", alpha=0.2, size=min(size, 5)),
                ],
            )
            prediction = Prediction(ranking=ranking, scores=[0.5**r for r in range(1, 1001)])
            writer.add(candidate.prediction_file, prediction.model_dump_json().encode())
            candidates.append(candidate)
    for label in range(1000):
        writer.add(f"labels/{label}.jpg", encoded((64, 48), (label % 256, 90, 160), "JPEG"))
    writer.add("labels/spare.jpg", encoded((64, 48), "white", "JPEG"))
    stimuli, practice = select_stimuli(candidates, settings)
    manifest = Manifest(
        format_version=FORMAT_VERSION,
        settings=settings,
        identity=ModelIdentity(
            model="made-up", weights=checksum_of(""), preprocessing="", classes=checksum_of("")
        ),
        provenance={"held_out_photos": len(candidates)},
        notes=[],
        stimuli=[stimulus.id for stimulus in stimuli],
        practice=practice.id,
        label_pictures=[[f"labels/{label}.jpg", "labels/spare.jpg"] for label in range(1000)],
        pools=[
            PoolFigures(**stratum._asdict(), pictures=200, coverage=0.75)
            for stratum in settings.quotas()
        ],
        candidates=candidates,
    )
    return writer.finish(manifest, tree)
