"""Which columns a replication package makes public. A new one needs a decision here."""

import zipfile

import pytest

from labeling_study.labeling.design.answering import ANSWERS, Buttons, MissingAnswer
from labeling_study.studies.export.tables import Column
from tests.commands import run
from tests.labeling_study.counting.conftest import make_counting  # noqa: F401
from tests.labeling_study.test_order_of_dialogues import counted, labeled  # noqa: F401

pytestmark = pytest.mark.usefixtures("transactional_db")
OF_PEOPLE = """participant cohort condition status exclusion_reason flags last_page
comprehension_attempts excluded_by_protocol n_answered n_correct"""
OF_TRIALS = """participant cohort condition block trial stimulus source site phase scored set_size
display_size true_label true_name chosen_label chosen_name correct path_length display_had_truth
chosen_from_display found_by confidence first_label first_correct first_found_by first_confidence
shown_labels alpha top1_label top1_score timed_out look arrived_late sent_by_limit late_label
adviser advice_shown abstained"""
OF_ROUNDS = "participant cohort condition dialogue trial round truth human_set ai_set"
PUBLIC = {
    "counted": {
        "participants": OF_PEOPLE,
        "rounds": f"{OF_ROUNDS} look probabilities ai_failure",
    },
    "labeled": {
        "participants": f"{OF_PEOPLE} attention_checks attention_passed willingness_to_pay",
        "rounds": f"{OF_ROUNDS} stimulus",
        "responses": f"{OF_TRIALS} response_ms",
        "practice": OF_TRIALS,
        "codings": "participant coder code at_first at_last codes_up_to",
    },
}
OTHER_TABLES = {
    "counted": "codebook consents dialogues error_rates questionnaires",
    "labeled": "codebook consents dialogues error_rates questionnaires probabilities stimuli "
    "strategy_codes",
}


class WithReason(Buttons):
    def columns(self):
        return [
            Column("reason", "In their own words.", lambda r: "I am the only vet in my town."),
            Column("stake", "What they bet.", lambda r: 50, is_public=True),
        ]


def headings_in_package(study, folder):
    run("package", study, "--out", folder / "package.zip")
    tables = zipfile.Path(folder / "package.zip", "data/").iterdir()
    return {
        table.stem: set(table.read_text("utf-8").splitlines()[0].split(","))
        for table in tables
        if table.suffix == ".csv"
    }


@pytest.mark.parametrize("task", PUBLIC)
def test_a_package_has_these_tables_and_columns(task, request, tmp_path):
    found = headings_in_package(request.getfixturevalue(task)[0], tmp_path)
    assert set(found) == {*PUBLIC[task], *OTHER_TABLES[task].split()}
    for table, names in PUBLIC[task].items():
        assert found[table] == set(names.split()), table


@pytest.mark.parametrize(("kind", "added"), [(WithReason, {"stake"}), (MissingAnswer, set())])
def test_a_plug_in_s_column_is_private_unless_it_is_marked(
    kind, added, request, tmp_path, monkeypatch
):
    study, _ = request.getfixturevalue("labeled")
    monkeypatch.setitem(ANSWERS, "buttons", kind())
    found = headings_in_package(study, tmp_path)
    assert found["responses"] == {*OF_TRIALS.split(), "response_ms", *added}
