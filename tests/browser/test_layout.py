import pytest
from playwright.sync_api import expect

from tests.browser.conftest import RATED

OVERFLOWING = """() => [...document.querySelectorAll("html, .prediction, .panel-body")]
    .filter((element) => element.scrollWidth > element.clientWidth).length"""


@pytest.mark.parametrize("window", [(1060, 570), (1280, 720), (1920, 1080)])
def test_sets_of_1_to_600_labels_never_move_the_picture_or_the_field(person, study, window):
    sizes = set()
    person.page.set_viewport_size({"width": window[0], "height": window[1]})
    person.reach_trials(study.previews, "raps")
    frame = person.page.locator("#frame").bounding_box()
    for number in range(1, 5):
        person.await_trial(number)
        sizes.add(person.predictions().count())
        person.predictions().last.hover()
        for part in (person.page.locator("#stimulus"), person.field, person.button("Submit")):
            expect(part).to_be_in_viewport(ratio=1)
        assert person.page.locator("#frame").bounding_box() == frame
        assert person.page.evaluate(OVERFLOWING) == 0
        assert person.page.evaluate("document.documentElement.scrollHeight") <= window[1]
        person.answer(number)
    assert sizes == {1, 12, 91, 600}


def test_the_smallest_window_has_room_for_a_confidence_rating_too(person, load):
    person.page.set_viewport_size({"width": 1060, "height": 570})
    person.reach_practice(load(RATED).previews, "top10")
    expect(person.button("Submit")).to_be_in_viewport(ratio=1)


def test_a_set_is_ordered_down_each_of_three_columns(person, study):
    person.reach_trials(study.previews, "raps")
    number = 1
    while person.predictions().count() != 12:
        person.answer(number)
        person.await_trial(number := number + 1)
    places = [
        (box["x"], box["y"]) for box in (p.bounding_box() for p in person.predictions().all())
    ]
    assert places == sorted(places)
    assert len({x for x, _ in places}) == 3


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
        scale = min(1, 500 / stimulus.width, 375 / stimulus.height)
        drawn = float(row["drawn_width"]), float(row["drawn_height"])
        assert drawn == pytest.approx((stimulus.width * scale, stimulus.height * scale), abs=0.1)
        assert float(row["pixel_ratio"]) == (1 if row["condition"] == "baseline" else 2)
