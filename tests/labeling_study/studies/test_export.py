import json
import re
from decimal import Decimal
from types import SimpleNamespace

import pytest

from labeling_study.errors import StudyError
from labeling_study.studies.export.folder import export_study
from labeling_study.studies.export.tables import Table
from labeling_study.studies.models import Cohort
from labeling_study.studies.simulation.participants import simulate
from tests.labeling_study.visitor import Visitor, at_once, preview
from wordnet_tree import LabelTree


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


def test_no_typed_text_starts_a_formula_where_the_separator_is_a_semicolon(
    short_study, export, tmp_path
):
    typed = "a;=1+1;b\n@c"
    visitor = Visitor(short_study).consent().go_to("survey")
    event = {"token": "12345678", "kind": "query", "page": "survey", "detail": {"text": typed}}
    visitor.api("events", {"events": [event]})
    visitor.send(strategy=typed, pay_1=1)
    files = export(short_study)
    assert files["participants"][0]["strategy"] == "a;'=1+1;b\n'@c"
    assert {"text": typed} in [json.loads(row["detail"]) for row in files["events"]]
    text = "".join(path.read_text() for path in tmp_path.glob("*/*.csv"))
    assert not re.search(r'[;\n]"*[=@]', text)


def test_a_class_name_that_looks_like_a_date_stays_text(short_study, export, monkeypatch):
    Visitor(short_study).consent().go_to("trials-1").answer(1)
    leaf = SimpleNamespace(name="3-4", synset="", parent=None)
    monkeypatch.setattr(LabelTree, "leaf", lambda *_: leaf)
    (row,) = export(short_study)["responses"]
    assert row["true_name"] == row["chosen_name"] == "'3-4"


def test_what_a_killed_export_left_does_not_stop_the_next(study, tmp_path):
    for name in (".partial-abcd1234", ".scratch-abcd1234/files"):
        (tmp_path / name).mkdir(parents=True)
        (tmp_path / name / "responses.csv").write_text("private")
    export_study(study, tmp_path, [Cohort.REAL])
    assert list(tmp_path.glob(".*")) == []
