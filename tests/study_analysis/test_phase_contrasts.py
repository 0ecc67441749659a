"""Planned contrasts on one phase, and between two phases of a condition."""

from itertools import product

import numpy as np
import pandas as pd
import pytest
from scipy import stats

from study_analysis.errors import AnalysisError
from study_analysis.labeling.report import make_report
from tests.study_analysis.reading import read, text_of
from tests.study_analysis.simulated import write

pytestmark = pytest.mark.usefixtures("undrawn")
PHASES = ["pre", "help", "post"]
# How many of a phase's ten answers each of a condition's six people gets right.
RIGHT = {
    "ai": {"pre": [3, 4, 5, 4, 6, 2], "help": [9, 8, 9, 7, 9, 8], "post": [5, 7, 6, 7, 9, 3]},
    "alone": {"pre": [4, 3, 5, 5, 2, 4], "help": [4, 4, 6, 5, 3, 4], "post": [5, 3, 6, 4, 4, 5]},
}
ANSWERS = pd.DataFrame(
    [
        (f"{name}{who}", name, phase, 10 * at + trial + 1, int(trial < RIGHT[name][phase][who]))
        for name, who, (at, phase), trial in product(RIGHT, range(6), enumerate(PHASES), range(10))
    ],
    columns=["participant", "condition", "phase", "trial", "correct"],
)
SETTINGS = {
    "conditions": [{"name": "ai", "display": "top_k"}, {"name": "alone", "display": "none"}],
    "phases": [{"name": name, "count": 10, "advice": name == "help"} for name in PHASES],
}


def planned(folder, *contrasts, answers=ANSWERS, settings=SETTINGS):
    plan = {
        "contrasts": [{"name": f"H{n}", "condition": "ai"} | c for n, c in enumerate(contrasts)]
    }
    write(folder, answers, settings=settings | {"analysis": plan})
    return make_report(read(folder), 0, quick=True)


def test_a_phase_gives_student_s_test_and_two_phases_give_the_paired_one(tmp_path):
    report = planned(tmp_path, {}, {"phase": "Post"}, {"phase": "post", "reference_phase": "pre"})
    table, (ai, alone) = report.tables["planned_contrasts"], RIGHT.values()
    tests = [
        stats.ttest_ind(ai["help"], alone["help"]),
        stats.ttest_ind(ai["post"], alone["post"]),
        stats.ttest_rel(ai["post"], ai["pre"]),
    ]
    assert list(table["estimate"]) == pytest.approx([24 / 60, 10 / 60, 13 / 60])
    assert list(table["p"]) == pytest.approx([test.pvalue for test in tests])
    assert list(10 * table["low"]) == pytest.approx([t.confidence_interval().low for t in tests])
    assert table.loc[2, ["reference", "phase", "reference_phase"]].tolist() == ["ai", "post", "pre"]
    for words in ("ai (post) − alone (post) is +16.7", "ai (post) − ai (pre) is +21.7"):
        assert words in text_of(report)
    assert "Accuracy in the phase post, with 95% intervals" in text_of(report)


def test_a_question_after_each_trial_is_compared_in_the_phase_that_is_named(tmp_path):
    question = {"name": "sure", "kind": "scale"}
    asked = [{"name": when, "when": when, "questions": [question]} for when in ("trial", "after")]
    rows = ANSWERS.assign(questionnaire="trial", question="sure", answer=1 + 2 * ANSWERS["correct"])
    last = rows[rows["trial"] == 5].assign(questionnaire="after", trial=None)
    pd.concat([rows, last]).to_csv(tmp_path / "questionnaires.csv", index=False)
    contrasts = [{"outcome": name, "phase": "post"} for name in ("trial", "after")]
    report = planned(tmp_path, *contrasts, settings=SETTINGS | {"questionnaires": asked})
    each_trial, once = report.tables["planned_contrasts"]["estimate"]
    assert each_trial == pytest.approx(2 * 10 / 60)
    assert np.isnan(once)


def test_a_phase_without_answers_leaves_its_contrast_untested(tmp_path):
    answers = ANSWERS[ANSWERS["phase"] != "post"]
    report = planned(tmp_path, {"phase": "post"}, {"phase": "pre"}, answers=answers)
    missing, given = report.tables["planned_contrasts"]["estimate"]
    assert (np.isnan(missing), given) == (True, pytest.approx(1 / 60))


def test_an_unknown_phase_is_refused(tmp_path):
    with pytest.raises(
        AnalysisError, match=r'no scored phase "last"\. Name one of pre, help, post'
    ):
        planned(tmp_path, {"phase": "last"})
    with pytest.raises(AnalysisError, match=r'no scored phase "post"\. The data have none'):
        planned(tmp_path, {"phase": "post"}, answers=ANSWERS.drop(columns="phase"), settings={})
