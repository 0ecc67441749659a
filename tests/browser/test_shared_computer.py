"""Two people at one computer."""

from playwright.sync_api import expect

from tests.browser.shortcuts import join
from tests.browser.test_accessibility import audit


def finish(person, link):
    """Consent in this browser, and do the rest of the study by plain requests."""
    person.consent(link)
    join(person.page.url, page="survey")
    person.page.reload()
    person.finish_survey()
    expect(person.page.get_by_text("C0DE42")).to_be_visible()


def test_back_shows_the_next_person_nothing_of_the_one_before(new_person, study):
    person, link = new_person(), f"{study.link}?PROLIFIC_PID=before&SESSION_ID=own"
    finish(person, link)
    left_open = person.new_tab()
    person.consent(study.link)
    person.page.go_back()
    person.arrive_at("handed_over")
    person.page.go_back()
    assert person.page.url == "about:blank"
    left_open.page.evaluate("dispatchEvent(new Event('focus'))")
    left_open.arrive_at("handed_over")
    person.page.goto(link)
    expect(person.page.get_by_text("C0DE42")).to_be_visible()


def test_a_consent_that_had_to_be_given_again_leaves_no_link_in_the_history(new_person, study):
    person = new_person()
    person.page.goto(f"{study.link}?PROLIFIC_PID=twice&SESSION_ID=own")
    person.page.locator("[name=text]").evaluate("(field) => (field.value = 'an earlier text')")
    person.press("I agree, start")
    expect(person.page.get_by_text("The text has just been changed")).to_be_visible()
    person.press("I agree, start")
    person.arrive_at("instructions")
    person.page.go_back()
    assert person.page.url == "about:blank"


def test_consent_that_is_given_offline_is_sent_once_the_network_is_back(person, study):
    person.page.goto(f"{study.link}?PROLIFIC_PID=offline&SESSION_ID=own")
    person.page.context.set_offline(True)
    person.press("I agree, start")
    expect(person.page.get_by_text("No connection. Retrying")).to_be_visible()
    person.page.context.set_offline(False)
    person.arrive_at("instructions")


def test_the_last_page_hands_the_computer_over(person, study):
    finish(person, study.link)
    person.button("Hand the computer over").dblclick()
    person.arrive_at("handed_over")
    audit(person)
    person.page.go_back()
    person.arrive_at("handed_over")
    person.page.get_by_role("link", name="Go to the study").click()
    person.arrive_at("consent")


def test_what_was_typed_stays_in_its_own_tab(person, study):
    person.consent(study.link)
    join(person.page.url, page="survey")
    first = person.new_tab()
    first.strategy.fill("my own words")
    first.page.close()
    person.page.goto(study.link)
    person.press("Continue where I stopped")
    person.arrive_at("survey")
    expect(person.strategy).to_have_value("")
    assert "my own words" not in str(person.stored())
