import hashlib
import json

import pytest

from labeling_study.errors import StudyError
from labeling_study.labeling.design.settings import StudyFile
from labeling_study.studies import models
from labeling_study.studies.design import consent_text, protocol
from labeling_study.studies.design.lifecycle import change_settings, copy_study, set_state
from labeling_study.studies.models import Participant, Study
from labeling_study.studies.privacy.recruiter_ids import destroy_ids
from tests.labeling_study.visitor import Visitor, from_prolific, preview


def change(study, section, **values):
    settings = Study.objects.get(pk=study.pk).settings
    settings[section] |= values
    change_settings(study, StudyFile.model_validate(settings), delete_test_data=True)


@pytest.mark.parametrize("text", ["", " ", consent_text.SAMPLE])
def test_a_study_with_the_sample_consent_can_be_previewed_but_not_opened(make_study, client, text):
    study = make_study(f'[study]\nconsent = "{text}"', is_open=False)
    with pytest.raises(StudyError, match="sample consent text"):
        set_state(study, "open")
    assert "not open yet" in client.get(study.get_absolute_url()).text
    assert preview(study, "raps").go_to("complete").record.finished_at


def test_an_open_study_can_t_go_back_to_the_sample_consent(study):
    with pytest.raises(StudyError, match="sample consent text"):
        change(study, "study", consent="")


@pytest.mark.parametrize(
    ("state", "words"), [("paused", "paused for now"), ("closed", "has ended")]
)
def test_newcomers_are_turned_away_and_those_who_started_can_finish(study, state, words):
    started, reading = Visitor(study).consent(), Visitor(study)
    form = reading.consent_form()
    set_state(study, state)
    assert words in reading.client.post(reading.link, form).text
    assert started.client.post(started.link, {"continue": ""}).url == started.url
    assert started.go_to("complete").record.finished_at
    assert Participant.objects.count() == 1


def test_the_design_freezes_with_the_first_real_participant_but_for_recruiting(study):
    preview(study, "raps").go_to("trials-1")
    change(study, "trials", confidence=True)
    assert not Participant.objects.exists()
    visitor = Visitor(study).consent()
    with pytest.raises(StudyError, match="frozen"):
        change(study, "trials", confidence=False)
    change(study, "recruiting", completion_code="LATE")
    assert "LATE" in visitor.client.get(visitor.go_to("complete").url).text


def test_consent_is_kept_with_its_time_and_is_only_to_the_text_that_was_shown(study, export):
    visitor = Visitor(study)
    form = visitor.consent_form()
    change(study, "study", consent="New words.")
    assert "has just been changed" in visitor.client.post(visitor.link, form, follow=True).text
    assert not Participant.objects.exists()
    visitor.consent()
    files = export(study)
    (person,), (text,) = files["participants"], files["consents"]
    assert (person["consent"], bool(person["consented_at"])) == (text["consent"], True)
    assert text["text"].endswith("each correct label.\n\nNew words.")


def test_every_export_carries_the_hash_of_the_protocol_that_was_registered(
    make_study, export, tmp_path, monkeypatch
):
    study = make_study('[quality]\nexclude = ["too_fast"]\n[recruiting]\ncompletion_code = "C0DE"')
    registered = protocol.protocol_of(study)
    Visitor(study).consent()
    monkeypatch.setattr(models, "version", lambda name: "99")
    export(study)
    (folder,) = tmp_path.iterdir()
    assert (folder / "protocol.json").read_text() == registered
    description = json.loads((folder / "study.json").read_text())
    assert description["protocol_sha256"] == hashlib.sha256(registered.encode()).hexdigest()
    held = json.loads(registered)
    assert (held["target_size"], list(held["exclusion_rules"])) == (600, ["too_fast"])
    assert len({stimulus["checksum"] for stimulus in held["materials"]["stimuli"]}) == 81
    assert not any("C0DE" in file.read_text() for file in folder.iterdir())


def test_a_copy_refuses_the_pilot_s_participants_even_after_their_ids_are_destroyed(study, client):
    from_prolific(study, "early").api("events", {"events": [], "leaving": True})
    second = set_state(copy_study(study, "second"), "open")
    third = set_state(copy_study(second, "third"), "open")
    for _ in range(2):
        for copy in (second, third):
            page = client.get(f"{copy.get_absolute_url()}?PROLIFIC_PID=EARLY")
            assert "an earlier version" in page.text
        destroy_ids(set_state(study, "closed"))
    assert from_prolific(third, "new").go_to("complete").record.finished_at
