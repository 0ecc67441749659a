"""Once the ids are destroyed, nothing exact is left by which Prolific's records match a person."""

import re
import shutil
from datetime import timedelta

import pytest
from django.conf import settings
from django.core.management import call_command

from labeling_study.console.monitor import median_minutes
from labeling_study.errors import StudyError
from labeling_study.hosting.data_folder import analysis_folder
from labeling_study.labeling.models import Answer
from labeling_study.studies.design.lifecycle import set_state
from labeling_study.studies.enrolment.assignment import admit
from labeling_study.studies.enrolment.tokens import CohortToken
from labeling_study.studies.models import Event, QuestionAnswer
from labeling_study.studies.payments.decisions import decide
from labeling_study.studies.payments.demographics import join_demographics
from labeling_study.studies.privacy.erasure import exclude
from labeling_study.studies.privacy.recruiter_ids import destroy_ids
from labeling_study.studies.records import read_records
from study_analysis.analyze import analyze
from study_analysis.reporting import report
from tests.commands import run
from tests.labeling_study.payer import CONNECTED, Payer
from tests.labeling_study.studies.test_erasure import stored_bytes
from tests.labeling_study.visitor import from_prolific
from tests.study_analysis.reading import text_of

ID = "5f1a00000000000000000a02"
TYPED = {
    ID: (f"My id is {ID.upper()}@email.prolific.com.", "My id is @email.prolific.com."),
    "48213": ("id-48213, and I am 34", "id-, and I am 34"),
    "34": ("I am number 34 (a.b@example.org), and earn 48213", "I am number  (), and earn 48213"),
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
    file = f"Participant id,Status,Time taken,Total approvals,Age\n{ID},RETURNED,1234.5,4321,31\n"
    join_demographics(short_study, "file.csv", file.encode())
    decide(short_study, "real", [1, 2, 3], "write_off")
    return set_state(short_study, "closed")


def test_destroying_the_ids_blanks_what_matches_people_and_keeps_the_columns(study, export):
    before = export(study)
    (report := analysis_folder(study.token, "real")).mkdir(parents=True)
    destroy_ids(study)
    after = export(study)
    new = {f"P000{n}": p.code for n, p in enumerate(study.participants.order_by("pk"), 1)}
    assert sorted(new.values()) == ["P1001", "P1002", "P1003"]
    old = {code: was for was, code in new.items()}
    for name in ("participants", "responses"):
        renamed = [row | {"participant": old[row["participant"]]} for row in after[name]]
        after[name] = sorted(renamed, key=lambda row: row["participant"])
    assert {name: [[*row] for row in rows] for name, rows in after.items()} == {
        name: [[*row] for row in rows] for name, rows in before.items()
    }
    blanks = {"Status": "", "Time taken": "", "Total approvals": ""}
    assert after["demographics"] == [{"participant": "", "Age": "31"} | blanks]
    for person, was, (_, kept) in zip(
        after["participants"], before["participants"], TYPED.values(), strict=True
    ):
        assert (person["strategy"], person["minutes"], person["bonus"]) == (kept, "", "")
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


def test_an_older_record_does_not_add_people_again(study, export, backups_allowed, tmp_path):
    shutil.copytree(records := settings.HOME / "records", tmp_path / "older")
    destroy_ids(study)
    before = export(study)
    run("backup", "--out", backup := tmp_path / "backup.zip")
    call_command("flush", interactive=False)
    shutil.copytree(tmp_path / "older", records, dirs_exist_ok=True)
    run("restore", backup)
    assert export(study) == before


def test_nobody_is_matched_by_their_turn_their_date_or_their_batch(
    make_study, researcher, prolific, monkeypatch, export
):
    names = [f"id{n}" for n in range(20)]
    payer = Payer(study := make_study(CONNECTED), researcher, monkeypatch, names)
    for name, person in zip(names, study.participants.order_by("pk"), strict=True):
        prolific.submit(name, "APPROVED")
        study.participants.filter(pk=person.pk).update(bonus=21 - person.number)
        Event.objects.create(participant=person, kind="away", duration_ms=person.number)
    study.participants.filter(number=20).update(finished_at=person.finished_at + timedelta(2))
    payer.fetch()
    payer.make().pay()
    # Someone without an id is paid by the pseudonym that they saw, so that has to come first.
    payer.add("")
    with pytest.raises(StudyError, match="still owed"):
        destroy_ids(set_state(study, "closed"))
    decide(study, "real", [21], "write_off")
    destroy_ids(study)
    files = export(study)
    turns = [int(row["duration_ms"]) for row in files["events"]]
    assert turns != sorted(turns) == [*range(1, 21)]
    codes = [f"P{number}" for number in range(1001, 1022)]
    assert [row["participant"] for row in files["participants"]] == codes
    assert [row["participant"] for row in files["demographics"]] == [""] * 20
    assert {row["finished_at"] + row["consented_at"] for row in files["participants"]} == {""}
    assert {row["participant"] for row in files["payments"]} == {""}
    assert [float(row["amount"]) for row in files["payments"]] == [4] * 20 + [*range(1, 21)]
    destroy_ids(study)
    assert export(study) == files


def test_the_console_no_longer_says_who_had_which_status_or_batch(
    make_study, researcher, prolific, monkeypatch
):
    payer = Payer(study := make_study(CONNECTED), researcher, monkeypatch)
    for name, status in zip("abc", ("APPROVED", "APPROVED", "RETURNED"), strict=True):
        prolific.submit(name, status)
    payer.fetch()
    payer.make().pay()
    before = payer.balance
    destroy_ids(set_state(study, "closed"))
    assert payer.balance == before
    for page in (payer.page, f"{payer.page}?only=done", payer.batch):
        assert not re.search("P100|<td>returned", researcher.get(page).text)
    assert "Batch" not in researcher.get(f"/console/s/{study}/monitor/real/1001/").text
    # Whoever finishes later is yet to be paid by their pseudonym, and is listed.
    payer.add("", is_confirmed=True)
    assert "P1004" in researcher.get(payer.page).text
    assert payer.make("direct").lines == "P1004,5.00"


def test_the_console_no_longer_gives_anyone_s_bonus_date_or_address(study, researcher):
    def shown(number):
        pages = (f"/console/s/{study}/monitor/{end}" for end in ("", f"real/{number}/"))
        text = "".join(researcher.get(page).text for page in pages)
        return [words in text for words in (">Bonus<", "Bonus $", "Agreed 2", "their address")]

    assert all(shown(1))
    destroy_ids(study)
    assert not any(shown(1001))


def test_the_page_says_first_what_is_lost_and_then_what_to_delete(study, researcher, monkeypatch):
    Payer(study, researcher, monkeypatch, "a").decide("write_off", "a")
    before = researcher.get(page := f"/console/s/{set_state(study, 'closed')}/data/").text
    for words in ("Demographics and payments belong to nobody", "Afterwards, delete your own"):
        assert words in before.partition('id="confirm"')[0]
    after = researcher.post(page, {"confirm": study.slug}, follow=True).text
    assert ("Now delete your own copies" in after, "What you lose" in after) == (True, False)


def test_demographics_are_kept_but_tied_to_nobody_by_name_or_by_place(
    make_study, researcher, monkeypatch, export
):
    ages = {"a": "61", "b": "9", "c": "100", "d": "23"}
    Payer(study := make_study(), researcher, monkeypatch, ages).decide("write_off", ages)
    rows = "".join(f"{name},{age}\n" for name, age in ages.items())
    join_demographics(study, "file.csv", f"Participant id,Age\n{rows}".encode())
    assert export(study)["demographics"][0] == {"participant": "P0001", "Age": "61"}
    destroy_ids(set_state(study, "closed"))
    sorted_ages = [{"participant": "", "Age": age} for age in ("9", "23", "61", "100")]
    assert export(study)["demographics"] == sorted_ages


ABOUT_YOU = """
[trials]
clean = 1
corrupted = 0
practice = 0
[[questionnaires]]
name = "about_you"
questions = [
  { name = "age", text = "Age?", kind = "number", required = false },
  { name = "born", text = "Born in?", kind = "text" },
  { name = "guess", text = "Its accuracy?", kind = "number", required = false, personal = false },
  { name = "trust", text = "I trust it.", kind = "scale", required = false },
]
"""
AFTER_EACH_TRIAL = """
[[questionnaires]]
name = "each"
when = "trial"
questions = [{ name = "why", text = "Why?", kind = "text" }]
"""


def test_the_page_names_the_personal_questions_and_none_that_follows_a_trial(
    make_study, researcher
):
    from_prolific(study := make_study(ABOUT_YOU + AFTER_EACH_TRIAL), "a")
    assert "personal questions: age, born." in researcher.get(f"/console/s/{study}/data/").text


def test_personal_answers_are_kept_but_tied_to_nobody_and_the_others_are_still_analysed(
    make_study, researcher, export, tmp_path, monkeypatch
):
    study = make_study(ABOUT_YOU)
    for name, age, born in (("a", 61, "Chad"), ("b", 19, "Peru"), ("c", 23, "Fiji")):
        person = from_prolific(study, name).go_to("complete").record
        for question, answer in {"age": age, "born": born, "guess": age + 1, "trust": 2}.items():
            person.question_answers.filter(question=question).update(answer=answer)
    last_page = f"/console/s/{study}/monitor/real/%d/?page=99"
    assert "Chad" in researcher.get(last_page % 1).text
    decide(study, "real", [1, 2, 3], "write_off")
    destroy_ids(set_state(study, "closed"))
    rows = export(study)["questionnaires"]
    untied = [row["answer"] for row in rows if not row["participant"]]
    assert untied == ["19", "23", "61", "Chad", "Fiji", "Peru"]
    assert [row["question"] for row in rows if row["participant"]] == ["guess", "trust"] * 3
    shown = researcher.get(last_page % 1001).text
    assert ("trust" in shown, "born" in shown) == (True, False)

    monkeypatch.setattr(report, "figure_files", lambda name, *_: {f"{name}.png": b""})
    run("export", study, "--out", tmp_path / "data")
    scores = analyze(tmp_path / "data", tmp_path / "out", quick=True).questionnaire_scores
    assert sorted(scores.loc[scores["question"] == "guess", "estimate"]) == [20, 24, 62]
    assert "age" not in {*scores["question"]}
    assert "Left out: about_you: age, because destroying the ids" in text_of(tmp_path / "out")


@pytest.mark.parametrize(("cohort", "is_replayed"), [("real", False), ("simulated", True)])
def test_the_settings_replay_only_simulated_people_s_trials(
    make_study, settings, cohort, is_replayed
):
    study, deals = make_study("[study]\nseed = 0"), []
    for settings.SECRET_KEY in ("the study's server", "another server"):
        person = admit(study, CohortToken(cohort), "key")
        deals.append([*person.trials.order_by("position").values_list("candidate")])
        person.delete()
    assert (deals[0] == deals[1]) == is_replayed


def test_a_short_id_goes_where_it_was_asked_for_and_stays_where_it_is_chance(
    make_study, researcher, monkeypatch
):
    questions = "".join(
        f'[[questionnaires.questions]]\nname = "{name}"\nkind = "text"\ntext = "{name}?"\n'
        for name in ("code", "age")
    )
    study = make_study(f'[[questionnaires]]\nname = "about"\n{questions}')
    Payer(study, researcher, monkeypatch, ["7", "34", "512"]).decide(
        "write_off", ["7", "34", "512"]
    )
    for person in study.participants.all():
        for name, answer in {"code": person.recruiter_id, "age": "34"}.items():
            person.question_answers.create(questionnaire="about", question=name, answer=answer)
    destroy_ids(set_state(study, "closed"))
    assert {*QuestionAnswer.objects.values_list("question", "answer")} == {
        ("code", ""),
        ("age", "34"),
    }
