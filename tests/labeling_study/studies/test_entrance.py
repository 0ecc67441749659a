import pytest
from django.test import Client

from labeling_study.studies.enrolment.tokens import CohortToken
from labeling_study.studies.models import Cohort, Participant
from tests.labeling_study.visitor import Visitor, at_once, preview


def test_a_link_scanner_takes_no_place(study, client):
    link = study.get_absolute_url() + "?PROLIFIC_PID=abc"
    assert client.get(link).status_code == client.head(link).status_code == 200
    assert not Participant.objects.exists()


def test_a_double_click_on_consent_takes_one_place(study):
    form = Visitor(study).consent_form()
    answers = at_once(*[lambda: Client().post(study.get_absolute_url(), form)] * 4)
    assert len({answer.url for answer in answers}) == Participant.objects.count() == 1


def test_someone_who_opens_the_link_again_goes_on_where_they_were(study):
    visitor = Visitor(study).consent().go_to("ready-1")
    assert 'data-page="ready-1"' in visitor.client.get(visitor.link, follow=True).text


def test_the_recruiter_s_link_leads_to_the_same_place_in_another_browser(study):
    link = study.get_absolute_url() + "?PROLIFIC_PID=5f1e&STUDY_ID=1"
    visitor = Visitor(study, link).consent()
    assert Client().get(link).url == visitor.url
    assert visitor.client.get(link.replace("5f1e", "another")).status_code == 200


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
