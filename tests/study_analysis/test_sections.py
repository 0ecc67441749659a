"""Sections that need no model, on cases small enough to work out on paper."""

import numpy as np
import pandas as pd
import pytest

from study_analysis.agreement import krippendorff_alpha
from study_analysis.errors import AnalysisError
from study_analysis.estimation.intervals import Bootstrap
from study_analysis.labeling.sections.money import report_time_and_bonus, report_worth
from study_analysis.labeling.sections.reliance import report_reliance
from study_analysis.labeling.sections.strategies import read_codings, report_strategies
from study_analysis.reporting.report import Report, csv_bytes
from study_analysis.reporting.sections import report_participants
from tests.study_analysis.reading import read, section, text_of
from tests.study_analysis.simulated import people_of, simulate, write

ANSWERS = pd.DataFrame(
    {
        "participant": list("AABBCCDD"),
        "condition": ["baseline"] * 4 + ["raps"] * 4,
        "trial": [1, 2] * 4,
        "correct": [0, 0, 1, 0, 1, 0, 1, 1],
        "display_had_truth": [None] * 4 + [1, 0, 1, 0],
        "chosen_from_display": [None] * 4 + [1, 1, 1, 0],
        "found_by": ["dropdown"] * 7 + ["keyword"],
    }
).assign(shift="in", difficulty="easy", size="small")


@pytest.mark.parametrize("minutes", [[5, 7, 9, 11], [None, None, 9, 11], None])
def test_time_and_bonus_are_one_figure_as_in_the_paper(tmp_path, minutes):
    people = people_of(ANSWERS, cohort="real", minutes=minutes, bonus=[0, 1, 1, 2])
    report_time_and_bonus(report := Report("", ""), read(write(tmp_path, ANSWERS, people)))
    assert [name for name in report.files() if name.endswith(".pdf")] == ["time_and_bonus.pdf"]
    assert "raps | 2 | 1.00 | 1.25 | 1.50 | 1.75 | 2.00 | 1.50" in text_of(report)
    assert ("raps | 2 | 9.00 | 9.50 | 10.00" in text_of(report)) == bool(minutes)


def test_overpaying_is_willingness_less_the_bonus_gained(tmp_path):
    people = people_of(ANSWERS, willingness_to_pay=[None, None, 3, 4])
    text = section(report_worth, read(write(tmp_path, ANSWERS, people)), 0)
    # Accuracy rises from 0.25 to 0.75, which is worth $2 of $4, and they would pay $3.50.
    assert "raps | 0.75 | 3.00 | 2.00\n" in text
    assert "raps | +1.50\n" in text


def test_the_bonus_and_the_baseline_come_from_the_study_s_settings(tmp_path):
    settings = {
        "study": {"currency": "£"},
        "trials": {"bonus_per_correct": "0.50", "clean": {"a": 2}, "corrupted": {"a": 0}},
        "conditions": [{"name": "raps", "display": "none"}, {"name": "baseline", "display": "set"}],
    }
    text = section(report_worth, read(write(tmp_path, ANSWERS, settings=settings)), 0)
    assert "out of £1.00" in text
    assert "baseline | 0.25 | 0.25 | −0.50\n" in text


def test_reliance_counts_only_the_trials_that_it_is_about(tmp_path):
    text = section(report_reliance, read(write(tmp_path, ANSWERS)), 0)
    assert "raps | seen | 100.0% | 50.0% | 0.0%\n" in text
    assert "raps | 75% | 25%\n" in text


def test_everyone_is_counted_once_by_their_first_reason_to_be_left_out(tmp_path):
    answers = simulate(0, each=6, conditions=["raps"])[0]
    people = people_of(
        answers,
        status=["unfinished", "withdrawn"] + ["finished"] * 4,
        excluded_by_protocol=[1, 0, 1, 0, 0, 0],
        exclusion_reason=["x", "Erased words", "y", "<b>=bot</b>", "", ""],
    )
    export = read(write(tmp_path, answers, people))
    report_participants(report := Report("", ""), export.people, export.conditions, {})
    assert "raps | 6 | 1 | 1 | 4 | 1 | 1 | 2" in text_of(report)
    assert "<b>=bot</b> | 1" in text_of(report)
    assert "Erased words" not in text_of(report)
    assert sorted(export.arms.index) == ["SIM0005", "SIM0006"]


def test_only_someone_who_did_not_finish_may_lack_the_protocol_s_verdict(tmp_path):
    people = people_of(ANSWERS, excluded_by_protocol=[0, 0, 0, None])
    with pytest.raises(AnalysisError, match="line 5: excluded_by_protocol is empty"):
        read(write(tmp_path, ANSWERS, people))
    people["status"] = ["finished"] * 3 + ["unfinished"]
    assert sorted(read(write(tmp_path, ANSWERS, people)).arms.index) == list("ABC")


def test_someone_missing_from_a_restored_backup_has_a_count_of_their_own(tmp_path):
    people = people_of(ANSWERS, status=["finished"] * 3 + ["missing"])
    export = read(write(tmp_path, ANSWERS[:6], people))
    report_participants(report := Report("", ""), export.people, export.conditions, {})
    assert "Withdrew | Missing from a restored backup | Finished" in text_of(report)
    assert "raps | 2 | 0 | 0 | 1 | 1 | 0 | 0 | 1" in text_of(report)


def test_a_condition_may_share_its_name_with_a_table_s_first_column():
    table = pd.DataFrame({"confidence": [1]}, pd.Index(["high"], name="confidence"))
    (report := Report("", "")).table("", table)
    assert "Confidence | Confidence\nhigh | 1" in text_of(report)


def test_a_name_stays_text_in_a_csv_file():
    table = pd.DataFrame({"condition": ["3-4", "a;=1", "raps"], "estimate": -1.0})
    assert csv_bytes(table).split()[1:] == [b"'3-4,-1.0000", b"a;'=1,-1.0000", b"raps,-1.0000"]


def test_the_bootstrap_resamples_people_and_not_their_answers():
    people = [f"P{n}" for n in range(100)]
    answers = pd.Series([0, 1] * 50, people).repeat(16)
    interval = Bootstrap(pd.Series("all", people), 0).mean(answers)
    assert interval.high - interval.low == pytest.approx(2 * 1.96 * np.sqrt(0.25 / 100), rel=0.1)


def test_the_bootstrap_covers_the_truth_for_six_people_and_for_a_share_of_none():
    bootstrap = Bootstrap(pd.Series("all", people := list("abcdef")), 0)
    samples = np.random.default_rng(0).normal(size=(300, 6))
    intervals = [bootstrap.mean(pd.Series(sample, people)) for sample in samples]
    assert 0.9 < np.mean([interval.low < 0 < interval.high for interval in intervals]) < 0.98
    assert f"{bootstrap.share(pd.Series(0, people)):.2f}" == "0.00 [0.00, 0.39]"


def test_alpha_is_that_of_krippendorff_s_own_binary_example():
    first, second = [0, 1, 0, 0, 0, 0, 0, 0, 1, 0], [1, 1, 1, 0, 0, 1, 0, 0, 0, 0]
    assert krippendorff_alpha([*zip(first, second, strict=True), [1]]) == pytest.approx(
        0.095, abs=5e-4
    )
    assert krippendorff_alpha([[1, 1, 1], [0, 0]]) == 1
    assert krippendorff_alpha([[0, 0], [1]]) is None


def test_shares_are_of_the_last_codes_on_offer_and_agreement_is_of_the_first(tmp_path):
    (write(tmp_path, ANSWERS) / "strategy_codes.csv").write_text("code,name\n1,$a$ <i>\n2,Other\n")
    (tmp_path / "codings.csv").write_text(
        "participant,coder,code,at_first,at_last,codes_up_to\n"
        "C,x,1,1,1,1\nC,y,1,1,0,1\nD,x,1,0,1,2\nD,x,2,1,1,2\nD,y,1,0,1,1\n"
    )
    export = read(tmp_path)
    report_strategies(report := Report("", ""), export, read_codings(export))
    assert "1. $a$ <i> | 75% | 1.00" in text_of(report)
    assert "2. Other | 100% | –" in text_of(report)
