import re

import pytest
from playwright.sync_api import expect

from tests.browser.test_accessibility import audit
from tests.host import with_consent

SHORT = "[trials]\ncount = 2\npractice = 0\n"
IS_BLANK = """() => {
  const canvas = document.getElementById("canvas");
  const { data } = canvas.getContext("2d").getImageData(0, 0, canvas.width, canvas.height);
  return !data.some(Boolean);
}"""


def make_counting(site, config=SHORT):
    site.serial += 1
    slug = f"shapes{site.serial}"
    (site.folder / f"{slug}.toml").write_text(with_consent(config))
    site.run("create_counting_study", "--slug", slug, "--config", f"{slug}.toml")
    return slug, f"{site.url}/s/{slug}/"


def await_picture(person):
    person.page.wait_for_function(f"() => !({IS_BLANK})()")


def guess(person, number):
    field = person.page.get_by_label("the middle of three numbers")
    expect(field).to_be_focused()
    field.fill(str(number))
    field.press("Enter")


def test_a_whole_trial_by_keyboard_in_the_smallest_window(new_person, site):
    slug, link = make_counting(site, SHORT.replace("count = 2", "count = 1"))
    person = new_person(980, 570)
    page, history = person.page, person.page.get_by_role("list", name="So far")
    person.consent(link)
    audit(person)
    person.press("Start")
    for button, number in (("Show the picture", 8), ("Show it again", 1)):
        expect(person.button(button)).to_be_focused()
        expect(page.locator("#canvas")).to_be_in_viewport(ratio=1)
        audit(person)
        page.keyboard.press("Enter")
        await_picture(person)
        guess(person, "7-9")
        expect(page.locator("#range")).to_have_text("Type one whole number from 1 to 50.")
        assert page.evaluate(IS_BLANK)
        audit(person)
        guess(person, number)
    guess(person, 50)
    expect(page.locator("#verdict")).to_contain_text(re.compile(r"There (were|was) \d+"))
    expect(history).to_contain_text(re.compile("7 to 9.*suggests no count.*1 to 3.*48 to 50"))
    expect(page.get_by_alt_text("The picture whose shapes you counted")).to_be_visible()
    expect(person.button("Continue")).to_be_in_viewport(ratio=1)
    audit(person)
    page.keyboard.press("Enter")
    person.arrive_at("complete")
    rounds = site.export(slug)["rounds"]
    assert [row["look"] for row in rounds] == ["whole", "whole", ""]
    assert all(float(row["exposure_ms"]) > 0 < int(row["frames"]) for row in rounds[:2])


@pytest.mark.parametrize(
    ("mishap", "look"), [("reload", "hidden"), ("other tab", "hidden"), ("network", "lost")]
)
def test_a_reload_or_a_hidden_tab_gives_no_second_look_and_is_flagged(person, site, mishap, look):
    slug, link = make_counting(site, SHORT + "first_look_ms = 60000")
    person.consent(link)
    person.press("Start")
    if mishap == "network":
        person.page.route("**/looks/", lambda route: (route.fetch(), route.abort()), times=1)
    person.press("Show the picture")
    if mishap == "reload":
        await_picture(person)
        person.page.reload()
    elif mishap == "other tab":
        await_picture(person)
        person.page.evaluate("document.dispatchEvent(new Event('visibilitychange'))")
    expect(person.page.get_by_text("That look was interrupted")).to_be_visible()
    assert person.page.evaluate(IS_BLANK)
    guess(person, 5)
    expect(person.button("Show it again")).to_be_visible()
    files = site.export(slug)
    assert (files["rounds"][0]["look"], files["participants"][0]["flags"].split()[-1]) == (
        look,
        "lost_look",
    )


def test_a_whole_look_survives_a_reload_and_a_guess_survives_the_network(person, site):
    slug, link = make_counting(site, SHORT + "first_look_ms = 100")
    person.consent(link)
    person.press("Start")
    person.press("Show the picture")
    expect(person.page.locator("#middle")).to_be_visible()
    person.page.reload()
    expect(person.page.locator("#middle")).to_be_visible()
    person.page.context.set_offline(True)
    guess(person, 5)
    expect(person.page.get_by_text("Retrying")).to_be_visible()
    person.page.context.set_offline(False)
    expect(person.button("Show it again")).to_be_visible()
    assert [(r["look"], r["human_set"]) for r in site.export(slug)["rounds"]] == [
        ("whole", "[4, 5, 6]")
    ]
