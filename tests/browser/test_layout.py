import pytest
from playwright.sync_api import expect

from tests.browser.conftest import SHORT

OVERFLOWING = """() => [...document.querySelectorAll("html, .prediction, .panel-body")]
    .filter((element) => element.scrollWidth > element.clientWidth).length"""


@pytest.mark.parametrize("window", [(1060, 570), (1280, 720), (1920, 1080)])
def test_sets_of_1_to_600_labels_never_move_the_picture_or_the_field(new_person, load, window):
    person, sizes = new_person(*window), set()
    person.reach_trials(load()[1], "raps")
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


def test_the_smallest_window_has_room_for_a_confidence_rating_too(new_person, load):
    person = new_person(1060, 570)
    person.reach_practice(load(SHORT + "confidence = true")[1], "top10")
    expect(person.button("Submit")).to_be_in_viewport(ratio=1)


def test_a_set_is_ordered_down_each_of_three_columns(person, load):
    person.reach_trials(load()[1], "raps")
    number = 1
    while person.predictions().count() != 12:
        person.answer(number)
        person.await_trial(number := number + 1)
    places = [
        (box["x"], box["y"]) for box in (p.bounding_box() for p in person.predictions().all())
    ]
    assert places == sorted(places)
    assert len({x for x, _ in places}) == 3


def test_a_stimulus_has_one_size_in_every_condition_and_window(new_person, site, load, bundle):
    slug, previews = load()
    for condition, window, ratio in (("baseline", (1280, 720), 1), ("raps", (1920, 1080), 2)):
        person = new_person(*window, device_scale_factor=ratio)
        person.reach_trials(previews, condition)
        for number in range(1, 5):
            person.answer(number)
    rows = site.export(slug)["responses"]
    assert len(rows) == 8
    for row in rows:
        stimulus = bundle.candidates[row["stimulus"]]
        scale = min(1, 500 / stimulus.width, 375 / stimulus.height)
        drawn = float(row["drawn_width"]), float(row["drawn_height"])
        assert drawn == pytest.approx((stimulus.width * scale, stimulus.height * scale), abs=0.1)
        assert float(row["pixel_ratio"]) == (1 if row["condition"] == "baseline" else 2)


def test_a_small_screen_is_told_so_before_a_place_is_taken(new_person, site, load):
    slug, _ = load()
    person = new_person(390, 800)
    person.page.goto(f"{site.url}/s/{slug}/")
    expect(person.page.get_by_role("alert")).to_contain_text("yours has 390 × 800")
    expect(person.button("I agree, start")).to_be_disabled()
    assert person.page.evaluate(OVERFLOWING) == 0
    assert site.export(slug)["participants"] == []
    person.page.set_viewport_size({"width": 1280, "height": 720})
    expect(person.button("I agree, start")).to_be_enabled()
