"""A participant goes through each condition."""

import pytest
from playwright.sync_api import expect

from tests.browser.conftest import SHORT, TWO_STEPS


@pytest.mark.parametrize("condition", ["baseline", "top1", "top10", "raps"])
def test_each_search_s_answer_is_in_the_export(person, study, condition):
    person.reach_trials(study.previews, condition)
    person.pick_from_dropdown("ladybird", "ladybug")
    person.submit()
    person.await_trial(2)
    person.pick_by_keyword("computer", "laptop")
    person.submit()
    expected = [("ladybug", "dropdown"), ("laptop", "keyword")]
    if condition != "baseline":
        person.await_trial(3)
        expected.append((person.pick_bottom_up(), "bottom_up"))
        person.submit()
    for number in range(len(expected) + 1, 5):
        person.answer(number)
        expected.append(("tabby", "dropdown"))
    person.finish_survey("$1.50", "I looked")
    person.arrive_at("complete")

    files = study.export()
    assert [(row["chosen_name"], row["found_by"]) for row in files["responses"]] == expected
    assert {row["condition"] for row in files["responses"]} == {condition}
    (row,) = files["participants"]
    assert row["willingness_to_pay"] == ("" if condition == "baseline" else "1.50")
    expect(person.page.locator(".facts")).to_contain_text(f"${row['bonus']}")


def test_the_practice_ends_only_when_each_search_has_been_used(person, study):
    person.reach_practice(study.previews, "top10")
    coach, status = person.page.locator("#coach"), person.page.locator("#status")
    for lesson, do_it in (
        ("choose a label from the list", lambda: person.pick_from_dropdown("pizza", "pizza")),
        ("press Search", lambda: person.pick_by_keyword("pizza", "pizza")),
        ("Click a prediction", person.pick_bottom_up),
    ):
        person.press("Submit")
        expect(status).to_have_class("status problem")
        expect(coach).to_contain_text(lesson)
        do_it()
    person.submit()
    person.arrive_at("comprehension")


def test_pointing_at_a_prediction_shows_its_picture_and_definition(person, study, bundle):
    person.reach_practice(study.previews, "top10")
    prediction = person.predictions().nth(2)
    name = prediction.locator(".name").inner_text()
    leaf = next(leaf for leaf in bundle.tree.leaves if leaf.name == name)
    prediction.hover()
    expect(person.page.locator("#card")).to_contain_text(leaf.definition)
    expect(person.page.locator("#card img")).to_be_visible()
    expect(person.page.locator("#card img")).to_have_attribute("src", f"labels/{leaf.label}/")


@pytest.mark.slow
def test_every_option_at_once(person, load):
    study = load(f"""{SHORT}confidence = true
        attention_checks = 1
        earnings = "end"
        [study]
        design = "within"
        comprehension = false
        [[conditions]]
        name = "alone"
        display = "none"
        [[conditions]]
        name = "advised"
        display = "top_k"
        k = 3
        first_answer = true
        limit_answers = true
    """)

    def submit_with(confidence):
        person.page.get_by_role("radio", name=confidence).check()
        person.submit()

    def answer_twice(number=None):
        person.await_trial(number)
        expect(person.predictions()).to_have_count(0)
        person.pick_from_dropdown("pizza", "pizza")
        submit_with("2")
        expect(person.predictions()).to_have_count(3)
        person.search("pizza")
        expect(person.node("pizza")).to_be_disabled()
        person.press("Close")
        name = person.pick_bottom_up()
        submit_with("4")
        return name

    person.reach_practice(study.previews, "alone+advised")
    person.pick_from_dropdown("pizza", "pizza")
    person.pick_by_keyword("pizza", "pizza")
    person.press("Submit")
    expect(person.page.locator("#status")).to_have_text("Say how sure you are.")
    submit_with("3")
    person.press("Begin")
    for number in (1, 2):
        person.await_trial(number)
        expect(person.page.get_by_text("Earnings")).to_be_hidden()
        person.pick_from_dropdown("pizza", "pizza")
        submit_with("3")
    expect(person.page.locator(".request")).to_be_visible()
    person.answer(None, person.page.locator(".request strong").inner_text())
    person.press("Start the practice")
    answer_twice()
    person.press("Begin")
    names = [answer_twice(3), answer_twice(4)]
    person.finish_survey("2")
    person.arrive_at("complete")

    files = study.export()
    columns = ("condition", "chosen_name", "confidence", "first_label", "first_confidence")
    assert [tuple(map(row.get, columns)) for row in files["responses"]] == [
        *[("alone", "pizza", "3", "", "")] * 2,
        *[("advised", name, "4", "963", "2") for name in names],
    ]
    assert files["participants"][0]["attention_passed"] == "1"


def test_a_first_answer_can_be_kept_across_a_reload(person, load):
    study = load(TWO_STEPS)
    person.reach_practice(study.previews, "a")
    person.practise()
    expect(person.predictions().first).to_be_visible()
    person.pick_bottom_up()
    person.submit()
    person.pass_comprehension()
    person.press("Begin")
    person.answer(1, "pizza")
    person.wait_until(lambda: not any("painted" in item for item in person.stored()))
    person.page.reload()
    person.press("Keep first answer")
    person.submit()
    (row,) = study.export()["responses"]
    assert (row["chosen_name"], row["found_by"]) == ("pizza", "kept")
    assert int(row["response_ms"]) > int(row["first_response_ms"])
