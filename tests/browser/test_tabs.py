"""A tab that is out of date catches up, and says why."""

from playwright.sync_api import expect

from tests.browser.test_accessibility import audit


def test_a_second_tab_and_the_back_button_give_one_answer_to_each_trial(person, study):
    person.reach_trials(study.previews, "top1")
    stale = person.new_tab()
    stale.await_trial(1)
    person.answer(1, "pizza")
    stale.answer(1, "bagel")
    stale.await_trial(2)
    expect(stale.caught_up).to_be_visible()
    audit(stale)
    stale.answer(2, "bagel")
    expect(stale.caught_up).to_be_hidden()

    person.page.goto(study.link)
    person.page.go_back()
    person.answer(3)
    person.answer(4)
    person.arrive_at("survey")
    expect(person.caught_up).to_be_hidden()
    stale.answer(3, "pizza")
    stale.arrive_at("survey")
    expect(stale.caught_up).to_be_visible()
    assert stale.page.url == person.page.url
    assert study.column("responses", "chosen_name") == ["pizza", "bagel", "tabby", "tabby"]

    person.finish_survey("1", "first")
    person.arrive_at("complete")
    stale.finish_survey("2", "second")
    stale.arrive_at("complete")
    expect(stale.caught_up).to_be_visible()
    (row,) = study.export()["participants"]
    assert (row["willingness_to_pay"], row["strategy"]) == ("1.00", "first")


def test_a_form_whose_requests_failed_while_another_tab_went_on_says_so(person, study):
    person.skip_to("comprehension", study.previews, "top1")
    other = person.new_tab()
    person.fail_posts(person.page.url)
    person.press("Continue")
    expect(person.retrying).to_be_visible()
    other.pass_comprehension()
    person.arrive_at("ready-1")
    expect(person.caught_up).to_be_visible()
    other.arrive_at("ready-1")
    expect(other.caught_up).to_be_hidden()
    assert study.column("participants", "comprehension_attempts") == ["1"]


def test_a_counting_tab_shows_only_the_saved_guesses_of_the_picture_that_is_due(person, counting):
    study = counting()
    person.skip_to("trials", study.link)
    person.look_and_guess(8)
    person.press("Show it again")
    expect(person.guess_field).to_be_visible()
    other = person.new_tab()
    other.guess(12)
    other.guess(12)
    other.press("Continue")
    other.look_and_guess(30)
    expect(other.button("Show it again")).to_be_visible()

    def expect_caught_up(stale, guesses):
        expect(stale.caught_up).to_be_visible()
        expect(stale.page.locator("#count")).to_have_text("Picture 2 of 2")
        expect(stale.page.locator("#history li:not(.ai) .what")).to_have_text(guesses)

    person.guess(20)
    expect_caught_up(person, ["29 to 31"])
    person.look_and_guess(40)
    person.guess(41)
    expect(person.button("Continue")).to_be_visible()
    expect(person.caught_up).to_be_hidden()
    other.press("Show it again")
    expect_caught_up(other, ["29 to 31", "39 to 41", "40 to 42"])
    lows = [guess.strip("[").split(",")[0] for guess in study.column("rounds", "human_set")]
    assert lows == ["7", "11", "11", "29", "39", "40"]
