"""Trials whose timed look was cut short or lost are left out, and counted."""

import pandas as pd
import pytest

from study_analysis.errors import AnalysisError
from study_analysis.labeling.averages import overall_averages
from study_analysis.labeling.report import make_report
from study_analysis.labeling.sections.methods import report_lost_looks
from study_analysis.labeling.sections.money import report_time_and_bonus
from tests.study_analysis.reading import read, section, text_of
from tests.study_analysis.simulated import people_of, simulate_design, write

ANSWERS = pd.DataFrame(
    {
        "participant": list("AABBCCDD"),
        "condition": ["alone"] * 4 + ["set"] * 4,
        "trial": [1, 2] * 4,
        "correct": [1, 0, 0, 0, 1, 0, 1, 0],
        "look": ["whole", "lost", "hidden", "lost", "whole", "whole", "whole", "lost"],
    }
)


def test_lost_looks_are_no_errors_and_are_counted_by_condition(tmp_path):
    export = read(write(tmp_path, ANSWERS, people_of(ANSWERS, bonus=[1, 0, 1, 1])))
    accuracy = {name: one.estimate for name, one in overall_averages(export)["accuracy"].items()}
    assert accuracy == pytest.approx({"alone": 1, "set": 2 / 3})
    text = section(report_lost_looks, export)
    assert all(part in text for part in ("4 of 8 trials", "alone | 1 | 3\n", "set | 3 | 1\n"))
    assert "alone | 1 |" in section(report_time_and_bonus, export)


def test_a_study_with_no_whole_look_is_refused_with_the_cause(tmp_path):
    with pytest.raises(AnalysisError, match="every timed look"):
        read(write(tmp_path, ANSWERS.assign(look="lost")))


@pytest.mark.slow
def test_a_whole_report_is_made_when_someone_lost_every_look(tmp_path):
    answers = simulate_design(0, each=6, stimuli=8, trials=6)[0].assign(look="whole")
    answers.loc[(answers["participant"] == "SIM0001") | (answers["trial"] == 2), "look"] = "lost"
    people = people_of(answers, bonus=1, willingness_to_pay=2)
    text = text_of(make_report(read(write(tmp_path, answers, people)), 0))
    assert "We analysed 55 answers from 11 simulated participants" in text
    assert "We left out 17 of 72 trials" in text
