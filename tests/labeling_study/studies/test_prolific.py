import json
import re
import time
from functools import partial

import jwt
import pytest
from cryptography.hazmat.primitives import serialization
from cryptography.hazmat.primitives.asymmetric import rsa
from django.test import Client
from pydantic import ValidationError

from labeling_study.studies.design.settings import RecruitingSettings
from labeling_study.studies.models import Demographics, Participant
from labeling_study.studies.payments.demographics import join_demographics
from labeling_study.studies.privacy.erasure import withdraw
from spreadsheets import SheetError
from tests.labeling_study.visitor import Visitor, at_once, from_prolific
from tests.prolific_server import PROJECT, STUDY, WORKSPACE

KEY, OTHER_KEY = (rsa.generate_private_key(65537, 2048) for _ in range(2))
JWKS = json.dumps({"keys": [jwt.algorithms.RSAAlgorithm.to_jwk(KEY.public_key(), as_dict=True)]})
PEM = KEY.public_key().public_bytes(
    serialization.Encoding.PEM, serialization.PublicFormat.SubjectPublicKeyInfo
)
CODES = """[recruiting]
prolific = true
completion_code = "DONE"
no_consent_code = "NOPE"
incompatible_device_code = "SMALL"
withdrawal_code = "LEFT"
"""


def signed_link(study, key=KEY, algorithm="RS256", **changes):
    claims = {
        "exp": time.time() + 120,
        "aud": f"https://testserver{study.get_absolute_url()}",
        "prolific": {"PROLIFIC_PID": "5f1e"},
    }
    token = jwt.encode(claims | changes, key, algorithm)
    return f"{study.get_absolute_url()}?PROLIFIC_PID=5f1e&prolific_token={token}"


@pytest.mark.parametrize("keys", [JWKS, PEM.decode()], ids=["jwks", "pem"])
def test_a_signed_link_outlasts_its_token_while_the_person_reads(make_study, monkeypatch, keys):
    study = make_study(f"{CODES}public_keys = '''{keys}'''")
    link = Client().get(signed_link(study)).url
    later = time.time() + 1800
    monkeypatch.setattr(time, "time", lambda: later)
    visitor = Visitor(study, link).consent()
    assert visitor.record.recruiter_id == "5f1e"
    assert visitor.client.get(signed_link(study, exp=0)).url == visitor.url
    assert Client().get(signed_link(study)).url == visitor.url


def test_with_a_key_nothing_but_a_valid_token_takes_or_opens_a_place(make_study):
    study = make_study(f"{CODES}public_keys = '{JWKS}'")
    Visitor(study, Client().get(signed_link(study)).url).consent()
    for link in (
        f"{study.get_absolute_url()}?PROLIFIC_PID=5f1e",
        f"{study.get_absolute_url()}?arrival=5f1e:1:x",
        signed_link(study, exp=time.time() - 60),
        signed_link(study, aud="other.example.org"),
        signed_link(study, aud="https://testserver/s/another/?PROLIFIC_PID=5f1e"),
        signed_link(study, prolific="5f1e"),
        signed_link(study, key=OTHER_KEY),
        signed_link(study, key=None, algorithm="none"),
    ):
        assert "incomplete, or has expired" in Client().get(link).text


def test_keys_that_can_t_be_read_are_refused():
    for text in ("secret", "{}", '{"keys": []}', '{"keys": [{"kty": "oct", "k": "YQ"}]}'):
        with pytest.raises(ValidationError, match=r"jwks\.json"):
            RecruitingSettings(public_keys=text)


def test_each_way_out_has_its_code_and_a_link_without_an_id_takes_no_place(make_study, client):
    study = make_study(CODES)
    link = study.get_absolute_url()
    assert "from Prolific" in client.get(link + "?PROLIFIC_PID={{%PROLIFIC_PID%}}").text
    assert "complete?cc=SMALL" in client.get(link + "?PROLIFIC_PID=a").text
    assert "complete?cc=NOPE" in client.get(link + "declined/").text
    assert not Participant.objects.exists()
    visitor = from_prolific(study, "a")
    last = visitor.client.post(visitor.url + "withdraw/", follow=True).text
    assert ("complete?cc=LEFT" in last, "DONE" in last) == (True, False)


def test_one_person_in_several_browsers_at_once_takes_one_place(study):
    link = f"{study.get_absolute_url()}?PROLIFIC_PID=5f1e&SESSION_ID=one"
    form = Visitor(study, link).consent_form()
    forms = [form | {"ticket": str(number) * 32} for number in range(6)]
    replies = at_once(*[partial(Client().post, link, form, follow=True) for form in forms])
    assert {reply.request["PATH_INFO"] for reply in replies} == {
        Participant.objects.get().get_absolute_url()
    }


@pytest.mark.parametrize(
    "text",
    [
        "Submission id,Participant id,Status,Age,Language\ns1,aaa,APPROVED,31,=x\ns2,c,,,\n",
        "\ufeffAll\r\nLanguage;Age;Status;participant ID\r\n=x;31;APPROVED; AAA \r\n;\r\n;;;c",
    ],
)
def test_the_demographic_file_is_joined_by_name_and_exported_without_ids(study, export, text):
    listed, lacking = from_prolific(study, "aaa"), from_prolific(study, "bbb")
    joined = join_demographics(study, "file.csv", text.encode())
    assert (joined.matched, joined.only_in_file, joined.only_in_study) == (1, 1, 1)
    assert (listed.record.is_confirmed, lacking.record.is_confirmed) == (True, False)
    assert export(study)["demographics"] == [
        {"participant": "P0001", "Age": "31", "Language": "'=x", "Status": "APPROVED"}
    ]
    withdraw(listed.record)
    join_demographics(study, "file.csv", text.encode())
    assert not Demographics.objects.exists()


def test_another_file_is_refused_with_the_cause(study):
    with pytest.raises(SheetError, match='no column "participant id"'):
        join_demographics(study, "file.csv", b"file,label\na,1\n")
    with pytest.raises(SheetError, match=r'line 2: "5\.1E\+23"'):
        join_demographics(study, "file.csv", b"Participant id,Age\n5.1E+23,1\n")


def test_the_export_has_no_code_time_or_marker_from_the_file_and_numbers_are_numbers(
    make_study, export
):
    from_prolific(study := make_study(CODES), "aaa")
    row = {
        "Participant id": "aaa",
        "Completion code": "DONE",
        "Started at": "2026-03-04T10:11:12.123000Z",
        "Custom study tncs accepted at": "Not Applicable",
        "Seen": "04/03/2026 10:11",
        "Notes": "DONE",
        "Friend": "came with 5f1a00000000000000000a02",
        "Time taken": "1200.0",
        "Score": "-3",
        "Sex": "CONSENT_REVOKED",
        "Age": "DATA_EXPIRED",
        "Country": "CONSENT REVOKED",
        "Postcode": "01234",
    }
    join_demographics(study, "file.csv", f"{','.join(row)}\n{','.join(row.values())}".encode())
    assert export(study)["demographics"] == [
        {"participant": "P0001", "Time taken": "1200.0", "Score": "-3", "Postcode": "01234"}
        | dict.fromkeys(["Seen", "Notes", "Friend", "Sex", "Age", "Country"], "")
    ]
    assert not re.search("DONE|2026", str(Demographics.objects.get().values))


def test_an_unclosed_quote_is_refused_and_puts_nobody_s_id_in_the_export(study):
    from_prolific(study, "aaa")
    with pytest.raises(SheetError, match="line 2"):
        join_demographics(study, "file.csv", b'Participant id,Language\naaa,"Spanish\nbbb,Polish\n')
    assert not Demographics.objects.exists()


def test_keys_are_fetched_daily_and_a_link_must_be_for_the_study_s_workspace(
    make_study, prolific, monkeypatch
):
    study = make_study(f'{CODES}signed_links = true\nprolific_study = "{STUDY}"')

    def is_admitted(key, hours_later=0, workspace=WORKSPACE):
        later = time.time() + 3600 * hours_later
        monkeypatch.setattr(time, "time", lambda: later)
        ids = {"PROLIFIC_PID": "5f1e", "workspace_id": workspace}
        return Client().get(signed_link(study, key, prolific=ids)).status_code == 302

    prolific.keys = json.loads(JWKS)["keys"]
    assert [is_admitted(KEY), is_admitted(KEY, 23), is_admitted(KEY, 0, "other")] == [1, 1, 0]
    assert prolific.requests.count("/.well-known/study/jwks.json") == 1
    prolific.mishap = lambda path: 503
    assert is_admitted(KEY, 2)
    prolific.mishap = lambda path: None
    prolific.keys = [jwt.algorithms.RSAAlgorithm.to_jwk(OTHER_KEY.public_key(), as_dict=True)]
    assert [is_admitted(KEY, 1), is_admitted(OTHER_KEY)] == [0, 1]
    prolific.keys = json.loads(JWKS)["keys"]
    assert is_admitted(KEY, 0.1)


@pytest.mark.parametrize("project", [PROJECT, None])
def test_a_failed_fetch_of_the_keys_turns_away_nobody_once_prolific_answers(
    make_study, prolific, client, project
):
    study = make_study(f'{CODES}signed_links = true\nprolific_study = "{STUDY}"')
    prolific.keys, prolific.project, failures = json.loads(JWKS)["keys"], project, [503] * 3
    prolific.mishap = lambda path: failures.pop() if failures else None
    link = signed_link(study, prolific={"PROLIFIC_PID": "5f1e", "workspace_id": WORKSPACE})
    assert [client.get(link).status_code for _ in "12"] == [200, 302]


def test_pasted_keys_admit_only_the_workspace_that_is_set(make_study, client):
    study = make_study(f"{CODES}public_keys = '{JWKS}'\nprolific_workspace = 'ours'")
    ids = [{"PROLIFIC_PID": "5f1e", "workspace_id": name} for name in ("ours", "theirs")]
    assert [client.get(signed_link(study, prolific=i)).status_code for i in ids] == [302, 200]
