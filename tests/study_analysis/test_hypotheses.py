"""Planned contrasts, main effects and interactions."""

from itertools import product

import numpy as np
import pandas as pd
import pytest
from scipy import stats

from benchmarks.false_positives import rejections
from study_analysis.errors import AnalysisError
from study_analysis.estimation.means import holm, joint_p, mean
from study_analysis.labeling.report import make_report
from tests.commands import refusal, run
from tests.study_analysis.reading import read, text_of
from tests.study_analysis.simulated import people_of, write

pytestmark = pytest.mark.usefixtures("undrawn")
# Of ten answers, this many are right for the first person of a condition, and one more for each
# of the next five in turn. The means are 0.45, 0.35, 0.55, 0.25 and 0.65.
RIGHT = {"weak_bare": 2, "weak_map": 1, "strong_bare": 3, "alone": 0, "strong_map": 4}
CONDITIONS = [
    {"name": name, "display": "top_k", "k": 1, "factors": {"model": model, "shown": shown}}
    for model, shown in product(["weak", "strong"], ["bare", "map"])
    for name in [f"{model}_{shown}"]
] + [{"name": "alone", "display": "none"}]
ANSWERS = pd.DataFrame(
    [
        (f"{name}{person}", name, trial, int(trial < right + person))
        for (name, right), person, trial in product(RIGHT.items(), range(6), range(10))
    ],
    columns=["participant", "condition", "trial", "correct"],
)
PLAN = {
    "contrasts": [
        {"name": "H1", "hypothesis": "Maps help.", "condition": "Strong_Map"},
        {"name": "H2", "condition": "strong_bare", "reference": "weak_bare"},
    ]
}


def report_of(folder, plan=PLAN, people=None, **given):
    write(folder, ANSWERS, people, settings={"conditions": CONDITIONS, "analysis": plan})
    return make_report(read(folder, analysis=given), 0, quick=True)


def test_a_planned_contrast_is_student_s_test_of_people_s_means(tmp_path):
    table = (report := report_of(tmp_path)).tables["planned_contrasts"]
    people = ANSWERS.groupby(["condition", "participant"])["correct"].mean()
    pairs = ("strong_map", "alone"), ("strong_bare", "weak_bare")
    tests = [stats.ttest_ind(people[a], people[b]) for a, b in pairs]
    assert list(table["estimate"]) == pytest.approx([0.4, 0.1])
    assert list(table["p"]) == pytest.approx([test.pvalue for test in tests])
    assert list(table["low"]) == pytest.approx([t.confidence_interval().low for t in tests])
    assert list(table["p_holm"]) == pytest.approx([2 * tests[0].pvalue, tests[1].pvalue])
    assert table["d"][0] == pytest.approx(0.4 / people["alone"].std())
    text = text_of(report)
    assert text.index("H1. Maps help.") < text.index("Accuracy was")
    assert "Apart from the planned contrasts, all comparisons here are exploratory" in text
    assert "not in the study’s protocol" not in text


def test_holm_s_correction_keeps_the_order_and_counts_a_test_without_data():
    assert list(holm([0.01, 0.04, 0.03, 0.005])) == pytest.approx([0.03, 0.06, 0.06, 0.02])
    assert list(holm([np.nan, 0.02])) == pytest.approx([np.nan, 0.04], nan_ok=True)


def test_without_a_plan_the_reference_is_the_unaided_condition(tmp_path):
    report = report_of(tmp_path, {})
    assert list(report.tables["overall_contrasts"]["reference"][:4]) == ["alone"] * 4
    assert "No comparison was planned" in text_of(report)
    bare = ANSWERS.replace({"alone": "No AI", "weak_map": "AI"})
    assert read(write(tmp_path / "bare", bare)).reference == "No AI"


def test_another_reference_leaves_the_registered_contrasts_as_they_are(tmp_path):
    report = report_of(tmp_path, reference="WEAK_MAP")
    assert report.tables["overall_contrasts"]["reference"][0] == "weak_map"
    assert list(report.tables["planned_contrasts"]["reference"]) == ["alone", "weak_bare"]
    assert "not in the study’s protocol" not in text_of(report)
    later = report_of(tmp_path, contrasts=PLAN["contrasts"][:1])
    assert "not in the study’s protocol" in text_of(later)
    with pytest.raises(AnalysisError, match=r'no condition "weak"\. Name one of weak_bare'):
        report_of(tmp_path, reference="weak")


def test_a_planned_contrast_keeps_its_reference_when_nobody_in_it_is_analysed(tmp_path):
    people = people_of(ANSWERS)
    people["exclusion_reason"] = people["condition"].map({"alone": "A wrong link"})
    first, second = report_of(tmp_path, people=people).tables["planned_contrasts"].itertuples()
    assert (first.reference, np.isnan(first.estimate)) == ("alone", True)
    assert second.estimate == pytest.approx(0.1)


def test_planned_contrasts_are_also_given_with_the_people_excluded_by_hand(tmp_path):
    people = people_of(ANSWERS, exclusion_reason=["Slept"] + [""] * 29)
    tables = report_of(tmp_path, people=people).tables
    assert tables["planned_contrasts"]["estimate"][0] == pytest.approx(0.35)
    assert tables["planned_contrasts_no_hand_exclusions"]["estimate"][0] == pytest.approx(0.4)


def test_titles_and_their_order_are_for_readers_and_the_files_keep_the_names(tmp_path):
    titles = [{"name": "alone", "title": "No advice"}, {"name": "strong_map", "title": "Best"}]
    report = report_of(tmp_path, conditions=titles)
    assert "Best − No advice is +40.0" in text_of(report)
    assert "strong_map" not in text_of(report)
    assert list(report.tables["overall"]["condition"][:3]) == ["alone", "strong_map", "weak_bare"]


def test_a_plan_may_spell_a_name_with_capitals_and_spaces_in_any_case(tmp_path):
    names = {"strong_map": "Prediction set (90%)", "weak_map": "Top-1"}
    conditions = [own | {"name": names.get(own["name"], own["name"])} for own in CONDITIONS]
    plan = {
        "reference": "TOP-1",
        "contrasts": [{"name": "H1", "condition": "prediction SET (90%)"}],
    }
    write(tmp_path, ANSWERS.replace(names), settings={"conditions": conditions, "analysis": plan})
    table = make_report(read(tmp_path), 0, quick=True).tables["planned_contrasts"]
    assert table.loc[0, ["condition", "reference"]].tolist() == [*names.values()]
    assert table["estimate"][0] == pytest.approx(0.3)


def test_effects_weight_cells_equally_and_leave_out_a_control_beside_the_grid(tmp_path):
    effects = report_of(tmp_path).tables["effects"]
    assert list(effects["effect"]) == ["model", "shown", "model:shown"]
    assert list(effects["estimate"]) == pytest.approx([0.2, 0, 0.2])
    # In an analysis of variance of these people's means, an effect has 20 degrees of freedom.
    t = 0.2 / np.sqrt(4 * np.var(np.arange(6) / 10, ddof=1) / 6)
    assert effects["p"][2] == pytest.approx(2 * stats.t.sf(t, 20))


def test_effects_are_named_in_the_order_of_the_export_s_columns(tmp_path):
    write(tmp_path, ANSWERS.assign(shown="", model=""), settings={"conditions": CONDITIONS})
    assert read(tmp_path).condition_factors == ["shown", "model"]


def test_an_effect_of_three_levels_is_close_to_the_analysis_of_variance():
    groups = np.random.default_rng(0).normal([[0], [0.2], [0.4]], 1, (3, 80))
    means = [mean(pd.DataFrame(index=80 * n + np.arange(80)), g) for n, g in enumerate(groups)]
    p = joint_p(means, np.array([[-1, 1, 0], [-1, 0, 1]]))
    assert p == pytest.approx(stats.f_oneway(*groups).pvalue, rel=0.25)
    assert p == pytest.approx(joint_p(means, np.array([[1, -1, 0], [0, 1, -1]])))


def test_the_command_takes_a_plan_and_the_crossed_columns(tmp_path):
    parts = ANSWERS["condition"].str.split("_", expand=True)
    write(tmp_path, ANSWERS.assign(Model=parts[0].where(parts[1].notna()), shown=parts[1]))
    (plan := tmp_path / "plan.toml").write_text(
        '[analysis]\nreference = "Weak_Map"\ncontrasts = [{ name = "H1", condition = "alone" }]'
    )
    command = "analyze", tmp_path, "--out", tmp_path / "out", "--quick", "--config", plan
    run(*command, "--crossed", "model", "shown")
    assert list(pd.read_csv(tmp_path / "out/planned_contrasts.csv")["estimate"]) == [-0.1]
    effects = pd.read_csv(tmp_path / "out/effects.csv")
    assert list(effects["estimate"]) == [0.2, 0, -0.2]
    assert effects["comparison"][2] == "(strong − weak) × (bare − map)"
    assert not (tmp_path / "out/estimates.csv").exists()
    assert "colour" in refusal(*command, "--crossed", "model", "colour")
    plan.write_text('[analysis]\ncontrasts = [{ name = "H1", condition = "alone", outcome = "x" }]')
    assert 'There is no outcome "x". Name one of accuracy' in refusal(*command)


@pytest.mark.slow
def test_studies_without_an_effect_seldom_find_one():
    for name, share in rejections("between", studies=1000).items():
        assert 0.025 <= share <= 0.065, name
