"""Fits to simulated studies that are not the paper's."""

import numpy as np
import pandas as pd
import pytest
from PIL import Image

from study_analysis.analyze import analyze
from study_analysis.estimation import sampling
from study_analysis.labeling import fitting
from tests.commands import run
from tests.study_analysis.reading import read, text_of
from tests.study_analysis.simulated import (
    CELL,
    people_of,
    simulate,
    simulate_design,
    with_truth,
    write,
)


@pytest.fixture(scope="module")
def short_chains():
    """Fit with two short chains, and count them as converged sooner."""
    settings = {"CHAINS": 2, "WARMUP": 150, "FIRST_DRAWS": 400, "MAX_R_HAT": 1.05, "MIN_ESS": 100}
    with pytest.MonkeyPatch.context() as patch:
        for name, value in settings.items():
            patch.setattr(sampling, name, value)
        yield


@pytest.fixture(scope="module")
def pilot(tmp_path_factory, short_chains):
    """Eight people, a within design, no baseline, no tree, an empty cell and a perfect one."""
    answers = simulate(0, each=4, conditions=("top3", "aps"), within=True, picture_sd=1)[0]
    cell = answers[CELL].agg(" ".join, axis=1)
    answers.loc[cell == "aps out easy small", "correct"] = 1
    answers = answers[cell != "top3 in hard large"].assign(path_length=None)
    people = people_of(
        answers, willingness_to_pay_top3=1.5, willingness_to_pay_aps=range(8), bonus=2
    )
    people.loc[0, "exclusion_reason"] = "Asked a friend"
    folder = write(tmp_path_factory.mktemp("pilot"), answers, people)
    analyze(folder, folder / "results")
    return folder / "results"


@pytest.mark.slow
def test_an_empty_cell_has_no_estimate_and_a_perfect_one_an_interval(pilot):
    estimates = pd.read_csv(pilot / "estimates.csv").set_index(CELL)
    assert len(estimates) == 15
    assert ("top3", "in", "hard", "large") not in estimates.index
    perfect = estimates.loc["aps", "out", "easy", "small"]
    assert 0.5 < perfect["low"] < perfect["estimate"] < 0.995
    assert len(pd.read_csv(pilot / "contrasts.csv")) == 1 + 7


@pytest.mark.slow
def test_results_stand_with_and_without_exclusions_by_hand(pilot):
    without, everyone = (
        pd.read_csv(pilot / f"estimates{end}.csv") for end in ("", "_no_hand_exclusions")
    )
    assert 14 <= everyone["n"].sum() - without["n"].sum() <= 16


@pytest.mark.slow
def test_stimulus_effects_widen_the_intervals(pilot):
    fixed, varying = (
        pd.read_csv(pilot / f"estimates{end}.csv") for end in ("", "_stimulus_effects")
    )
    assert (varying["high"] - varying["low"]).mean() > (fixed["high"] - fixed["low"]).mean()


@pytest.mark.slow
def test_the_report_leaves_out_what_does_not_apply_and_says_what_is_sparse(pilot):
    text = text_of(pilot)
    for words in (
        "The stimuli are no random sample",
        "interaction of trial, condition, shift, difficulty and size",
        "Cells with no answers, which get no estimate: 1",
        "aps | 8 | 0.00 | 1.75 | 3.50 |",
        "The export does not say when it was made",
        "varied within participants",
        "aps | 7 | 1.00 | 2.50 | 4.00 | 5.50 | 7.00 | 4.00 [",
    ):
        assert words in text
    for absent in ("Path length", "overpay", "Reliance", "Response time", "Left out"):
        assert absent not in text
    assert text.index("with stimulus effects") < text.index("with the stimuli held fixed")


@pytest.mark.slow
def test_simulated_data_is_marked_on_every_figure_and_table(pilot):
    pictures = sorted(pilot.glob("*.png"))
    assert len(pictures) == 9
    for picture in pictures:
        top = Image.open(picture).convert("RGB").crop((0, 0, 2000, 40))
        assert (0xB3, 0x26, 0x1E) in {colour for _, colour in top.getcolors(10**6)}
        assert b"Simulated participants" in picture.with_suffix(".pdf").read_bytes()
    tables = list(pilot.glob("*.csv"))
    assert len(tables) == 11
    for table in tables:
        assert set(pd.read_csv(table)["data"]) == {"simulated participants"}


def test_intervals_cover_known_effects_about_95_times_in_100(monkeypatch, short_chains, tmp_path):
    monkeypatch.setattr(fitting, "combinations", lambda *_: [])  # No contrasts are needed.
    answers, cells = simulate(0, each=6, conditions=list("abcdefghijklmnop"))
    export = read(write(tmp_path, answers))
    rows = with_truth(export, fitting.fit(export.answers, "accuracy", "", 0).table, cells)
    hits = rows["accuracy"].between(rows["low"], rows["high"])
    assert len(hits) == 128
    assert 0.89 < np.mean(hits) < 1


def test_stimuli_that_are_seldom_repeated_get_no_model_of_their_own(monkeypatch, tmp_path):
    monkeypatch.setattr(fitting, "fit", lambda answers, outcome, variant, *_: variant)
    for stimuli, variant in {1000: fitting.WITH_STIMULI, 10_000: fitting.MAIN}.items():
        export = read(write(tmp_path, simulate_design(0, 30, stimuli=stimuli, trials=30)[0]))
        assert fitting.fit_all(export, 0)["accuracy", fitting.WITH_STIMULI] == variant


def test_a_table_needs_only_participant_condition_and_correct(short_chains, tmp_path):
    answers = simulate_design(0, conditions=("A", "B"))[0][["participant", "condition", "correct"]]
    run("analyze", write(tmp_path, answers), "--out", out := tmp_path / "results")
    shares = answers.groupby("condition")["correct"].mean()
    overall, estimates = (pd.read_csv(out / f"{name}.csv") for name in ("overall", "estimates"))
    assert (
        list(overall) == list(estimates)[:5] == ["outcome", "condition", "estimate", "low", "high"]
    )
    assert list(overall["condition"]) == ["A", "B"]
    assert list(overall["estimate"]) == pytest.approx(list(shares), abs=1e-4)
    assert list(estimates["estimate"]) == pytest.approx(list(shares), abs=0.03)
    assert len(pd.read_csv(out / "contrasts.csv")) == 1
    assert "regression on condition, with an intercept for each participant." in text_of(out)
    for absent in ("trial", "shift", "bonus", "bootstrap", "AI", "random sample"):
        assert absent not in text_of(out)
