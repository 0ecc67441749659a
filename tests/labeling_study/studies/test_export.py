from decimal import Decimal

import pytest

from labeling_study.errors import StudyError
from labeling_study.studies.export.folder import export_study
from labeling_study.studies.export.tables import Table
from labeling_study.studies.models import Cohort
from labeling_study.studies.simulation.participants import simulate
from spreadsheets import typed_text
from tests.labeling_study.visitor import Visitor, at_once, preview


def test_only_real_participants_are_exported_unless_asked(study, export):
    Visitor(study).consent().go_to("trials-1").answer(1)
    preview(study, "raps").go_to("trials-1").answer(1)
    list(simulate(study, 1))
    for rows in map(export(study, [Cohort.REAL]).get, ["responses", "participants", "events"]):
        assert {row["participant"] for row in rows} == {"P0001"}
    people = [
        (row["participant"], row["cohort"], row["status"]) for row in export(study)["participants"]
    ]
    assert people == [
        ("P0001", "real", "unfinished"),
        ("PRE0001", "preview", "unfinished"),
        ("SIM0001", "simulated", "finished"),
    ]


def test_the_codebook_describes_every_column(study, export, tmp_path):
    list(simulate(study, 1))
    files = export(study)
    described = {
        (row["file"], row["column"]) for row in files.pop("codebook") if row["description"]
    }
    assert described == {
        (path.name, column)
        for path in tmp_path.glob("*/*.csv")
        for column in path.read_text().partition("\n")[0].split(",")
        if path.stem != "codebook"
    }


def test_recruiter_ids_are_exported_apart_and_only_when_asked(study, export):
    Visitor(study, study.get_absolute_url() + "?PROLIFIC_PID=secret5f").consent().go_to("complete")
    assert "secret5f" not in str(export(study))
    assert export(study, recruiter_ids=True)["recruiter_ids"] == [
        {"participant": "P0001", "recruiter_id": "secret5f"}
    ]


def test_an_export_is_of_one_moment_and_holds_nobody_up(study, export, monkeypatch):
    visitor, write = Visitor(study).consent().go_to("trials-1"), Table.write
    visitor.answer(visitor.truth())

    def write_then_answer(*arguments):
        rows = write(*arguments)
        at_once(lambda: visitor.answer(visitor.truth()))
        return rows

    monkeypatch.setattr(Table, "write", write_then_answer)
    files = export(study)
    assert len(files["responses"]) == int(files["participants"][0]["n_correct"]) == 1
    assert files["participants"][0]["bonus"] == "0.25"
    assert visitor.record.bonus > Decimal("0.25")


def test_a_folder_in_use_is_left_as_it_is(study, tmp_path):
    (tmp_path / "responses.csv").write_text("mine")
    with pytest.raises(StudyError, match="new or empty folder"):
        export_study(study, tmp_path, [Cohort.REAL])
    assert [path.read_text() for path in tmp_path.iterdir()] == ["mine"]


@pytest.mark.parametrize(
    "text", ["=1+1", "+1", "-x", "@x", "3-5", "1/2", "TRUE", "March 5", "'quoted"]
)
def test_text_that_a_spreadsheet_would_change_gets_an_apostrophe(text):
    assert typed_text(text) == f"'{text}"


@pytest.mark.parametrize(
    "text", ["", "I guessed", "Maybe the top 3", "True, I guessed", "évidemment"]
)
def test_ordinary_text_is_left_alone(text):
    assert typed_text(text) == text
