"""Made-up bundles, so that tests of the web application need no model."""

import hashlib
import io
import random

from PIL import Image

from stimuli_pipeline.bundle import (
    FORMAT_VERSION,
    MAIN_ADVISER,
    NOTE,
    Advice,
    Adviser,
    BundleWriter,
    Candidate,
    Manifest,
    ModelIdentity,
    PictureBlock,
    Pool,
    Prediction,
    TextBlock,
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
LESIONS = ["keratosis", "carcinoma", "lentigo", "dermatofibroma", "melanoma", "nevus", "angioma"]
SHAPES = [(500, 375), (375, 500), (299, 299), (1024, 683)]


def encoded(size, colour, kind):
    file = io.BytesIO()
    Image.new("RGB", size, colour).save(file, kind)
    return file.getvalue()


def checksum_of(text):
    return hashlib.sha256(text.encode()).hexdigest()


def make_candidate(name, pool, width=500, height=375, true_rank=1, sets=(2,), **changes):
    advice = Advice(
        prediction_file=f"predictions/{name}.json", true_rank=true_rank, loss=1.0, sets=sets
    )
    fields = {
        "id": name,
        "item": f"photos/{checksum_of(name)[:12]}.jpg",
        "source": f"{checksum_of(name)[:12]}.jpg",
        "row": 0,
        "item_checksum": checksum_of(name),
        "blocks": [PictureBlock(files=[f"pictures/{name}.png"], width=width, height=height)],
        "checksum": checksum_of(name),
        "factors": {},
        "pool": pool,
        "given": False,
        "true_label": 0,
        "u": 0.5,
        "advice": {MAIN_ADVISER: advice},
    }
    return Candidate(**fields | changes)


def make_pool(name, quota, practice_rank=0):
    return Pool(name=name, quota=quota, practice_rank=practice_rank, items=200, coverage=0.75)


def add_candidate(writer, name, pool, ranking, rank, **changes):
    scores = [0.5**place for place in range(1, len(ranking) + 1)]
    scores[0] += scores[-1]
    candidate = make_candidate(name, pool, true_label=ranking[rank - 1], true_rank=rank, **changes)
    prediction = Prediction(ranking=ranking, scores=scores)
    writer.add(candidate.advice_of().prediction_file, prediction.model_dump_json().encode())
    return candidate


def add_picture(writer, name, shape, draws):
    png = encoded(shape, tuple(draws.sample(range(256), 3)), "PNG")
    checksum = writer.add(f"pictures/{name}.png", png)
    return {"checksum": checksum, "width": shape[0], "height": shape[1]}


def finish(writer, tree, settings, pools, candidates, practice_count, label_pictures=()):
    stimuli, practice = select_stimuli(candidates, pools, practice_count, settings.widest_aspect)
    adviser = Adviser(
        identity=ModelIdentity(
            model="made-up", weights=checksum_of(""), preprocessing="", classes=checksum_of("")
        ),
        set_kinds=settings.set_kinds,
        top_k_accuracy=[
            sum(c.advice_of().true_rank <= k + 1 for c in candidates) / len(candidates)
            for k in range(len(tree))
        ],
    )
    manifest = Manifest(
        format_version=FORMAT_VERSION,
        settings=settings,
        advisers={MAIN_ADVISER: adviser},
        provenance={"held_out_photos": len(candidates)},
        notes=[],
        factors={
            name: list(dict.fromkeys(c.factors[name] for c in candidates))
            for name in candidates[0].factors
        },
        stimuli=[stimulus.id for stimulus in stimuli],
        practice=[candidate.id for candidate in practice],
        label_pictures=label_pictures,
        pools=pools,
        candidates=candidates,
    )
    return writer.finish(manifest, tree)


def make_bundle(folder):
    """The paper's design."""
    settings, draws = StimuliSettings(other_alphas=(0.2,)), random.Random(0)
    tree, writer, candidates, pools = LabelTree.imagenet(), BundleWriter(folder), [], []
    longest_names = sorted(range(1000), key=lambda label: -len(tree.leaf(label).name))[:6]
    for stratum, quota in settings.quotas().items():
        pools.append(make_pool(str(stratum), quota, stratum.practice_rank))
        for number in range(quota + 2):
            name, shape = f"{'-'.join(stratum)}-{number}", draws.choice(SHAPES)
            shuffled = draws.sample(range(1000), 1000)
            ranking = list(dict.fromkeys([*shuffled[:3], *longest_names, *shuffled]))
            rank, size = draws.choice([1, 1, 2, 11, 700]), SET_SIZES[stratum.cell]
            fields = add_picture(writer, name, shape, draws)
            fields |= {"factors": stratum.factors, "sets": [size, min(size, 5)]}
            candidates.append(add_candidate(writer, name, str(stratum), ranking, rank, **fields))
    for label in range(1000):
        writer.add(f"labels/{label}.jpg", encoded((64, 48), (label % 256, 90, 160), "JPEG"))
    writer.add("labels/spare.jpg", encoded((64, 48), "white", "JPEG"))
    label_pictures = [[f"labels/{label}.jpg", "labels/spare.jpg"] for label in range(1000)]
    return finish(writer, tree, settings, pools, candidates, 1, label_pictures)


def make_few_bundle(folder, factor="site"):
    """7 classes, 28 random stimuli, 3 practice items, 5 spares, a factor, and LAC at three α."""
    settings = StimuliSettings(
        sampling="random", count=28, factors=(factor,), method="lac", other_alphas=(0.1, 0.3)
    )
    writer, draws, candidates = BundleWriter(folder), random.Random(0), []
    for number in range(36):
        name, rank, size = f"item-{number}", draws.choice([1, 1, 1, 2, 5]), draws.randint(1, 5)
        ranking = draws.sample([label for label in range(7) if label != number % 7], 6)
        ranking.insert(rank - 1, number % 7)
        fields = add_picture(writer, name, draws.choice(SHAPES[:3]), draws) | {
            "factors": {factor: ["arm", "back"][number % 2]},
            "sets": [size, max(1, size - 1), max(1, size - 3)],
        }
        candidates.append(add_candidate(writer, name, "all", ranking, rank, **fields))
    return finish(writer, LabelTree.flat(LESIONS), settings, [make_pool("all", 28)], candidates, 3)


def make_text_bundle(folder):
    """2 classes, and 12 texts with notes, of which the model gets 9 right. No sets or practice."""
    settings = StimuliSettings(sampling="all", calibration_share=0)
    writer, candidates = BundleWriter(folder), []
    for number in range(12):
        word, rank = ["flat", "fresh"][number % 2], 1 if number < 9 else 2
        ranking = [number % 2, 1 - number % 2][:: 1 if rank == 1 else -1]
        text = f"Beer {number} tastes {word} & <b>bold</b>.\nA second line follows."
        note = f"The model weighed the word <i>{word}</i> in review {number}."
        fields = {
            "item": f"review {number}",
            "source": f"review {number}",
            "row": number,
            "blocks": [TextBlock(text=text)],
            "explanations": {NOTE: TextBlock(text=note)},
            "sets": [],
        }
        candidates.append(add_candidate(writer, f"item-{number}", "all", ranking, rank, **fields))
    tree = LabelTree.flat(["negative", "positive"])
    return finish(writer, tree, settings, [make_pool("all", None)], candidates, 0)
