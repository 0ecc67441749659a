"""Recruiters other than Prolific."""

from html import escape

import pytest
from pydantic import ValidationError

from labeling_study.studies.design.lifecycle import copy_study
from labeling_study.studies.design.settings import RecruitingSettings
from labeling_study.studies.enrolment.prolific import link_query
from labeling_study.studies.export.folder import export_study
from labeling_study.studies.payments import batches, ledger
from labeling_study.studies.payments.demographics import join_demographics
from tests.labeling_study.conftest import SHORT
from tests.labeling_study.payer import accept, debts
from tests.labeling_study.visitor import Visitor

CREDIT = "https://example.org/webstudy_credit.aspx?experiment_id=1&credit_token=s3cret&survey_code="
SONA = f'''{SHORT}bonus_per_correct = 0
[study]
base_pay = 0
[recruiting]
id_parameter = "survey_code"
finish_url = "{CREDIT}{{id}}"
'''
CONNECT = f'{SHORT}[recruiting]\nid_parameter = "participantId"\ncompletion_code = "DONE"'


def arrive(study, query):
    return Visitor(study, f"{study.get_absolute_url()}?{query}")


def test_the_finishing_address_is_only_on_the_last_page(make_study, researcher, tmp_path):
    study = make_study(SONA)
    assert link_query(study) == "?survey_code=%SURVEY_CODE%"
    visitor, leaver = (arrive(study, f"survey_code={code}").consent() for code in (1234, 99))
    seen = [
        visitor.client.get(visitor.go_to("survey").url),
        visitor.client.get(f"{study.get_absolute_url()}declined/"),
        leaver.client.post(f"{leaver.url}withdraw/", follow=True),
        researcher.get(f"/console/s/{study}/data/study.toml"),
    ]
    last = visitor.client.get(visitor.go_to("complete").url).text
    assert f'href="{escape(CREDIT)}1234"' in last
    assert "Prolific" not in last
    export_study(study, tmp_path, ["real"], recruiter_ids=True)
    texts = [*(page.text for page in seen), *(file.read_text() for file in tmp_path.iterdir())]
    assert not any("s3cret" in text for text in texts)
    assert not copy_study(study, "copy").recruiting.finish_url
    assert not ledger.accounts(study, "real")[1].is_open


def test_a_guessed_id_opens_nobody_s_place_and_a_link_without_one_takes_none(make_study, client):
    study = make_study(SONA)
    visitor = arrive(study, "survey_code=1234").consent()
    assert visitor.client.get(visitor.link).url == visitor.url
    assert "already started" in client.get(visitor.link).text
    for query in ("", "survey_code=%SURVEY_CODE%", "PROLIFIC_PID=a"):
        assert "where you signed up" in client.get(arrive(study, query).link).text


def test_an_id_keeps_its_capitals_has_one_place_and_is_paid(make_study, client, export):
    study = make_study(CONNECT)
    visitor = arrive(study, "participantId=AB12CD&assignmentId=1").consent().go_to("complete")
    assert "prolific" not in client.get(visitor.url).text.lower()
    assert "already started" in client.get(arrive(study, "participantid=ab12cd").link).text
    join_demographics(study, "connect.csv", b"ParticipantId,AssignmentId,Age\nAB12CD,F00,31\n")
    assert batches.text_to_paste(batches.make_batch(study, "real", "bonus")) == "AB12CD,1.00"
    assert export(study)["demographics"] == [{"participant": "P0001", "Age": "31"}]


@pytest.mark.parametrize(("status", "is_held"), [("Pending", False), ("Submitted", True)])
def test_another_recruiter_s_base_pay_is_never_added_to_the_bonus(make_study, status, is_held):
    arrive(study := make_study(CONNECT), "participantId=A").consent().go_to("complete")
    join_demographics(study, "connect.csv", f"ParticipantId,Status\nA,{status}\n".encode())
    assert (ledger.balance(study, "real").held == 5) == is_held
    accept(study, 1)
    assert debts(study) == [("approval", 4), ("bonus", 1)]


def test_an_older_file_does_not_offer_another_recruiter_s_base_pay_again(make_study):
    arrive(study := make_study(CONNECT), "participantId=A").consent().go_to("complete")
    for status in ("Approved", "Pending"):
        join_demographics(study, "connect.csv", f"ParticipantId,Status\nA,{status}\n".encode())
    assert (debts(study), ledger.balance(study, "real").held) == ([], 5)


def test_addresses_are_read_as_they_are_pasted_or_refused_with_the_cause():
    for place in ("XXXX", "", "{ID}", "%7Bid%7D", "${e://Field/id}"):
        read = RecruitingSettings(id_parameter="?id=%SURVEY_CODE%", finish_url=f" {CREDIT}{place}")
        assert (read.id_parameter, read.finish_url) == ("id", CREDIT + "{id}")
    page = f"https://app.prolific.com/researcher/workspaces/studies/{'5f' * 12}/submissions"
    assert RecruitingSettings(prolific_study=page).prolific_study == "5f" * 12
    for cause, values in {
        "from https": {"finish_url": "javascript:alert(1)"},
        "whole address": {"finish_url": "https://{id}.example.org/"},
        "only {id}": {"finish_url": "https://example.org/?a={pid}"},
        "set recruiting.id_parameter": {"finish_url": CREDIT},
        "own links": {"id_parameter": "pass"},
        "its page": {"prolific_study": "../users"},
    }.items():
        with pytest.raises(ValidationError, match=cause):
            RecruitingSettings(**values)
