import re

import pytest
from django.test import Client

from labeling_study.studies.enrolment.tokens import CohortToken
from labeling_study.studies.models import Cohort, Participant
from tests.labeling_study.visitor import Visitor, at_once, from_prolific, preview


def test_a_link_scanner_takes_no_place(study, client):
    link = study.get_absolute_url() + "?PROLIFIC_PID=abc"
    assert client.get(link).status_code == client.head(link).status_code == 200
    assert not Participant.objects.exists()


def test_a_double_click_on_consent_takes_one_place(study):
    form = Visitor(study).consent_form()
    answers = at_once(*[lambda: Client().post(study.get_absolute_url(), form)] * 4)
    assert len({answer.url for answer in answers}) == Participant.objects.count() == 1


def page_of(response):
    return re.search(r'data-page="(.*?)"', response.text)[1]


def test_someone_who_opens_the_link_again_is_asked_and_can_go_on(study):
    visitor = Visitor(study).consent().go_to("ready-1")
    asked = visitor.client.get(visitor.link)
    assert page_of(asked) == "returning"
    assert not re.search(f"{visitor.record.key}|P0001|ready|Withdraw| ago", asked.text)
    assert visitor.client.post(visitor.link, {"continue": ""}).url == visitor.url


def test_someone_else_at_the_same_browser_consents_and_gets_a_place_of_their_own(study):
    first, second = Visitor(study).consent().go_to("trials-1"), Visitor(study)
    second.client = first.client
    query = re.search(r'href="(\?someone_else=\w+)"', first.client.get(first.link).text)[1]
    second.link += query
    assert page_of(second.client.get(second.link)) == "consent"
    assert first.client.post(first.link, {"continue": ""}).url == first.url
    assert second.consent().record.code == "P0002"
    assert first.record.page == "trials-1"
    assert "Several people have used this browser" in second.client.get(second.link).text


def test_agreeing_again_in_a_second_tab_takes_no_second_place(study):
    visitor = Visitor(study)
    other_tab = visitor.consent_form()
    assert page_of(visitor.consent().client.post(visitor.link, other_tab)) == "returning"
    assert Participant.objects.count() == 1


@pytest.mark.parametrize("ending", ["finished", "withdrawn"])
def test_whoever_is_done_is_not_resumed_from_the_cookie(short_study, ending):
    visitor = Visitor(short_study).consent()
    if ending == "finished":
        visitor.go_to("complete")
    else:
        visitor.client.post(f"{visitor.url}withdraw/")
    assert page_of(visitor.client.post(visitor.link, {"continue": ""})) == "consent"


def test_the_recruiter_s_whole_link_leads_to_the_same_place_in_another_browser(study):
    visitor = from_prolific(study, "5f1e")
    assert Client().get(visitor.link).url == visitor.url
    assert page_of(visitor.client.get(visitor.link.replace("5f1e", "another"))) == "consent"


@pytest.mark.parametrize("session", ["", "&SESSION_ID=mine", "&SESSION_ID={{%SESSION_ID%}}"])
def test_an_id_alone_opens_nobody_s_place_and_takes_no_other(study, session):
    stranger = Visitor(study, f"{study.get_absolute_url()}?PROLIFIC_PID=5f1e{session}")
    form = stranger.consent_form()
    from_prolific(study, "5f1e")
    assert page_of(stranger.client.get(stranger.link)) == "id_in_use"
    assert page_of(stranger.client.post(stranger.link, form | {"continue": ""})) == "id_in_use"
    assert Participant.objects.count() == 1


def test_with_only_an_id_in_the_link_the_researcher_can_let_someone_back_in(study, researcher):
    visitor = Visitor(study, f"{study.get_absolute_url()}?PROLIFIC_PID=5f1e")
    form = visitor.consent_form()
    address = visitor.client.post(visitor.link, form).url
    assert Client().post(visitor.link, form).url == address
    assert visitor.client.get(visitor.link).url == address
    assert page_of(Client().get(visitor.link)) == "id_in_use"
    page = f"/console/s/{study}/monitor/real/1/"
    assert address not in researcher.get(page).text
    assert f"http://testserver{address}" in researcher.post(page, {"address": ""}).text


def test_a_placeholder_is_no_id(study):
    link = study.get_absolute_url() + "?PROLIFIC_PID={{%PROLIFIC_PID%}}"
    assert Visitor(study, link).consent().url != Visitor(study, link).consent().url


def test_a_small_window_takes_no_place(study):
    visitor = Visitor(study)
    page = visitor.client.post(visitor.link, visitor.consent_form() | {"width": 800})
    assert 'role="alert">\n    Your window is too small' in page.text
    assert not Participant.objects.exists()


@pytest.mark.parametrize("query", ["condition=raps", "cohort=simulated", "arm=raps"])
def test_a_participant_can_choose_neither_condition_nor_cohort(study, query):
    records = [Visitor(study, f"{study.get_absolute_url()}?{query}").consent().record for _ in "ab"]
    assert {record.cohort for record in records} == {Cohort.REAL}
    assert records[0].arm != records[1].arm


def test_a_pass_that_is_cut_off_or_of_another_study_leads_nowhere(study, make_study, client):
    link = CohortToken(Cohort.PREVIEW, "raps").link(study)
    assert client.get(link[:-3]).status_code == 404
    assert client.get(link.replace(study.slug, make_study().slug)).status_code == 404


def test_a_preview_does_not_stand_in_for_the_next_real_participant(study):
    visitor = preview(study, "raps")
    assert 'data-page="consent"' in visitor.client.get(study.get_absolute_url()).text


def test_the_researcher_s_markdown_is_rendered_and_html_in_it_stays_text(make_study, client):
    study = make_study('[study]\nconsent = "**Agree** <script>x</script> [a](javascript:x)"')
    page = client.get(study.get_absolute_url()).text
    assert "<strong>Agree</strong> &lt;script&gt;x" in page
    assert 'href="javascript' not in page
    assert "sample text" not in page
