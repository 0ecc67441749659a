"""Each example, from its inputs to an export, by the command that its first lines give."""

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


@pytest.fixture
def take(transactional_db, tmp_path, monkeypatch):
    """Return a function that runs an example with one simulated person in each condition."""

    def run_example(name, inputs=()):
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
    assert len(names) == 10
    assert all(any(test.startswith(f"test_{name}") for test in globals()) for name in names)


def test_matched_coverage(take):
    files = take("matched-coverage")
    covers = [(int(row["set_covers"]), int(row["true_rank"]) <= 3) for row in files["stimuli"]]
    assert len(covers) == 200
    assert np.mean(covers, axis=0) == pytest.approx(np.mean(covers), abs=0.03)
    assert all(shown(row) == sorted(shown(row)) for row in files["responses"])
    assert len(files["responses"]) == 150


def test_dialogue(take):
    files = take("dialogue")
    assert {row["condition"] for row in files["responses"]} == {"top3", "raps", "talk"}
    assert (len(files["dialogues"]), len(files["rounds"])) == (16, 48)
    assert all(int(row["set_size"]) for row in files["dialogues"])


def test_fair_sets(take):
    rows = take("fair-sets")["responses"]
    assert list(Counter((row["condition"], row["age"]) for row in rows).values()) == [24] * 6


def test_texts(take):
    files = take("texts")
    assert len({row["source"] for row in files["responses"]}) == 50
    assert [row["question"] for row in files["questionnaires"]] == ["helpful", "misleading"]


def test_german(take):
    files = take("german")
    classes = Counter((row["participant"], row["true_name"]) for row in files["responses"])
    assert list(classes.values()) == [4] * 14
    assert ("Minuten" in files["consents"][0]["text"], "€" in str(files["consents"])) == (
        True,
        False,
    )


def test_two_models(take):
    rows = take("two-models")["responses"]
    right = Counter(row["model"] for row in rows if row["top1_label"] == row["true_label"])
    assert right["strong"] > right["weak"]
    assert len({(row["adviser"], row["explanation"]) for row in rows}) == 4


@pytest.mark.slow
def test_the_commands_that_init_prints_lead_to_a_report(transactional_db, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    said = run("init", "my design.toml", "--example", "two-models")
    for command in re.findall(r"^  labeling-study (.*)", said, re.MULTILINE):
        run(*shlex.split(command))
    assert "strong_explained" in Path("results/report.html").read_text(encoding="utf-8")


def test_saliency(take):
    rows = take("saliency")["responses"]
    assert (len(rows), {row["accepted"] for row in rows}) == (60, {"0", "1"})


def test_sliders(take):
    rows = take("sliders")["responses"]
    assert [sum(json.loads(row["first_probabilities"])) for row in rows] == pytest.approx([1] * 48)


def test_training(take):
    rows = take("training")["responses"]
    seen = Counter((row["phase"], row["scored"], row["advice_shown"]) for row in rows)
    assert seen == {("training", "0", "0"): 10, ("training", "0", "1"): 10, ("test", "1", "0"): 40}


@pytest.mark.slow
def test_strict_lenient(take):
    rows = [row for row in take("strict-lenient")["responses"] if row["condition"] == "strict"]
    assert [int(row["chosen_label"]) in shown(row) for row in rows] == [True] * 40


def test_made_up_inputs_never_join_a_researcher_s_own(tmp_path):
    (tmp_path / "scores.csv").write_text("mine")
    assert "already have" in run("init", tmp_path / "study.toml", "--example", "saliency")
    assert {path.name for path in tmp_path.iterdir()} == {"scores.csv", "study.toml"}
    assert (tmp_path / "scores.csv").read_text() == "mine"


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
