"""Once the ids are destroyed, nothing exact is left by which Prolific's records match a person."""

import re

import pytest
from django.core.management import call_command

from labeling_study.console.monitor import median_minutes
from labeling_study.hosting.data_folder import analysis_folder
from labeling_study.labeling.models import Answer
from labeling_study.studies.design.lifecycle import set_state
from labeling_study.studies.models import Event
from labeling_study.studies.payments.decisions import decide
from labeling_study.studies.payments.demographics import join_demographics
from labeling_study.studies.privacy.erasure import exclude
from labeling_study.studies.privacy.recruiter_ids import destroy_ids
from labeling_study.studies.records import read_records
from tests.commands import run
from tests.labeling_study.studies.test_erasure import stored_bytes
from tests.labeling_study.visitor import from_prolific

ID = "5f1a00000000000000000a02"
TYPED = {
    ID: (f"My id is {ID.upper()}@email.prolific.com.", "My id is @email.prolific.com."),
    "48213": ("id-48213, and I am 34", "id-, and I am 34"),
    "34": ("I am 34, and earn 48213", "I am 34, and earn 48213"),
}
CLOCK_TIME = r"T(?!00:00:00)\d\d:"


@pytest.fixture
def study(short_study):
    for name, (typed, _) in TYPED.items():
        visitor = from_prolific(short_study, name).go_to("trials-1")
        query = {"token": "12345678", "kind": "query", "page": "trials-1", "detail": {"text": ID}}
        visitor.api("events", {"events": [query]})
        visitor.go_to("survey").send(strategy=typed, pay_1=1)
    exclude(short_study.participants.get(number=1), f"{ID} wrote to us")
    file = f"Participant id,Time taken,Total approvals,Age\n{ID},1234.5,4321,31\n"
    join_demographics(short_study, "file.csv", file.encode())
    decide(short_study, "real", [1, 2, 3], "write_off")
    return set_state(short_study, "closed")


def test_destroying_the_ids_blanks_what_matches_people_and_keeps_the_columns(study, export):
    before = export(study)
    (report := analysis_folder(study.token, "real")).mkdir(parents=True)
    destroy_ids(study)
    after = export(study)
    assert {name: [[*row] for row in rows] for name, rows in after.items()} == {
        name: [[*row] for row in rows] for name, rows in before.items()
    }
    assert after["demographics"] == [
        {"participant": "P0001", "Age": "31", "Time taken": "", "Total approvals": ""}
    ]
    for person, was, (_, kept) in zip(
        after["participants"], before["participants"], TYPED.values(), strict=True
    ):
        assert (person["strategy"], person["minutes"]) == (kept, "")
        assert person["finished_at"] == was["finished_at"][:10]
    assert [row | {"answered_at": ""} for row in after["responses"]] == [
        row | {"answered_at": ""} for row in before["responses"]
    ]
    assert not re.search(f"{CLOCK_TIME}|{ID}", str(after), re.IGNORECASE)
    times = [*Answer.objects.values_list("saved_at"), *Event.objects.values_list("received_at")]
    times += [(person.consented_at,) for person in read_records()[study.token].participants]
    assert {f"{at:%T.%f}" for (at,) in times} == {"00:00:00.000000"}
    assert ID.encode() not in stored_bytes().lower()
    assert (report.exists(), median_minutes(study)) == (False, None)


def test_a_restore_brings_none_of_it_back(study, export, backups_allowed, tmp_path):
    run("backup", "--out", backup := tmp_path / "backup.zip")
    destroy_ids(study)
    before = export(study)
    call_command("flush", interactive=False)
    run("restore", backup)
    assert export(study) == before
