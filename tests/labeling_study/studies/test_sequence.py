import pytest

from tests.labeling_study.visitor import Visitor, at_once, preview


def test_a_form_that_is_sent_twice_moves_on_once(study):
    visitor = Visitor(study).consent()
    at_once(*[lambda: visitor.send(page="instructions")] * 4)
    assert visitor.record.page == "display-1"


@pytest.mark.parametrize("page", ["practice-1", "trials-1", "complete"])
def test_a_form_can_t_skip_the_trials_or_pass_the_end(study, page):
    visitor = Visitor(study).consent().go_to(page)
    visitor.send()
    assert visitor.record.page == page


def test_wrong_comprehension_answers_hold_the_participant_and_are_counted(study, export):
    visitor = preview(study, "top1").go_to("comprehension")
    wrong = {"question1": 0, "question2": 2, "question3": 0, "attempts": 0}
    assert ["That is not right" in visitor.send(**wrong).text for _ in range(2)] == [True, True]
    visitor.go_to("ready-1")
    files = export(study)
    assert files["participants"][0]["comprehension_attempts"] == "2"
    failures = [e["detail"] for e in files["events"] if e["kind"] == "comprehension_failed"]
    assert failures == ['{"questions": "question1"}']


def test_the_researcher_s_own_texts_and_questions_are_used(make_study):
    study = make_study("""
        [study]
        instructions = "Look *closely*."
        debriefing = "We studied *sets*."
        questions = [{ text = "Two and two?", options = ["3", "4"], answer = "4" }]
        [recruiting]
        completion_code = "C0DE42"
    """)
    visitor = Visitor(study, study.get_absolute_url() + "?PROLIFIC_PID=abc").consent()
    assert "<em>closely</em>" in visitor.client.get(visitor.url).text
    assert "Two and two?" in visitor.client.get(visitor.go_to("comprehension").url).text
    assert "C0DE42" not in visitor.client.get(visitor.go_to("survey").url).text
    last = visitor.client.get(visitor.go_to("complete").url).text
    assert "<em>sets</em>" in last
    assert "https://app.prolific.com/submissions/complete?cc=C0DE42" in last


def test_the_replication_preset_asks_no_extra_questions(make_study):
    visitor = Visitor(make_study('preset = "replication"')).consent().go_to("trials-1")
    assert visitor.record.comprehension_attempts == 0
    assert 'data-search="plain"' in visitor.client.get(visitor.url).text
