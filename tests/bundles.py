"""Made-up bundles, so that tests of the web application need no model."""

import hashlib
import io
import json
import random

from PIL import Image

from stimuli_pipeline.bundle import (
    BLOCKS,
    FORMAT_VERSION,
    MAIN_ADVISER,
    NOTE,
    Advice,
    Adviser,
    BundleWriter,
    Candidate,
    FieldsBlock,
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


def measure_adviser(name, tree, settings, candidates):
    every = [candidate.advice[name] for candidate in candidates]
    answered = [advice for advice in every if advice.prediction_file or advice.labels]
    has_scores = bool(every[0].prediction_file)
    return Adviser(
        identity=ModelIdentity(
            model="made-up", weights=checksum_of(""), preprocessing="", classes=checksum_of("")
        ),
        has_scores=has_scores,
        set_kinds=settings.set_kinds if has_scores else [],
        top_k_accuracy=[
            sum(advice.is_right_within(k + 1) for advice in answered) / len(answered)
            for k in range(len(tree))
        ],
        answered=len(answered) / len(every),
    )


def finish(writer, tree, settings, pools, candidates, practice_count, label_pictures=()):
    stimuli, practice = select_stimuli(candidates, pools, practice_count, settings.widest_aspect)
    advisers = {n: measure_adviser(n, tree, settings, candidates) for n in candidates[0].advice}
    manifest = Manifest(
        format_version=FORMAT_VERSION,
        settings=settings,
        advisers=advisers,
        provenance={"held_out_photos": len(candidates)},
        notes=[],
        factors={
            name: list(dict.fromkeys(c.factors[name] for c in candidates))
            for name in candidates[0].factors
        },
        recorded={name: sorted({c.recorded[name] for c in candidates}) for name in settings.record},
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
            rank, size = draws.choice([1, 1, 2, 11, 700]), SET_SIZES[stratum[1:]]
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


ANIMALS = ["cat", "dog", "fox", "hare", "otter", "seal", "stoat", "vole"]
EXPLANATIONS = {
    "why": "text",
    "saliency": "overlay",
    "similar": "pictures",
    "words": "highlights",
    "weights": "bars",
}


def make_advisers_bundle(folder, item=("picture", "fields"), classes=4, options=0, count=40):
    """`count` stimuli and 2 practice items, made of the kinds of block in `item`.

    "strong" (right on 4 in 5) and "weak" (1 in 2) have scores and LAC sets. "expert" gives one
    label with a confidence, and abstains on 1 in 4. "panel" gives two labels. Each has its own
    "why", "weights", and "saliency" for pictures or "words" for texts. "similar" is everyone's.
    The recorded "site" is "north" on 1 in 5. With `options`, each item has that many of its own.
    """
    kinds = {n: k for n, k in EXPLANATIONS.items() if BLOCKS[k].lies_on in ("", *item)}
    settings = StimuliSettings(
        sampling="all",
        method="lac",
        record=("site",),
        fields=("age", "habitat") if "fields" in item else (),
        options="choices" if options else None,
        explanations=kinds,
    )
    writer, draws, candidates = BundleWriter(folder), random.Random(0), []

    def explain(kind, name, adviser, text):
        paths = [f"explanations/{name}-{adviser}-{place}.png" for place in range(3)]
        cells = {
            "text": f"The shape of the <b>ears</b> decided it ({len(adviser)}).",
            "overlay": paths[0],
            "pictures": json.dumps({f"Example {n + 1}": path for n, path in enumerate(paths)}),
            "highlights": "[[2, 5, 0.8], [12, 17, -0.4]]",
            "bars": json.dumps({"age": round(draws.random(), 2), "habitat <i>": -0.25}),
        }
        block = BLOCKS[kind].from_cell(cells[kind], text)
        for path in block.files:
            picture = Image.new("RGB", (160, 120), tuple(draws.sample(range(256), 3)))
            block.to_store(picture).save(file := io.BytesIO(), "PNG")
            writer.add(path, file.getvalue())
        return block

    def advise(name, adviser, row, truth, labels):
        is_right = row % 2 == 0 if adviser == "weak" else row % 5 != 1
        ranking = draws.sample([label for label in labels if label != truth], len(labels) - 1)
        ranking.insert(0 if is_right else 1, truth)
        if adviser == "panel":
            return {"labels": ranking[:2], "true_rank": 2 - is_right}
        if adviser == "expert":
            given = {"labels": ranking[:1], "confidence": 0.7, "true_rank": is_right or None}
            return {"true_rank": None} if row % 4 == 3 else given
        scores = [0.5**place for place in range(1, len(ranking) + 1)]
        scores[0] += scores[-1]
        others = [label for label in range(classes) if label not in labels]
        prediction = Prediction(ranking=ranking + others, scores=scores + [0] * len(others))
        writer.add(
            file := f"predictions/{name}-{adviser}.json", prediction.model_dump_json().encode()
        )
        sets = [draws.randint(1, min(3, len(labels)))]
        return {"prediction_file": file, "true_rank": 2 - is_right, "loss": 1.0, "sets": sets}

    for row in range(count + 2):
        name, truth = f"item-{row}", row % classes
        labels = [(truth + step) % classes for step in range(options or classes)]
        text = f"🦊 Its tail is <long> & bushy.\nIt was seen on day {row}."
        blocks = {
            "text": TextBlock(text=text),
            "fields": FieldsBlock(rows=[("age", str(row + 1)), ("habitat", "wood & <field>")]),
        }
        if "picture" in item:
            add_picture(writer, name, (500, 375), draws)
            blocks["picture"] = PictureBlock(files=[f"pictures/{name}.png"], width=500, height=375)
        advice = {
            adviser: Advice(
                **advise(name, adviser, row, truth, labels),
                explanations={
                    n: explain(k, name, adviser, text) for n, k in kinds.items() if n != "similar"
                },
            )
            for adviser in ("strong", "weak", "expert", "panel")
        }
        candidate = make_candidate(
            name,
            "all",
            row=row,
            blocks=[blocks[kind] for kind in item],
            true_label=truth,
            options=draws.sample(labels, options),
            recorded={"site": "south" if row % 5 else "north"},
            advice=advice,
            explanations={"similar": explain("pictures", name, "all", text)},
        )
        candidates.append(candidate)
    tree = LabelTree.flat(ANIMALS[:classes])
    return finish(writer, tree, settings, [make_pool("all", None)], candidates, 2)
