"""Ten classes with no tree, saved logits and a second folder, from photos to an export."""

from collections import Counter

import pytest
from playwright.sync_api import expect

from tests.stimuli_pipeline.colours import write_photos

CONFIG = """
[stimuli]
other_methods = ["lac"]
[[conditions]]
name = "lac"
display = "set"
method = "lac"
[[conditions]]
name = "baseline"
display = "none"
"""


@pytest.mark.slow
def test_a_study_of_own_classes_goes_through_to_an_export(site, person):
    photos = write_photos(site.folder / "clinic", 1000, seed=0)
    second = write_photos(site.folder / "field", 500, seed=1, spread=60)
    (site.folder / "own.toml").write_text(CONFIG)
    site.run(
        *("build_stimuli", "--images", photos, "--logits", "clinic.csv", "--config", "own.toml"),
        *("--second-folder", second, "--second-logits", "field.csv", "--out", "own"),
    )
    slug, previews = site.load("own/bundle", CONFIG)
    site.run("simulate", slug, "--participants", 2)

    person.consent(previews, "lac")
    expect(person.page.locator("main")).not_to_contain_text("beagle")
    person.press("Continue")
    person.press("Start the practice")
    person.await_trial()
    person.pick_from_dropdown("gre", "green")
    person.pick_by_keyword("", "=brown")
    expect(person.page.locator("#card img")).to_have_attribute("alt", "An example of =brown")
    person.pick_bottom_up()
    person.submit()
    person.pass_comprehension()
    person.press("Begin")
    person.answer(1, "teal")

    *simulated, own = site.export(slug)["responses"]
    assert (own["condition"], own["chosen_name"], own["path_length"]) == ("lac", "teal", "")
    assert Counter(row["corruption"] for row in simulated) == {"none": 8, "second_folder": 24}
