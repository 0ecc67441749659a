import re

import pytest

from spreadsheets import SheetError, typed_text
from study_analysis.errors import AnalysisError
from study_analysis.reading.description import read_description
from tests.study_analysis.reading import read
from tests.study_analysis.simulated import people_of, simulate, write

ANSWERS = simulate(0, each=3)[0].assign(response_ms=12345, confidence=0.5)
PEOPLE = people_of(ANSWERS, bonus=1.25, exclusion_reason="")

SAVINGS = {
    "semicolons and decimal commas": lambda t: t.replace(",", ";").replace(".", ","),
    "a mark, a title and empty rows": lambda t: "\ufeffMy data,,\r\n,,\r\n" + t + ",,\n\n",
    "by R": lambda t: t.replace(",\n", ",NA\n"),
    "headings in words": lambda t: t.replace("_", " ", t.splitlines()[0].count("_")),
    "capitals": str.upper,
    "thousands and money": lambda t: t.replace("12345", '"12,345"').replace("1.25", "$1.25"),
    "sorted": lambda t: "\n".join([t.splitlines()[0], *sorted(t.splitlines()[1:], reverse=True)]),
}


@pytest.mark.parametrize("saved", SAVINGS.values(), ids=SAVINGS)
def test_an_export_saved_by_a_spreadsheet_reads_the_same(tmp_path, saved):
    clean = read(write(tmp_path, ANSWERS, PEOPLE))
    for file in (tmp_path / "responses.csv", tmp_path / "participants.csv"):
        file.write_text(saved(file.read_text()), encoding="utf-8")
    again = read(tmp_path)
    assert again.responses.equals(clean.responses)
    assert again.people.table.equals(clean.people.table)


@pytest.mark.parametrize(
    ("column", "value", "message"),
    [
        ("correct", 2, 'line 7: correct is "2". It must be 0 or 1'),
        ("correct", "", "line 7: correct is empty"),
        ("trial", 1, "several rows for one trial, as on lines 2 and 7"),
        ("trial", 1.5, 'line 7: trial is "1.5"'),
        ("shift", "sideways", "It must be in or out"),
        ("path_length", -1, 'line 7: path_length is "-1"'),
        ("path_length", 3 * ANSWERS["correct"][5], "line 7: correct is"),
        ("participant", "{x}", "line 7: participant {X} is not in participants.csv"),
        ("condition", "raps", "line 7: participant SIM0001 was not assigned raps"),
    ],
)
def test_an_impossible_value_is_named_by_its_row(tmp_path, column, value, message):
    answers = ANSWERS.astype(object)
    answers.loc[5, column] = value
    with pytest.raises(AnalysisError, match=re.escape(message)):
        read(write(tmp_path, answers, PEOPLE))


def test_a_missing_column_or_file_is_named(tmp_path):
    with pytest.raises(SheetError, match=r"no file .*responses\.csv"):
        read(tmp_path)
    with pytest.raises(SheetError, match='no column "correct"'):
        read(write(tmp_path, ANSWERS.drop(columns="correct")))
    with pytest.raises(SheetError, match='no column "site"'):
        read(write(tmp_path, ANSWERS), by=["site"])
    with pytest.raises(AnalysisError, match="no real participant who finished"):
        read(write(tmp_path, ANSWERS[:0]))


def test_an_unclosed_quote_is_refused_with_its_line(tmp_path):
    file = write(tmp_path, ANSWERS, PEOPLE) / "participants.csv"
    file.write_text(file.read_text().replace("1.25,\nSIM0003", '1.25,"slow\nSIM0003'))
    with pytest.raises(SheetError, match=r"participants\.csv, line 3, has a quote"):
        read(tmp_path)


def test_real_and_simulated_people_are_never_pooled(tmp_path):
    write(tmp_path, ANSWERS, PEOPLE.assign(cohort=["real"] * 2 + ["simulated"] * 4))
    assert (len(read(tmp_path).arms), read(tmp_path).people.notice) == (2, "")
    simulated = read(tmp_path, "simulated")
    assert (len(simulated.arms), simulated.people.notice) == (4, "Simulated participants")


def test_an_export_from_a_later_version_is_refused(tmp_path):
    with pytest.raises(AnalysisError, match="Upgrade"):
        read(write(tmp_path, ANSWERS, format_version=2))


@pytest.mark.parametrize("reason", ["NA", "na", "None", "null", "nan", "N/A", "#N/A", "0", "'0"])
def test_any_reason_excludes(tmp_path, reason):
    people = PEOPLE.assign(exclusion_reason=[reason, reason, "", "", "", ""])
    assert read(write(tmp_path, ANSWERS, people)).arms.index.min() == "SIM0003"


@pytest.mark.parametrize("name", ["none", "null", "NA", "nan", "'3-4"])
def test_a_condition_or_stimulus_may_have_any_name(tmp_path, name):
    answers = ANSWERS.replace({"raps": name}).assign(stimulus=name)
    export = read(write(tmp_path, answers, people_of(answers)))
    assert export.conditions == ["baseline", name.strip("'")]
    assert set(export.answers["stimulus"]) == {name.lower().strip("'")}


@pytest.mark.parametrize("typed", ["=1+1", "3-4", "a;=1; +b", "a\n-b\t@c", "'tis", "it's; ok"])
def test_typed_text_is_read_without_its_guarding_apostrophes(tmp_path, typed):
    people = PEOPLE.assign(exclusion_reason=[typed_text(typed)] + [""] * 5)
    table = read(write(tmp_path, ANSWERS, people)).people.table
    assert table.loc["SIM0001", "exclusion_reason"] == typed


def test_a_report_says_when_its_data_were_taken(tmp_path):
    def said(**description):
        return read_description(write(tmp_path, ANSWERS, **description)).when_exported

    assert said() == "The export does not say when it was made."
    assert "on 2026-05-01 at 10:00 UTC" in said(exported_at="2026-05-01T12:00:00+02:00")
