"""The survey and the comprehension questions."""

from playwright.sync_api import expect

from tests.browser.conftest import SHORT

TWO_AMOUNTS = f"""{SHORT}[study]
design = "within"
[[conditions]]
name = "one"
display = "top_k"
k = 1
[[conditions]]
name = "ten"
display = "top_k"
k = 10
"""


def test_an_amount_out_of_range_keeps_the_strategy_which_stays_text(person, study):
    strategy = '=1+1, "3-5"\n</textarea><script>alert(1)</script> 🙂'
    person.skip_to("survey", study.previews, "raps")
    person.finish_survey("9", strategy)
    expect(person.page.get_by_text("Enter an amount from $0 to $8.00")).to_be_visible()
    expect(person.strategy).to_have_value(strategy)
    person.amount.fill("1,50")
    person.press("Finish")
    person.arrive_at("complete")
    (row,) = study.export()["participants"]
    assert (row["willingness_to_pay"], row["strategy"]) == ("1.50", f"'{strategy}")


def test_enter_moves_from_each_amount_to_the_next_question(person, load):
    study, keyboard = load(TWO_AMOUNTS), person.page.keyboard
    person.skip_to("survey", study.previews, "one+ten")
    person.amount.first.focus()
    for typed, following in ((" 1.5 ", person.amount.last), ("$2", person.strategy)):
        keyboard.type(typed)
        keyboard.press("Enter")
        expect(following).to_be_focused()
    keyboard.type("one\ntwo")
    person.press("Finish")
    person.arrive_at("complete")
    (row,) = study.export()["participants"]
    assert row["strategy"] == "one\ntwo"
    assert {"1.50", "2.00"} <= {value for name, value in row.items() if "willingness" in name}


def test_typed_text_survives_reloads_and_no_code_shows_until_it_is_saved(person, study):
    person.skip_to("survey", study.previews, "top1")
    person.amount.fill("1")
    person.strategy.fill("my words")
    person.page.reload()
    person.fail_posts(person.page.url)
    person.press("Finish")
    expect(person.retrying).to_be_visible()
    expect(person.strategy).to_be_disabled()
    assert "C0DE42" not in person.page.content()
    person.page.reload()
    expect(person.strategy).to_have_value("my words")
    person.page.unroute(person.page.url)
    lost = person.lose_replies(person.page.url)
    person.press("Finish")
    expect(person.page.get_by_text("C0DE42")).to_be_visible()
    assert lost
    person.arrive_at("complete")
    expect(person.caught_up).to_be_hidden()
    (row,) = study.export()["participants"]
    assert (row["willingness_to_pay"], row["strategy"]) == ("1.00", "my words")


def test_chosen_options_survive_a_reload_and_enter_costs_no_attempt(person, study):
    person.skip_to("comprehension", study.previews, "top1")
    option = person.page.get_by_role("radio", name="Press Search")
    option.check()
    option.press("Enter")
    expect(person.page.get_by_role("radio", name="Answering quickly")).to_be_focused()
    person.page.reload()
    expect(option).to_be_checked()
    assert study.column("participants", "comprehension_attempts") == ["0"]


def test_safari_s_enter_that_ends_composing_neither_moves_on_nor_chooses(person, study):
    ends_composing = {"key": "Enter", "keyCode": 229}
    person.reach_trials(study.previews, "raps")
    person.field.fill("tabby")
    for _ in range(2):
        person.field.dispatch_event("keydown", ends_composing)
    expect(person.page.get_by_role("listbox")).to_be_visible()
    expect(person.page.get_by_role("option", selected=True)).to_have_count(0)
    person.skip_to("survey", study.previews, "raps")
    person.amount.focus()
    person.amount.dispatch_event("keydown", ends_composing)
    expect(person.amount).to_be_focused()
    person.amount.dispatch_event("keydown", ends_composing | {"keyCode": 13})
    expect(person.strategy).to_be_focused()
