import re

import numpy as np
import pandas as pd
import pytest

from study_analysis.errors import AnalysisError
from study_analysis.estimation.means import mean
from study_analysis.labeling.design import Design
from study_analysis.labeling.power.ahead import AssumedStudy
from study_analysis.labeling.power.pilot import plan_from_pilot
from tests.commands import refusal, run
from tests.study_analysis.reading import read
from tests.study_analysis.simulated import people_of, simulate_design, write

# For a share of a half, a 95% interval is 0.1 wide at 385 independent answers.
TEXTBOOK = (2 * 1.96 * 0.5 / 0.1) ** 2


def pilot(**conditions):
    """Each condition has a list of people, and each person a list of answers."""
    rows = [
        (f"{name}{person}", name, trial, correct)
        for name, people in conditions.items()
        for person, answers in enumerate(people)
        for trial, correct in enumerate(answers, start=1)
    ]
    answers = pd.DataFrame(rows, columns=["participant", "condition", "trial", "correct"])
    return answers.assign(shift="in", difficulty="easy", size="small")


def plan_study(folder, *conditions, **options):
    return plan_from_pilot(read(folder), folder, conditions, **options)


def test_people_who_always_answer_alike_count_as_one_answer_each(tmp_path):
    write(tmp_path, pilot(a=[[0] * 8, [1] * 8] * 50))
    assert plan_study(tmp_path, "a").each == pytest.approx(TEXTBOOK, rel=0.05)


def test_a_contrast_needs_twice_as_many_unless_the_same_people_had_both(tmp_path):
    people = [[0] * 4, [1] * 4] * 50
    between = plan_study(write(tmp_path, answers := pilot(a=people, b=people)), "a", "b")
    assert between.each == pytest.approx(2 * TEXTBOOK, rel=0.05)
    assert "in each of 2 conditions" in "".join(between.lines)
    answers["participant"] = answers["participant"].str[1:]
    answers["trial"] += 4 * (answers["condition"] == "b")
    within = plan_study(write(tmp_path, answers), "a", "b")
    assert within.each == pytest.approx(2 * TEXTBOOK / 4, rel=0.02)
    assert f"To analyse: {within.each}, in all." in within.lines


def test_a_cell_with_every_answer_right_is_not_of_zero_width(tmp_path):
    plan = plan_study(write(tmp_path, pilot(a=[[1]] * 8)))
    assert plan.each == np.ceil(TEXTBOOK * 4 * (10 / 12) * (2 / 12))


def test_two_people_who_differ_ask_for_no_more_than_the_worst_case(tmp_path):
    assert plan_study(write(tmp_path, pilot(a=[[0], [1]]))).each == np.ceil(TEXTBOOK)


def test_the_plan_names_the_widest_cell_and_counts_attrition_and_cost(tmp_path):
    answers = pilot(a=[[1]] * 50, b=[[0], [1]] * 25)
    people = people_of(answers, status=(["finished"] * 8 + ["unfinished"] * 2) * 10)
    plan = plan_study(write(tmp_path, answers, people), fee=0.5)
    assert "the widest cell (b, in, easy, small)" in (said := "".join(plan.lines))
    assert f"To recruit: {2 * np.ceil(plan.each / 0.8):,.0f}," in said
    assert f"Cost: ${2 * plan.each * (4 + 4 * 0.75) * 1.5:,.2f}," in said


def test_the_command_plots_the_curve_and_names_an_unknown_condition(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    folder = write(tmp_path / "pilot", pilot(a=[[0], [1]] * 5, b=[[1], [0]] * 5))
    said = run("power", folder, "--contrast", "A", "b", "--width", "20%")
    assert "no wider than 0.2 on the accuracy of a minus that of b" in said
    assert pd.read_csv(tmp_path / "power" / "power.csv")["width"].is_monotonic_decreasing
    with pytest.raises(AnalysisError, match="Name one of a, b"):
        plan_study(folder, "c")


def test_a_pilot_may_have_any_factors_or_none(tmp_path):
    answers = simulate_design(0, conditions=("A", "B"), factors={"site": ["arm", "leg"]})[0]
    out = ["--out", tmp_path / "out"]
    assert re.search(r"widest cell \([AB]\)", run("power", write(tmp_path, answers), *out))
    assert re.search(r"cell \([AB], (arm|leg)\)", run("power", tmp_path, "--by", "site", *out))


def test_without_a_pilot_one_answer_each_needs_the_textbook_s_number(tmp_path):
    (config := tmp_path / "study.toml").write_text(
        '[stimuli]\nsampling = "random"\ncount = 10000\n[study]\nbase_pay = 2\n'
        "[trials]\ncount = 1\nbonus_per_correct = 1\n"
    )
    said = run(
        *("power", "--config", config, "--difference=10%", "--accuracy=0.5", "--fee=0.5"),
        *("--people-share=0", "--stimuli-share=0", "--attrition=0.2", "--out", tmp_path),
    )
    # Two shares of 0.5 and 0.6 need 385 each by the normal formula, and Student's t adds one.
    assert "386 in each of 4 conditions" in said
    assert f"To recruit: {4 * 483:,}," in said
    assert f"Cost: ${4 * 386 * 2.55 * 1.5:,.2f}" in said
    assert pd.read_csv(tmp_path / "planned_power.csv")["power"].is_monotonic_increasing


def test_a_planned_study_has_the_planned_power():
    design = Design(trials={"count": 20}, conditions=[{"name": "a"}, {"name": "b"}])
    each = AssumedStudy(design, 20, 0.15).plan().each
    rng, found = np.random.default_rng(0), []
    people, stimuli = np.indices((each, 20)).reshape(2, -1)
    for _ in range(200):
        means = []
        for arm, accuracy in enumerate([0.425, 0.575]):
            own, helped = (
                rng.normal(0, (s * 0.244) ** 0.5, n) for s, n in [(0.05, each), (0.02, 20)]
            )
            correct = rng.random(len(people)) < accuracy + own[people] + helped[stimuli]
            means.append(mean(pd.DataFrame({"stimulus": stimuli}, people + arm * each), correct))
        found.append((means[1] - means[0]).interval().low > 0)
    assert np.mean(found) == pytest.approx(0.8, abs=0.07)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ([], "give the --difference"),
        (["--difference=0.01"], "With 80 stimuli, no number of people"),
        (["--difference=0.3", "--accuracy=0.8"], "more than 100%"),
        (["--difference=0.1", "--width=0.1"], "--width is for planning with a pilot"),
        (["pilot", "--difference=0.1"], "--difference is for planning without a pilot"),
    ],
)
def test_a_plan_that_cannot_be_made_is_refused(arguments, message):
    assert message in refusal("power", *arguments)
