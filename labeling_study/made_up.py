"""Made-up inputs for the examples: drawn shapes, reviews and loans, with invented scores."""

import csv
import io
import json
import re
from collections.abc import Callable, Mapping, Sequence
from functools import cache, partial
from pathlib import Path
from random import Random
from typing import Any

import numpy as np
from PIL import Image, ImageDraw, ImageFilter

# The bytes of each file, by its path.
Files = dict[str, bytes]
Row = dict[str, Any]
# Each shape with its number of corners.
SHAPES = {
    "triangle": 3,
    "square": 4,
    "pentagon": 5,
    "hexagon": 6,
    "heptagon": 7,
    "octagon": 8,
    "circle": 60,
}
GERMAN = "Dreieck", "Quadrat", "Fünfeck", "Sechseck", "Siebeneck", "Achteck", "Kreis"
SIDE = 180
VERDICTS = {
    "negative": ("thin", "flat", "far too sweet", "stale", "sour", "watery"),
    "positive": ("rich", "crisp", "well balanced", "fresh", "smooth", "lively"),
}


def _table(rows: Sequence[Row]) -> bytes:
    writer = csv.DictWriter(text := io.StringIO(), rows[0])
    writer.writeheader()
    writer.writerows(rows)
    return text.getvalue().encode()


def _png(picture: Image.Image) -> bytes:
    picture.save(file := io.BytesIO(), "PNG")
    return file.getvalue()


def _scores(logits: dict[str, float]) -> Row:
    odds = np.exp([*logits.values()])
    return dict(zip(logits, (odds / odds.sum()).round(6), strict=True))


def _guess(label: str, classes: Mapping[str, Any], skill: float, rng: Random) -> Row:
    """Return a model's probabilities, which favour the true label more the higher its skill is."""
    return _scores({name: rng.gauss(skill * (name == label), 1.3) for name in classes})


def _shape(label: str, centre: tuple[int, int], rng: Random) -> bytes:
    """Draw a shape behind some lines."""
    picture = Image.new("RGB", (SIDE, SIDE), "#f4f1ea")
    pen, colours = ImageDraw.Draw(picture), ("#31688e", "#35b779", "#b5651d", "#7b4f9d", "#777")
    outline = *centre, rng.randint(18, 30)
    pen.regular_polygon(outline, SHAPES[label], rng.randrange(360), rng.choice(colours))
    for _ in range(14):
        pen.line([rng.randint(-20, SIDE + 20) for _ in range(4)], rng.choice(colours), 3)
    return _png(picture)


def _saliency(centre: tuple[int, int]) -> bytes:
    ImageDraw.Draw(heat := Image.new("L", (SIDE, SIDE))).circle(centre, 32, 150)
    overlay = Image.new("RGBA", heat.size, "red")
    overlay.putalpha(heat.filter(ImageFilter.GaussianBlur(12)))
    return _png(overlay)


def _shapes(
    rng: Random,
    count: int = 480,
    table: str = "scores.csv",
    headings: tuple[str, str] = ("file", "label"),
    has_maps: bool = False,
) -> Files:
    """Return pictures, and one table with their labels and a model's scores."""
    files, rows = {}, []
    for number in range(count):
        label, name = [*SHAPES][number % len(SHAPES)], f"{number + 1:04}.png"
        centre, elsewhere = ((rng.randint(35, 145), rng.randint(35, 145)) for _ in "12")
        files[f"PHOTOS/{name}"] = _shape(label, centre, rng)
        row: Row = dict(zip(headings, (name, label), strict=True))
        row["age"], scores = rng.choice(["young", "old"]), _guess(label, SHAPES, 2.6, rng)
        if has_maps:
            is_right = scores[label] == max(scores.values())
            row["saliency"] = f"maps/map-{name}"
            files[row["saliency"]] = _saliency(centre if is_right else elsewhere)
        rows.append(row | scores)
    return files | {table: _table(rows)}


def _german(rng: Random) -> Files:
    files = _shapes(rng)
    for english, german in zip(SHAPES, GERMAN, strict=True):
        files["scores.csv"] = files["scores.csv"].replace(english.encode(), german.encode())
    return files | {"classes.txt": "\n".join(GERMAN).encode()}


def _review(number: int, rng: Random) -> Row:
    label, other = rng.sample([*VERDICTS], 2)
    words = *rng.sample(VERDICTS[label], 2), rng.choice(VERDICTS[other])
    text = "Made-up review {}: this beer is {} and {}, though some may find it {}."
    return {"id": f"made-up-{number}", "text": text.format(number, *words), "label": label}


def _reviews(rng: Random) -> Files:
    reviews = (_review(number, rng) for number in range(1, 51))
    return {"reviews.csv": _table([r | _guess(r["label"], VERDICTS, 1.8, rng) for r in reviews])}


def _two_models(rng: Random) -> Files:
    """Return reviews, and two models' scores. Each highlights the words that favour its guess."""
    reviews = [_review(number, rng) for number in range(1, 121)]

    def predict(review: Row, skill: float) -> Row:
        scores = _guess(review["label"], VERDICTS, skill, rng)
        words = "|".join(VERDICTS[max(scores, key=scores.__getitem__)])
        spans = [found.span() for found in re.finditer(rf"\b({words})\b", review["text"])]
        return {"id": review["id"], **scores, "highlights": json.dumps(spans)}

    return {
        "reviews.csv": _table(reviews),
        "strong.csv": _table([predict(review, 2.4) for review in reviews]),
        "weak.csv": _table([predict(review, 0.9) for review in reviews]),
    }


def _loans(rng: Random) -> Files:
    rows = []
    for number in range(1, 61):
        income, amount, years = rng.randint(20, 90), rng.randint(2, 40), rng.randint(0, 16)
        logit = income / 25 - amount / 15 + years / 8 - 1.8
        row = {"id": number, "income": f"${income},000", "loan": f"${amount},000"}
        row |= {"years in job": years, "label": "repaid" if rng.gauss(logit, 1) > 0 else "unpaid"}
        rows.append(row | _scores({"repaid": logit, "unpaid": 0}))
    return {"loans.csv": _table(rows)}


_INPUTS: dict[str, Callable[[Random], Files]] = {
    "german": _german,
    "saliency": partial(_shapes, count=60, has_maps=True),
    "sliders": _loans,
    "strict-lenient": partial(
        _shapes, count=1200, table="predictions.csv", headings=("image_name", "category")
    ),
    "texts": _reviews,
    "training": partial(_shapes, count=60),
    "two-models": _two_models,
}


@cache
def inputs_for(example: str) -> Files:
    """Return the files that an example's command reads. They are the same every time."""
    return _INPUTS.get(example, _shapes)(Random(0))


def write_inputs(example: str, folder: Path) -> None:
    for name, content in inputs_for(example).items():
        (folder / name).parent.mkdir(exist_ok=True)
        (folder / name).write_bytes(content)
