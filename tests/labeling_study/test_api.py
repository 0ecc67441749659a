"""The Python API, and its example notebook."""

import json
import os
import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from PIL import Image

from labeling_study import api
from labeling_study.errors import StudyError
from stimuli_pipeline.bundle import Bundle
from tests.study_analysis.simulated import simulate_design

NOTEBOOK = Path(__file__).parents[2] / "examples/notebook.ipynb"
ITEMS = pd.DataFrame({"id": range(4), "text": list("abcd"), "label": ["cat", "dog"] * 2})


@pytest.fixture(autouse=True)
def in_an_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.mark.slow
def test_the_notebook_runs_and_leaves_only_its_three_folders(tmp_path):
    cells = [cell for cell in json.loads(NOTEBOOK.read_bytes())["cells"] if "outputs" in cell]
    code = "\n".join("".join(cell["source"]) for cell in cells)
    code += "\nprint(*(shown._repr_html_() for shown in (bundle, export, results)))"
    code += "\nimport time; assert time.tzname[0] == 'JST'"
    # A notebook's process has no Django yet.
    environment = os.environ | {"PYTHONPATH": str(NOTEBOOK.parents[1]), "TZ": "JST-9"}
    del environment["DJANGO_SETTINGS_MODULE"]
    shown = subprocess.check_output([sys.executable, "-c", code], env=environment, text=True)
    assert sorted(path.name for path in tmp_path.iterdir()) == ["pilot", "results", "run"]
    accuracy = pd.read_csv("pilot/responses.csv").groupby("condition")["correct"].mean()
    expected = accuracy[["strong", "weak"]] - accuracy["alone"]
    planned = pd.read_csv("results/planned_contrasts.csv")
    assert list(planned["estimate"]) == pytest.approx(list(expected), abs=1e-4)
    assert set(planned["data"]) == {"simulated participants"}
    assert shown.count("<iframe") == 3
    assert "The adviser weak alone (in weak)" in shown


def test_a_data_frame_is_analysed_with_a_plan_from_a_dict():
    trials = simulate_design(0, each=5)[0][["participant", "condition", "correct"]]
    plan = {"analysis": {"contrasts": [{"name": "H1", "condition": "top1"}]}}
    results = api.analyze(
        trials.rename(columns={"correct": "Right"}),
        out="results",
        quick=True,
        config=plan,
        columns={"correct": "Right"},
    )
    shares = trials.groupby("condition")["correct"].mean()
    assert list(results.overall["estimate"]) == pytest.approx(list(shares))
    assert results.planned_contrasts["estimate"][0] == pytest.approx(shares.diff()["top1"])
    with pytest.raises(AttributeError, match="have planned_contrasts, overall"):
        _ = results.estimates


def test_pictures_are_built_with_advice_as_given_and_without_forking(monkeypatch):
    monkeypatch.delattr(os, "fork")
    Path("photos").mkdir()
    files = [f"photos/{number}.png" for number in range(5)]
    for pixels, file in zip(np.random.default_rng(0).random((5, 9, 9)), files, strict=True):
        Image.fromarray((255 * pixels).astype(np.uint8)).save(file)
    items = ITEMS.assign(file=files[:4]).drop(columns="text")
    given = {"expert": ["cat", None, "dog", "dog"]}
    config = {"stimuli": {"sampling": "all"}, "trials": {"practice": 0}}
    bundle = Bundle(Path(api.build(items, advice=given, config=config, out="run")))
    advice = {item.source: item.advice_of("expert").labels for item in bundle.stimuli}
    assert advice == {"0.png": [0], "1.png": [], "2.png": [1], "3.png": [1]}


@pytest.mark.parametrize("kind", [pd.Series, pd.DataFrame])
def test_rows_that_are_indexed_by_id_are_matched_by_it(kind):
    said = ITEMS.set_index("id")["label"][::-1]
    advice = said if kind is pd.Series else said.to_frame("advice")
    config = {"stimuli": {"sampling": "all"}, "trials": {"practice": 0}}
    bundle = Bundle(Path(api.build(ITEMS, advice=advice, config=config, out="run")))
    assert [item.advice_of("main").true_rank for item in bundle.stimuli] == [1] * 4


def test_advice_whose_index_is_in_another_order_than_the_items_is_refused():
    with pytest.raises(StudyError, match="differ in order"):
        api.build(ITEMS[::-1], advice=ITEMS["label"], out="run")


@pytest.mark.parametrize(
    ("shape", "classes", "said"),
    [
        ((3, 2), ["cat", "dog"], "3 rows, for 4 items"),
        ((4, 3), ["cat", "dog"], "3 columns, not 2"),
        ((4, 2), None, "Give classes"),
    ],
)
def test_scores_that_do_not_fit_the_items_are_refused(tmp_path, shape, classes, said):
    with pytest.raises(StudyError, match=said):
        api.build(ITEMS, probabilities=np.ones(shape), classes=classes, out="run")
    assert not list(tmp_path.iterdir())
