from operator import itemgetter

import pytest

from study_analysis.analyze import analyze
from tests.labeling_study.crowd import replay, run_crowd
from tests.study_analysis.reading import text_of


@pytest.mark.slow
def test_overlapping_dialogues_replay_exactly_and_keep_their_bounds(make_counting, host, tmp_path):
    people, trials = 24, 4
    study = make_counting(f"practice = 0\ncount = {trials}", "", way="")
    run_crowd(study, host, people, people * trials, folder := tmp_path / "export")
    for name, (harm, missed) in {"A": (0.05, 0.1), "B": (0.3, 0.1), "C": (0.05, 0.2)}.items():
        targets = {"harm": harm, "complementarity": missed, "log_scale": True}
        replay(folder, name, range(1, 51), itemgetter("probabilities"), **targets)

    figures = {file.stem for file in analyze(folder, tmp_path / "results").folder.rglob("*.pdf")}
    assert figures == {"error_rates", "thresholds", "gained_and_lost", "errors_and_answers"}
    assert text_of(tmp_path / "results").count("| yes |") == 6
