import numpy as np
import pandas as pd
import pytest

from study_analysis.errors import AnalysisError
from study_analysis.labeling.power.plan import Goal, plan_study
from tests.commands import run
from tests.study_analysis.simulated import people_of, write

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


def test_people_who_always_answer_alike_count_as_one_answer_each(tmp_path):
    write(tmp_path, pilot(a=[[0] * 8, [1] * 8] * 50))
    assert plan_study(tmp_path, Goal(["a"])).each == pytest.approx(TEXTBOOK, rel=0.05)


def test_a_contrast_needs_twice_as_many_unless_the_same_people_had_both(tmp_path):
    people = [[0] * 4, [1] * 4] * 50
    between = plan_study(write(tmp_path, answers := pilot(a=people, b=people)), Goal(["a", "b"]))
    assert (between.each, between.arms) == (pytest.approx(2 * TEXTBOOK, rel=0.05), 2)
    answers["participant"] = answers["participant"].str[1:]
    answers["trial"] += 4 * (answers["condition"] == "b")
    within = plan_study(write(tmp_path, answers), Goal(["a", "b"]))
    assert (within.each, within.arms) == (pytest.approx(2 * TEXTBOOK / 4, rel=0.02), 1)


def test_a_cell_with_every_answer_right_is_not_of_zero_width(tmp_path):
    plan = plan_study(write(tmp_path, pilot(a=[[1]] * 8)), Goal())
    assert plan.each == np.ceil(TEXTBOOK * 4 * (10 / 12) * (2 / 12))


def test_two_people_who_differ_ask_for_no_more_than_the_worst_case(tmp_path):
    assert plan_study(write(tmp_path, pilot(a=[[0], [1]])), Goal()).each == np.ceil(TEXTBOOK)


def test_the_plan_names_the_widest_cell_and_counts_attrition_and_cost(tmp_path):
    answers = pilot(a=[[1]] * 50, b=[[0], [1]] * 25)
    people = people_of(answers, status=(["finished"] * 8 + ["unfinished"] * 2) * 10)
    plan = plan_study(write(tmp_path, answers, people), Goal(fee=0.5))
    assert "the widest cell (b, in, easy, small)" in "".join(plan.lines())
    assert plan.recruits == 2 * np.ceil(plan.each / 0.8)
    assert plan.cost == pytest.approx(2 * plan.each * (4 + 4 * 0.75) * 1.5)


def test_the_command_plots_the_curve_and_names_an_unknown_condition(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    folder = write(tmp_path / "pilot", pilot(a=[[0], [1]] * 5, b=[[1], [0]] * 5))
    said = run("power", folder, "--contrast", "A", "b", "--width", "20%")
    assert "no wider than 0.2 on the accuracy of a minus that of b" in said
    assert pd.read_csv(tmp_path / "power" / "power.csv")["width"].is_monotonic_decreasing
    with pytest.raises(AnalysisError, match="Choose from: a, b"):
        plan_study(folder, Goal(["c"]))
