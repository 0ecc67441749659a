from datetime import timedelta

import pytest

from labeling_study.studies.design.lifecycle import copy_study
from labeling_study.studies.enrolment.tokens import CohortToken
from labeling_study.studies.models import Participant, Study
from tests.labeling_study.visitor import Visitor, preview


def settings_of(study):
    return Study.objects.get(pk=study.pk).settings


class Tab:
    """The Settings page, open in a browser."""

    def __init__(self, researcher, study):
        self.client, self.url = researcher, f"/console/s/{study}/settings/"
        self.show(researcher.get(self.url))

    def show(self, response):
        form = response.context["form"]
        values = {f.name: f.value() for f in form if not f.field.disabled}
        self.fields = {n: "" if v is None else v for n, v in values.items() if v is not False}
        self.fields["shown"], self.text = form.shown, response.text

    def save(self, **changes):
        """Return whether the settings were saved."""
        sent = self.fields | {name.replace("__", "."): value for name, value in changes.items()}
        response = self.client.post(self.url, {n: v for n, v in sent.items() if v is not False})
        if response.status_code == 200:
            self.show(response)
        return response.status_code == 302


def test_saving_the_settings_unchanged_changes_nothing(make_study, researcher):
    study = make_study(
        '[study]\nconsent = "A\\n\\n<b>"\nquestions = [{text = "é?", options = ["\\"", "b"], '
        'answer = "b"}]\n[trials]\nbonus_per_correct = 0.1'
    )
    assert Tab(researcher, study).save(study__consent="A\r\n\r\n<b>")
    assert settings_of(study) == study.settings


@pytest.mark.parametrize(
    ("changes", "cause"),
    [
        ({"study__base_pay": "four"}, "study.base_pay"),
        ({"trials__clean": "11"}, "the bundle has 10"),
        ({"conditions": '[{ name = "a", display = "top_k" }]'}, "k: Field required"),
        ({"conditions": "[{"}, "as in study.toml"),
        ({"conditions": f"[]\n{'a.' * 40_000}a = 1"}, "as in study.toml"),
        ({"study__consent": "/etc/secret.txt"}, "paste its text"),
    ],
    ids=range(6),
)
def test_settings_are_checked_as_study_toml_is(study, researcher, changes, cause):
    assert not (tab := Tab(researcher, study)).save(**changes)
    assert cause in tab.text
    assert settings_of(study) == study.settings


def test_a_preset_sets_its_settings_and_then_refuses_a_change_to_them(study, researcher):
    assert Tab(researcher, study).save(preset="replication")
    assert settings_of(study)["trials"]["search"] == "plain"
    assert not (tab := Tab(researcher, study)).save(trials__search="ranked")
    assert "trials.search is fixed by the replication preset" in tab.text
    assert tab.save(preset="default")
    assert settings_of(study)["trials"]["search"] == "ranked"


def test_a_frozen_study_takes_only_recruiting_settings(study, researcher):
    opened_before = Tab(researcher, study)
    Visitor(study).consent()
    assert not opened_before.save(study__base_pay="9")
    assert "The design is frozen" in opened_before.text
    assert Tab(researcher, study).save(study__base_pay="9", recruiting__completion_code="NEW")
    assert settings_of(study) == study.settings | {
        "recruiting": study.settings["recruiting"] | {"completion_code": "NEW"}
    }


def test_saves_from_two_tabs_are_merged(study, researcher):
    first, second = Tab(researcher, study), Tab(researcher, study)
    assert first.save(study__consent="Ours.", study__base_pay="5.50", study__comprehension=False)
    assert second.save(study__title="New", trials__confidence="on")
    stored = Study.objects.get().general
    assert (stored.consent, stored.base_pay, stored.comprehension) == ("Ours.", 5.5, False)
    assert (stored.title, settings_of(study)["trials"]["confidence"]) == ("New", True)


def test_one_setting_edited_in_two_tabs_is_refused_until_it_is_saved_again(study, researcher):
    first, second = Tab(researcher, study), Tab(researcher, study)
    assert first.save(study__title="First", study__base_pay="7")
    assert not second.save(study__title="Second")
    assert "changed in another tab" in second.text
    assert Study.objects.get().general.title == "First"
    assert second.save()
    assert (Study.objects.get().general.title, Study.objects.get().general.base_pay) == (
        "Second",
        7,
    )


def test_only_a_real_change_deletes_previews_and_it_asks_first(make_study, researcher):
    preview(study := make_study("[study]\nbase_pay = '5.50'"), "raps")
    assert Tab(researcher, study).save(study__base_pay="5.5")
    assert settings_of(study) == study.settings
    assert not (tab := Tab(researcher, study)).save(study__base_pay="6")
    assert "1 preview participant would be deleted" in tab.text
    assert (settings_of(study), Participant.objects.count()) == (study.settings, 1)
    assert tab.save(delete_test_data="on")
    assert (Study.objects.get().general.base_pay, Participant.objects.count()) == (6, 0)


def test_the_promised_time_is_a_setting_with_the_pilot_s_median_beside_it(short_study, researcher):
    for minutes in (3, 5, 40):
        person = Visitor(short_study).consent().go_to("complete").record
        person.consented_at = person.finished_at - timedelta(minutes=minutes)
        person.save()
    tab = Tab(researcher, study := copy_study(short_study, "main"))
    assert "median of 3 pilot participants is <strong>5.0 minutes" in tab.text
    assert tab.save(study__minutes="6")
    assert "about 6 minutes" in researcher.get(CohortToken("preview").link(study)).text
    assert Tab(researcher, study).save(study__minutes="")
    assert "about 9 minutes" in researcher.get(CohortToken("preview").link(study)).text
