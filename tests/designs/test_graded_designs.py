"""Studies after published designs in which people verify a label, give probabilities or bet.

Each goes from its files through the commands to an export, with settings alone.
"""

import csv
import json
import runpy
from collections import Counter
from decimal import Decimal
from pathlib import Path

import pytest

from labeling_study.labeling.design.answering import ANSWERS
from labeling_study.made_up import SHAPES
from tests.commands import run
from tests.host import CHECKOUT, read_csv

ALL = 'questionnaires = []\n[stimuli]\nsampling = "all"\ncalibration_share = 0\n'
TRAINING_THEN_TEST = """
[trials]
answer = "verify"
practice = 0
[[phases]]
name = "training"
count = 2
order = "fixed"
feedback = true
scored = false
instructions = "tutorial.md"
[[phases]]
name = "test"
count = 3
"""


@pytest.fixture(autouse=True)
def _in_own_folder(transactional_db, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture
def pictures():
    """Twelve of the saliency example's rows, with three similar pictures each, and a tutorial."""
    run("init", "example.toml", "--example", "saliency")
    Path("tutorial.md").write_text("This is a triangle.\n\n![A triangle](PHOTOS/0001.png)")
    similar = "PHOTOS/0058.png|PHOTOS/0059.png|PHOTOS/0060.png"
    rows = [row | {"similar": similar} for row in read_csv(Path("scores.csv"))[:12]]
    write("scores.csv", rows)
    return rows


def write(name, rows):
    with Path(name).open("w", encoding="utf-8", newline="") as file:
        writer = csv.DictWriter(file, rows[0])
        writer.writeheader()
        writer.writerows(rows)


def condition(name, **settings):
    lines = (f"{key} = {json.dumps(value)}" for key, value in {"name": name, **settings}.items())
    return "\n".join(["[[conditions]]", *lines, ""])


def run_study(config, conditions, *inputs):
    """Return the responses and the participants, of whom there is one in each condition."""
    Path("study.toml").write_text(config + "".join(conditions), "utf-8")
    run("build_stimuli", *inputs, "--config", "study.toml", "--out", "run")
    run("load_study", "run/bundle", "--slug", "study", "--config", "study.toml", "--draft")
    run("simulate", "study", "--participants", len(conditions))
    run("export", "study", "--out", "export", "--include-simulated")
    return [read_csv(Path(f"export/{name}.csv")) for name in ("responses", "participants")]


def assert_paid(rows, people, rate, score):
    for person in people:
        own = [r for r in rows if r["participant"] == person["participant"] and r["scored"] == "1"]
        assert float(person["bonus"]) == pytest.approx(rate * sum(map(score, own)), abs=0.00501)


def one_minus_brier(row):
    shares = enumerate(json.loads(row["probabilities"]))
    return 1 - sum((p - (label == int(row["true_label"]))) ** 2 for label, p in shares) / 2


def is_right_call(row):
    return (row["accepted"] == "1") == (row["top1_label"] == row["true_label"])


def test_nguyen_2021_confidence_a_saliency_map_or_similar_pictures(pictures):
    config = ALL + 'explanations = { saliency = "overlay", similar = "pictures" }'
    conditions = [
        condition(name, display="top_k", k=1, explanations=shown)
        for name, shown in {"confidence": [], "map": ["saliency"], "nearest": ["similar"]}.items()
    ]
    inputs = "--images", "PHOTOS", "--probabilities", "scores.csv"
    rows, people = run_study(config + TRAINING_THEN_TEST, conditions, *inputs)
    assert [row["phase"] for row in rows] == (["training"] * 2 + ["test"] * 3) * 3
    assert {row["source"] for row in rows if row["phase"] == "training"} == {"0001.png", "0002.png"}
    assert all((row["correct"] == "1") == is_right_call(row) for row in rows)
    assert_paid(rows, people, 0.25, is_right_call)


def test_taesiri_2022_four_models_with_and_without_example_pictures(pictures):
    inputs, conditions, labels = ["--images", "PHOTOS", "--labels", "scores.csv"], [], [*SHAPES]
    advice = {
        model: {
            row["file"]: labels[labels.index(row["label"]) - (n % 4 == place)]
            for n, row in enumerate(pictures)
        }
        for place, model in enumerate(["resnet", "knn", "emd", "chm"])
    }
    for model, given in advice.items():
        write(f"{model}.csv", [{"file": file, "advice": label} for file, label in given.items()])
        inputs += ["--advice", f"{model}={model}.csv"]
        conditions += [
            condition(f"{model}_{len(shown)}", adviser=model, display="given", explanations=shown)
            for shown in ([], ["similar"])
        ]
    config = ALL + 'explanations = { similar = "pictures" }' + TRAINING_THEN_TEST
    rows, people = run_study(config, conditions, *inputs)
    assert Counter(row["adviser"] for row in rows) == dict.fromkeys(advice, 10)
    for row in rows:
        shown = advice[row["adviser"]][row["source"]]
        assert row["chosen_name"] == (shown if row["accepted"] == "1" else "")
    assert_paid(rows, people, 0.25, is_right_call)


def test_vodrahalli_2022_one_slider_on_census_records(shared_data):
    census = shared_data / "haiid-2022" / "census.csv"
    records = read_csv(census)
    labels = sorted({record["label"] for record in records})
    advice = [
        {"id": r["id"], "advice": labels[labels.index(r["label"]) - (n % 5 == 0)]}
        | {"confidence": 0.55 + n / 100}
        for n, r in enumerate(records)
    ]
    write("advice.csv", advice)
    config = f"""{ALL}fields = ["state", "age", "education", "marital-status", "sex", "race"]
[trials]\nanswer = "probabilities"\ncount = 6\npractice = 0\n"""
    shared = {"display": "given", "first_answer": True, "stated_accuracy": 0.8}
    conditions = [condition("ai", **shared), condition("peers", adviser_name="the group", **shared)]
    rows, people = run_study(config, conditions, "--table", census, "--advice", "advice.csv")
    confidences = {row["id"]: row["confidence"] for row in advice}
    assert [len(json.loads(row["first_probabilities"])) for row in rows] == [2] * 12
    assert all(float(row["top1_score"]) == confidences[row["source"]] for row in rows)
    assert_paid(rows, people, 0.25, one_minus_brier)


def test_vodrahalli_2022_each_text_has_its_own_two_labels():
    pairs = [(f"city {n}", f"town {n}") for n in range(8)]
    items = [
        {"id": n, "text": f"Where is place {n}?", "label": pair[n % 2], "choices": "|".join(pair)}
        | {"advice": pair[0], "confidence": 0.7}
        for n, pair in enumerate(pairs)
    ]
    write("items.csv", items)
    config = f'{ALL}options = "choices"\n[trials]\nanswer = "probabilities"\npractice = 0\n'
    conditions = [condition("ai", display="given", first_answer=True)]
    rows, people = run_study(config, conditions, "--texts", "items.csv", "--advice", "items.csv")
    assert [len(json.loads(row["probabilities"])) for row in rows] == [16] * 8
    assert all(row["chosen_name"] in pairs[int(row["source"])] for row in rows)
    assert_paid(rows, people, 0.25, one_minus_brier)


def test_zhang_2023_a_chatbot_or_an_expert_with_or_without_reasons(shared_data):
    folder = shared_data / "zhang-2023"
    config = f"""{ALL}explanations = {{ why = "text" }}
[trials]\nanswer = "probabilities"\ncount = 4\npractice = 0\n"""
    shared = {"display": "given", "first_answer": True}
    conditions = [
        condition(f"{told}_{reasons}", adviser_name=f"the {told}", explanations=shown, **shared)
        + f'factors = {{ source_told = "{told}", reasons = "{reasons}" }}\n'
        for told in ("chatbot", "expert")
        for reasons, shown in {"yes": ["why"], "no": []}.items()
    ]
    inputs = "--texts", folder / "questions.csv", "--advice", folder / "advice.csv"
    rows, people = run_study(config, conditions, *inputs)
    advice = {row["id"]: row["advice"] for row in read_csv(folder / "advice.csv")}
    assert len(read_csv(Path("export/stimuli.csv"))) > 600
    assert [*Counter((row["source_told"], row["reasons"]) for row in rows).values()] == [4] * 4
    for row in rows:
        assert "".join("ABCD"[n] for n in json.loads(row["shown_labels"])) == advice[row["source"]]
        assert len(json.loads(row["first_probabilities"])) == 4
    assert_paid(rows, people, 0.25, one_minus_brier)


def test_dhuliawala_2023_bets_on_calibrated_or_overconfident_advice(monkeypatch, settings):
    plug_in = CHECKOUT / "docs" / "bet" / "labeling_study_bet"
    monkeypatch.setitem(ANSWERS, "bet", None)
    runpy.run_path(str(plug_in / "__init__.py"))
    (engine,) = settings.TEMPLATES
    settings.TEMPLATES = [engine | {"DIRS": [*engine["DIRS"], plug_in / "templates"]}]
    items = [{"id": n, "text": f"Is {n} even?", "label": ["yes", "no"][n % 2]} for n in range(12)]
    write("items.csv", items)
    inputs = ["--texts", "items.csv"]
    for name, confidence in (sure := {"calibrated": 0.75, "overconfident": 0.95}).items():
        said = [items[n - (n % 4 == 0)]["label"] for n in range(12)]
        given = [{"id": n, "advice": said[n], "confidence": confidence} for n in range(12)]
        write(f"{name}.csv", given)
        inputs += ["--advice", f"{name}={name}.csv"]
    config = f"""{ALL}[trials]\nanswer = "bet"\npractice = 0\nfeedback = true
[[phases]]\nname = "early"\ncount = 3\n[[phases]]\nname = "late"\ncount = 3\n"""
    conditions = [condition(name, adviser=name, display="given") for name in sure]
    rows, people = run_study(config, conditions, *inputs)
    assert [row["phase"] for row in rows] == (["early"] * 3 + ["late"] * 3) * 2
    assert len(people) == 2
    for row in rows:
        won = Decimal(row["stake"]) / (100 if row["top1_label"] == row["true_label"] else -100)
        assert Decimal(row["bet_score"]) == int(row["correct"]) + won
        assert float(row["top1_score"]) == sure[row["condition"]]
