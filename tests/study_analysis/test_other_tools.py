"""Trials as other tools save them."""

import re
import shlex

import numpy as np
import pandas as pd
import pytest

from spreadsheets import SheetError
from study_analysis.errors import AnalysisError
from study_analysis.labeling.export import read_export
from study_analysis.reading.description import Description
from study_analysis.reading.trials import Trials
from tests.commands import run

ROWS = np.arange(120)
ANSWERS = pd.DataFrame({"participant": ROWS // 20, "condition": np.array(["a", "b"])[ROWS // 60]})
ANSWERS["correct"] = ROWS % 4 > 0


@pytest.fixture
def read(tmp_path):
    def read(frame, option="", *words):
        frame.to_csv(file := tmp_path / "trials.csv", index=False)
        headings = dict(word.split("=") for word in words) if option == "--columns" else {}
        where = words if option == "--where" else []
        return read_export(file, Description(), None, Trials(file, headings, where)).answers

    return read


def offers(read, frame):
    with pytest.raises((AnalysisError, SheetError)) as refusal:
        read(frame)
    return [shlex.split(words) for words in re.findall("--[a-z]+ .*", str(refusal.value))]


def test_other_headings_are_offered(read):
    frame = ANSWERS.set_axis(["UID", "Method", "Is Correct"], axis=1)
    assert read(frame, *offers(read, frame)[0])["correct"].mean() == 0.75


@pytest.mark.parametrize("heading", ["Trial Number", "trial", "stimulus"])
def test_several_rows_for_a_trial_stop_until_where_settles_them(read, heading):
    answers = ANSWERS.assign(**{heading: ROWS % 20, "Zone Type": "button"})
    frame = pd.concat([answers.assign(correct=False, **{"Zone Type": "fixation"}), answers])
    only_answers, every_row = offers(read, frame)
    assert read(frame, *only_answers)["correct"].mean() == 0.75
    assert len(read(frame, *every_row)) == 240


@pytest.mark.parametrize(
    ("heading", "values"),
    [
        ("practice", [True, False]),
        ("is_practice", [1, None]),
        ("practice", ["Y", "N"]),
        ("Practice", ["Practice", "Main"]),
        ("training", ["training", "test"]),
        ("is_train", [True, False]),
        ("Block", ["Practice 1", "main"]),
        ("phase", ["training", "test"]),
    ],
)
def test_practice_stops_until_where_settles_it(read, heading, values):
    frame = ANSWERS.assign(**{heading: [values[int(row % 20 >= 4)] for row in ROWS]})
    without, with_practice = offers(read, frame)
    assert (len(read(frame, *without)), len(read(frame, *with_practice))) == (96, 120)


def test_a_condition_named_practice_is_no_practice(read):
    assert len(read(ANSWERS.replace({"a": "practice"}))) == 120


def test_where_compares_numbers_and_names_a_value_that_no_row_has(read):
    assert len(read(ANSWERS, "--where", "participant>=2", "participant!=5.0", "Condition=B")) == 40
    with pytest.raises(AnalysisError, match=r'condition=c\. It has "a", "b"'):
        read(ANSWERS, "--where", "condition=c")


@pytest.mark.parametrize("time", [652.125, 652.1250000001])
def test_a_time_may_have_a_fraction(read, time):
    assert np.exp(read(ANSWERS.assign(response_ms=time))["log_seconds"].mean()) == pytest.approx(
        0.652125
    )


def test_seconds_are_not_taken_for_milliseconds(read):
    frame = ANSWERS.assign(rt=0.65)
    with pytest.raises(AnalysisError, match="response_seconds="):
        read(frame, "--columns", "response_ms=rt")
    assert set(read(frame, "--columns", "response_seconds=rt")["response_ms"]) == {650}


def test_labels_may_be_names(read):
    chosen = np.where(ANSWERS["correct"], "Dog", "cat")
    answers = read(
        ANSWERS.assign(
            true_label="dog", chosen_label=chosen, top1_label="cat", shown_labels="['cat', 'dog']"
        )
    )
    first = answers.iloc[0]
    assert (first["true_name"], first["chosen_name"], first["ai_correct"]) == ("dog", "cat", 0)
    assert first["shown_labels"] == (first["chosen_label"], first["true_label"])


def test_a_name_that_is_a_number_is_not_confused_with_another_name(read):
    labels = np.array(["1", "2", "many"])
    answers = read(ANSWERS.assign(true_label=labels[ROWS % 3], top1_label=labels[(ROWS + 1) % 3]))
    assert set(answers["ai_correct"]) == {0}


@pytest.mark.parametrize(
    "other", ["cafe\u0301 ai", "café \uff21\uff29", "Café\xa0 AI", "café\u200b AI"]
)
def test_a_name_is_the_same_in_every_form_of_unicode(read, other):
    names = np.where(ROWS % 2, other, "café AI")
    frame = ANSWERS.assign(condition=names, participant=names, stimulus=names, true_label=names)
    options = "--where", "condition=café AI"
    answers = read(frame.assign(trial=ROWS, top1_label="café ai"), *options).reset_index()
    assert (len(answers), {*answers["condition"]}) == (120, {"café AI"})
    assert answers[["participant", "stimulus"]].nunique().tolist() == [1, 1]
    assert answers["ai_correct"].all()


@pytest.mark.parametrize("other", ["top 1.", "top-1", "Top1"])
@pytest.mark.parametrize("column", ["condition", "true_label"])
def test_two_names_that_are_nearly_alike_stop_the_run(read, column, other):
    with pytest.raises(AnalysisError, match=f'"top 1" and "{other}"'):
        read(ANSWERS.assign(**{column: np.where(ROWS == 7, other, "top 1")}))


def test_signs_and_ranges_tell_names_apart(read):
    names = np.resize(["-1", "1", "1-2", "12", "A+", "A-", "A", "0.5", "5"], 120)
    assert read(ANSWERS.assign(condition=names))["condition"].nunique() == 9


@pytest.mark.parametrize(("truth", "top"), [(["cat", "dog"], [0, 1]), ([0, 1], [False, True])])
def test_an_adviser_whose_labels_are_written_another_way_is_not_always_wrong(read, truth, top):
    frame = ANSWERS.assign(true_label=truth * 60, top1_label=top * 60)
    assert "ai_correct" not in read(frame, *offers(read, frame)[0])


@pytest.mark.parametrize("column", ["cohort", "trial", "confidence"])
def test_a_column_that_holds_something_else_can_be_turned_off(read, column):
    frame = ANSWERS.assign(**{column: [f"spring {row}" for row in ROWS]})
    assert len(read(frame, *offers(read, frame)[0])) == 120


def test_a_label_with_a_line_break_is_refused(read):
    with pytest.raises(SheetError, match='line 2, has a line break under "true_label"'):
        read(ANSWERS.assign(true_label="cat\ndog"))


def test_a_data_frame_is_read_as_its_file_is(read, tmp_path):
    export = read_export(tmp_path, Description(), None, Trials(ANSWERS))
    assert export.answers.equals(read(ANSWERS))


def test_the_published_bird_decisions_give_the_published_figures(shared_data):
    headings = {"participant": "UID", "condition": "Method", "correct": "Correctness"}
    file = shared_data / "taesiri-2022" / "birds.csv"
    trials = Trials(file, headings, ["Accuracy>0.5"])
    answers = read_export(file, Description(), None, trials).answers
    found = answers.groupby("condition", observed=True)["correct"].mean()[["ResNet-50", "CHM-Corr"]]
    assert found.tolist() == pytest.approx([0.6550, 0.6972], abs=5e-5)


@pytest.mark.slow
def test_the_command_takes_a_table_and_its_report_says_which_rows(tmp_path):
    frame = ANSWERS.rename(columns={"correct": "Right"}).assign(practice=ROWS % 20 < 1)
    frame.to_excel(file := tmp_path / "trials.xlsx", index=False)
    options = "--columns", "correct=Right", "--where", "practice=false"
    run("analyze", file, "--out", tmp_path / "out", *options)
    overall = pd.read_csv(tmp_path / "out" / "overall.csv").query("outcome == 'accuracy'")
    assert overall["estimate"].tolist() == pytest.approx([15 / 19] * 2, abs=1e-3)
    assert "--where practice=false" in (tmp_path / "out" / "report.html").read_text()
