"""Studies after published designs whose conditions differ in their advice.

Each goes from made-up files through the commands to an export, with settings alone.
"""

import json

import pytest

from labeling_study.studies.models import Study
from labeling_study.studies.tasks import task_of
from tests.designs.test_phase_designs import (
    COMMON,
    PHOTOS,
    photos,
    run_study,
    table,
    write,
    write_scores,
)
from tests.labeling_study.visitor import preview

CLASSES = ["cat", "dog", "fox", "owl"]
EIGHT = COMMON.replace("[stimuli]", "count = 8\npractice = 0\n[stimuli]")
TOP_1 = {"display": "top_k", "k": 1}


@pytest.fixture(autouse=True)
def _in_own_folder(transactional_db, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def conditions(**each):
    return "".join(table("conditions", name=name, **settings) for name, settings in each.items())


def of(export, condition):
    rows = [row for row in export["responses"] if row["condition"] == condition]
    assert len(rows) == 8
    return rows


def first_trial(condition):
    return preview(Study.objects.get(), condition).go_to("trials-1").due


def test_a_top_label_a_set_and_a_set_from_a_model_that_abstains(tmp_path):
    """After Babbar, Bhatt and Weller (2022)."""
    items = photos(tmp_path, CLASSES, 16)
    items = [item | {"part": "test" if n < 8 else "calibration"} for n, item in enumerate(items)]
    write("items.csv", items)
    write_scores("model.csv", items, CLASSES, lambda row: row % 3)
    advice = ["" if n % 4 == 1 else f"{CLASSES[n % 4]}|dog" for n in range(16)]
    write("sets.csv", [{"file": f"{n}.png", "advice": said} for n, said in enumerate(advice)])
    config = EIGHT.replace("calibration_share = 0", 'split = "part"\nmethod = "lac"\nalpha = 0.2')
    config += conditions(
        top=TOP_1, set={"display": "set"}, defers={"display": "given", "adviser": "deferring"}
    )
    inputs = "--probabilities", "model.csv", "--advice", "deferring=sets.csv"
    export = run_study(tmp_path, config, 3, *PHOTOS, *inputs)
    assert {(row["adviser"], row["display_size"]) for row in of(export, "top")} == {("main", "1")}
    assert {row["alpha"] for row in of(export, "set")} == {"0.2"}
    for row in of(export, "defers"):
        found = [row[name] for name in ("abstained", "advice_shown", "top1_label", "shown_labels")]
        truth = row["true_label"]
        assert found == (
            ["1", "0", "", "[]"] if truth == "1" else ["0", "1", truth, f"[{truth}, 1]"]
        )


def test_advice_at_once_on_request_after_a_delay_and_after_a_first_answer(tmp_path):
    """After Buçinca, Malaya and Gajos (2021)."""
    items = photos(tmp_path, CLASSES, 8)
    own = [f"{CLASSES[n % 4]}|{CLASSES[(n + 1) % 4]}" for n in range(8)]
    write("items.csv", [item | {"choices": two} for item, two in zip(items, own, strict=True)])
    write_scores("model.csv", items, CLASSES, lambda row: row % 4)
    config = EIGHT + 'options = "choices"\n'
    config += conditions(
        at_once=TOP_1,
        request=TOP_1 | {"reveal": "request"},
        wait=TOP_1 | {"delay_seconds": 30},
        update=TOP_1 | {"first_answer": True},
    )
    export = run_study(tmp_path, config, 4, *PHOTOS, "--probabilities", "model.csv")
    assert {row["advice_ms"] for row in of(export, "at_once")} == {"0"}
    asked = {
        (r["advice_shown"], r["display_size"], r["advice_ms"] != "") for r in of(export, "request")
    }
    assert asked == {("1", "1", True), ("0", "0", False)}
    assert all(30_000 <= int(r["advice_ms"]) <= int(r["response_ms"]) for r in of(export, "wait"))
    assert all(r["advice_ms"] == r["first_response_ms"] != "" for r in of(export, "update"))
    assert all((int(r["chosen_label"]) - int(r["true_label"])) % 4 < 2 for r in export["responses"])


def test_highlighted_words_a_prediction_and_a_stated_accuracy(tmp_path):
    """After Lai and Tan (2019)."""
    classes = ["genuine", "deceptive"]
    items = [
        {"id": n, "text": f"A lovely room, {n}.", "label": classes[n % 2], "words": "[[2, 8]]"}
        for n in range(8)
    ]
    write("reviews.csv", items)
    write_scores("model.csv", items, classes, lambda row: row % 4)
    config = EIGHT + 'explanations = { words = "highlights" }\n'
    config += conditions(
        words={"display": "none", "explanations": ["words"]},
        label=TOP_1 | {"scores": False},
        stated=TOP_1 | {"scores": False, "stated_accuracy": 0.87},
    )
    export = run_study(
        tmp_path, config, 3, "--texts", "reviews.csv", "--probabilities", "model.csv"
    )
    assert {(r["advice_shown"], r["display_size"]) for r in of(export, "words")} == {("1", "0")}
    (marks,) = first_trial("words")["explanations"]
    assert [words for words, weight in marks["parts"] if weight] == ["lovely"]
    told = json.loads((tmp_path / "export" / "study.json").read_text())["told"]
    assert ["87%" in " ".join(told[name]) for name in ("label", "stated")] == [False, True]
    study = Study.objects.get()
    (check,) = [line for line in task_of(study).checklist(study) if line.title == "Debriefing"]
    assert "not the true one, 75%" in check.text
    assert task_of(study).warnings(study) == []


def test_a_prediction_on_table_rows_with_and_without_feature_weights(tmp_path):
    """After OpenHEXAI."""
    classes = ["repays", "defaults"]
    weights = json.dumps({"age": 0.4, "debt": -0.1})
    items = [
        {"id": n, "label": classes[n % 2], "age": 30 + n, "debt": 100 * n, "weights": weights}
        for n in range(8)
    ]
    write("rows.csv", items)
    write_scores("model.csv", items, classes, lambda row: row % 4)
    config = EIGHT + 'fields = ["age", "debt"]\nexplanations = { weights = "bars" }\n'
    for name, explanations in {"plain": [], "chart": ["weights"]}.items():
        config += table("conditions", name=name, explanations=explanations, **TOP_1)
        config += f'factors = {{ explanation = "{name}" }}\n'
    export = run_study(tmp_path, config, 2, "--table", "rows.csv", "--probabilities", "model.csv")
    assert [{row["explanation"] for row in of(export, n)} for n in ("plain", "chart")] == [
        {"plain"},
        {"chart"},
    ]
    plain, chart = first_trial("plain"), first_trial("chart")
    assert [heading for heading, _ in chart["item"][0]["rows"]] == ["age", "debt"]
    assert plain["explanations"] == []
    assert chart["explanations"][0]["bars"] == [["age", 0.4], ["debt", -0.1]]
