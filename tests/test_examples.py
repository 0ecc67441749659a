"""Each example, from its inputs to an export, by the command that its first lines give."""

import csv
import json
import re
import shlex
from collections import Counter
from pathlib import Path

import numpy as np
import pytest
from django.conf import settings
from PIL import Image

from tests.commands import run
from tests.host import read_csv

CLASSES = ["Nävus", "Melanom", "Keratose", "Basaliom", "Fibrom", "Angiom", "Warze"]


@pytest.fixture(scope="module")
def made_up(tmp_path_factory):
    """Pictures of noise in seven classes, with the scores of a model that is often right."""
    folder, rng = tmp_path_factory.mktemp("made-up"), np.random.default_rng(0)
    (folder / "PHOTOS").mkdir()
    rows = []
    for number in range(490):
        pixels = rng.integers(0, 256, (12, 12, 3), np.uint8)
        Image.fromarray(pixels).save(folder / "PHOTOS" / f"{number}.png")
        odds = np.exp(rng.normal(0, 1.5, 7) + 2.5 * np.eye(7)[number % 7])
        age = ["young", "old"][number % 2]
        rows.append([f"{number}.png", CLASSES[number % 7], age, *odds / odds.sum()])
    write_csv(folder / "PHOTOS" / "labels.csv", ["file", "label", "age"], [r[:3] for r in rows])
    write_csv(folder / "scores.csv", ["file", *CLASSES], [[r[0], *r[3:]] for r in rows])
    texts = [[n, f"Review number {n}.", *row[1:2], *row[3:]] for n, row in enumerate(rows[:50])]
    write_csv(folder / "reviews.csv", ["id", "text", "label", *CLASSES], texts)
    (folder / "classes.txt").write_text("\n".join(CLASSES), encoding="utf-8")
    return folder


def write_csv(path, header, rows):
    with path.open("w", encoding="utf-8", newline="") as file:
        csv.writer(file).writerows([header, *rows])


@pytest.fixture
def take(transactional_db, tmp_path, monkeypatch):
    """Return a function that runs an example with one simulated person in each condition."""

    def run_example(name, inputs):
        monkeypatch.chdir(tmp_path)
        for path in inputs:
            Path(path.name).symlink_to(path)
        run("init", "--example", name)
        text = Path("study.toml").read_text(encoding="utf-8")
        command = re.search(r"labeling-study (build_stimuli.*?runs/first)", text, re.DOTALL)[1]
        run(*shlex.split(command.replace("\\\n#", "")))
        run("load_study", "runs/first/bundle", "--slug", "own", "--config", "study.toml")
        run("simulate", "own", "--participants", text.count("\n[[conditions]]"))
        run("export", "own", "--out", "export", "--include-simulated")
        return {path.stem: read_csv(path) for path in Path("export").glob("*.csv")}

    return run_example


def shown(row):
    return json.loads(row["shown_labels"])


def test_each_example_has_its_test():
    names = {path.stem.replace("-", "_") for path in settings.EXAMPLES.glob("*.toml")}
    assert len(names) == 6
    assert all(any(test.startswith(f"test_{name}") for test in globals()) for name in names)


def test_matched_coverage(take, made_up):
    files = take("matched-coverage", made_up.iterdir())
    covers = [(int(row["set_covers"]), int(row["true_rank"]) <= 3) for row in files["stimuli"]]
    assert len(covers) == 200
    assert np.mean(covers, axis=0) == pytest.approx(np.mean(covers), abs=0.03)
    assert all(shown(row) == sorted(shown(row)) for row in files["responses"])
    assert len(files["responses"]) == 150


def test_dialogue(take, made_up):
    files = take("dialogue", made_up.iterdir())
    assert {row["condition"] for row in files["responses"]} == {"top3", "raps", "talk"}
    assert (len(files["dialogues"]), len(files["rounds"])) == (16, 48)
    assert all(int(row["set_size"]) for row in files["dialogues"])


def test_fair_sets(take, made_up):
    rows = take("fair-sets", made_up.iterdir())["responses"]
    assert list(Counter((row["condition"], row["age"]) for row in rows).values()) == [24] * 6


def test_texts(take, made_up):
    files = take("texts", made_up.iterdir())
    assert len({row["source"] for row in files["responses"]}) == 50
    assert [row["question"] for row in files["questionnaires"]] == ["helpful", "misleading"]


def test_german(take, made_up):
    files = take("german", made_up.iterdir())
    classes = Counter((row["participant"], row["true_name"]) for row in files["responses"])
    assert list(classes.values()) == [4] * 14
    assert ("Minuten" in files["consents"][0]["text"], "€" in str(files["consents"])) == (
        True,
        False,
    )


def test_texts_with_the_published_reviews_as_they_are(take, shared_data):
    stimuli = take("texts", [shared_data / "bansal-2021" / "reviews.csv"])["stimuli"]
    assert (len(stimuli), sum(row["true_rank"] == "1" for row in stimuli)) == (50, 42)


@pytest.mark.slow
def test_strict_lenient_with_the_published_scores_as_they_are(take, shared_data, tmp_path_factory):
    scores, rng = shared_data / "straitouri-2024" / "predictions.csv", np.random.default_rng(0)
    (stand_ins := tmp_path_factory.mktemp("stand-ins") / "PHOTOS").mkdir()
    for row in read_csv(scores):
        pixels = rng.integers(0, 256, (12, 12, 3), np.uint8)
        Image.fromarray(pixels).save(stand_ins / f"{row['image_name']}.png")
    files = take("strict-lenient", [scores, stand_ins])
    strict, stimuli = (
        [row for row in files["responses"] if row["condition"] == "strict"],
        files["stimuli"],
    )
    assert all(int(row["chosen_label"]) in shown(row) for row in strict)
    assert len({row["alpha"] for row in strict}) > 25
    assert len(stimuli) == 1200 - 120 - 1
    assert np.mean([row["true_rank"] == "1" for row in stimuli]) == pytest.approx(0.847, abs=0.015)
