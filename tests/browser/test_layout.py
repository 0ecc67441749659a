from itertools import cycle

import pytest
from playwright.sync_api import expect

from tests.browser.conftest import CODES, RATED, SHORT
from tests.bundles import encoded

OVERFLOWING = """() => [...document.querySelectorAll("html, .prediction, .panel-body")]
    .filter((element) => element.scrollWidth > element.clientWidth).length"""
BOXES = "(items) => items.map((item) => item.getBoundingClientRect()).map(({x, y}) => [x, y])"
WINDOWS = [(1024, 480), (1060, 620), (1280, 720), (1920, 1080)]


def test_sets_of_1_to_600_labels_fill_three_columns_and_never_move_the_picture(person, study):
    page, sizes, frames = person.page, set(), {}
    person.reach_trials(study.previews, "raps")
    for number in range(1, 5):
        person.await_trial(number)
        places = person.predictions().evaluate_all(BOXES)
        sizes.add(len(places))
        assert places == sorted(places)
        assert len({x for x, _ in places}) == min(3, len(places))
        for width, height in WINDOWS:
            page.set_viewport_size({"width": width, "height": height})
            person.predictions().last.hover()
            for part in ("#stimulus", "#query", "#submit"):
                expect(page.locator(part)).to_be_in_viewport(ratio=1)
            frame = page.locator("#frame").bounding_box()
            assert frames.setdefault(width, frame) == frame
            assert page.evaluate(OVERFLOWING) == 0
            assert page.evaluate("document.documentElement.scrollHeight") <= height
        person.answer(number)
    person.arrive_at("survey")
    assert sizes == {1, 12, 91, 600}


def test_the_smallest_window_has_room_for_a_confidence_rating_too(person, load):
    person.page.set_viewport_size({"width": 1024, "height": 480})
    person.reach_practice(load(RATED).previews, "top10")
    person.field.fill("beetle")
    for part in ("#submit", "#confidence", "#suggestions", "#card"):
        expect(person.page.locator(part)).to_be_in_viewport(ratio=1)
    expect(person.predictions().last).to_be_in_viewport(ratio=1)
    assert person.page.locator("#frame").bounding_box()["height"] == 375


def test_a_stimulus_has_one_size_in_every_condition_and_window(person, new_person, study, bundle):
    on_large_screen = new_person(1920, 1080, device_scale_factor=2)
    for someone, condition in ((person, "baseline"), (on_large_screen, "raps")):
        someone.reach_trials(study.previews, condition)
        for number in range(1, 5):
            someone.answer(number)
    rows = study.export()["responses"]
    assert len(rows) == 8
    for row in rows:
        stimulus = bundle.candidates[row["stimulus"]]
        scale = min(1, 500 / stimulus.blocks[0].width, 375 / stimulus.blocks[0].height)
        drawn = float(row["drawn_width"]), float(row["drawn_height"])
        assert drawn == pytest.approx(
            (stimulus.blocks[0].width * scale, stimulus.blocks[0].height * scale), abs=0.1
        )
        assert float(row["pixel_ratio"]) == (1 if row["condition"] == "baseline" else 2)


@pytest.mark.parametrize(
    ("config", "shown"),
    [
        (SHORT + CODES, {(32, 32): (352, 352), (100, 20): (500, 100), (299, 299): (299, 299)}),
        (SHORT + "enlarge_small_pictures = false", {(32, 32): (32, 32)}),
    ],
    ids=["by default", "turned off"],
)
def test_small_pictures_are_enlarged_by_a_whole_factor_and_stay_sharp(person, load, config, shown):
    study, pictures = load(config), cycle(encoded(size, "teal", "PNG") for size in shown)
    person.page.route("**/pictures/**", lambda route: route.fulfill(body=next(pictures)))
    person.reach_trials(study.previews, "baseline")
    for number, (size, on_screen) in enumerate(shown.items(), start=1):
        person.await_trial(number)
        rendering = "auto" if size == on_screen else "pixelated"
        expect(person.page.locator("#stimulus")).to_have_css("image-rendering", rendering)
        person.answer(number)
    rows = study.export()["responses"]
    assert [(float(r["drawn_width"]), float(r["drawn_height"])) for r in rows] == [*shown.values()]


def test_a_strict_set_s_search_tells_a_label_that_is_ruled_out_from_none(person, load):
    strict = '[[conditions]]\nname = "a"\ndisplay = "top_k"\nk = 1\nlimit_answers = true'
    person.reach_trials(load(f"[study]\ncomprehension = false\n{SHORT}{strict}").previews, "a")
    status = person.page.locator("#status")
    person.field.fill("pizz")
    expect(status).to_have_text("“pizza” can’t be chosen this time. Choose one of the AI’s labels.")
    person.field.fill("qqqq")
    expect(status).to_contain_text("No label matches")
    person.field.fill(person.predictions().locator(".name").inner_text())
    expect(status).to_be_empty()


def test_buttons_of_one_size_stand_under_the_advice_in_the_middle_of_the_window(
    person, load, few_bundle
):
    config = '[trials]\nanswer = "buttons"\ncount = 4\nconfidence = true\n'
    study = load(config + '[[conditions]]\nname = "a"\ndisplay = "top_k"\nk = 2', few_bundle)
    person.reach_trials(study.previews, "a")
    for width, height in [(360, 640), (1366, 650), (1920, 1080)]:
        person.page.set_viewport_size({"width": width, "height": height})
        advice, choices, trial = (
            person.page.locator(part).bounding_box()
            for part in ("#predictions", "#choices", "#trial")
        )
        assert 0 < choices["y"] - advice["y"] - advice["height"] < 40
        assert height - trial["y"] - trial["height"] <= trial["y"]
        buttons = [button.bounding_box() for button in person.choices().all()]
        assert len({(round(box["width"]), round(box["height"])) for box in buttons}) == 1
        for rating in person.page.get_by_role("radio").all():
            assert min(map(rating.bounding_box().get, ("width", "height"))) >= 32
        expect(person.button("Submit")).to_be_in_viewport(ratio=1)
