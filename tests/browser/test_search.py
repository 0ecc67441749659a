"""The dropdown and the tree."""

import random
from itertools import pairwise

import pytest
from playwright.sync_api import expect

from tests.browser.conftest import CODES, SHORT
from tests.host import CHECKOUT, read_csv

ODD_QUERIES = [
    "",
    " ",
    "a",
    "of the",
    "dogs",
    "mice",
    "Consommé",
    "o'l",
    "<b>",
    "犬",
    "a b c d e f g h i j",
]


@pytest.fixture(scope="module")
def practising(open_browser, load_once):
    person = open_browser()
    person.reach_practice(load_once(SHORT + CODES)[1], "baseline")
    yield person
    person.page.context.close()


@pytest.fixture
def searcher(practising):
    """One person at the practice, for all of these tests."""
    practising.page.keyboard.press("Escape")
    practising.field.fill("")
    return practising


@pytest.mark.parametrize("every", [16, pytest.param(2, marks=pytest.mark.slow)])
def test_the_browser_s_search_agrees_with_label_tree_search(searcher, bundle, every):
    rng = random.Random(0)
    everyday = [row["query"] for row in read_csv(CHECKOUT / "benchmarks" / "search_queries.csv")]
    queries = [
        *ODD_QUERIES,
        *everyday[::every],
        *(q[: rng.randint(1, len(q))] for q in everyday[1 :: 2 * every]),
    ]
    found = searcher.page.evaluate(
        """async (queries) => {
            const { Labels } = await import("/static/labeling/labels.js");
            const index = await (await fetch("labels/")).json();
            const leaves = (matches) => matches.map((m) => m.node.label).filter((l) => l !== null);
            return [false, true].map((plain) => new Labels(index, plain)).map((labels) =>
                queries.map((query) => leaves(labels.find(query))));
        }""",
        queries,
    )
    assert any(found[0])
    assert found == [
        [bundle.tree.search(q, plain=plain) for q in queries] for plain in (False, True)
    ]


@pytest.mark.parametrize("query", ["golden retreiver", "crane", "TV", "small white dog"])
def test_the_dropdown_and_the_keyword_search_show_that_order(searcher, bundle, query):
    names = [bundle.tree.leaf(label).name for label in bundle.tree.search(query)]
    assert names
    searcher.field.fill(query)
    assert searcher.page.locator(".suggestion:not(.category) .name").all_inner_texts() == names
    searcher.press("Search")
    highlighted = searcher.page.locator(".leaf.match .name").all_inner_texts()
    assert names[0] in highlighted
    assert set(highlighted) <= set(names)


def test_dogs_offers_the_category_whose_118_labels_are_shown_readably(searcher):
    searcher.field.fill("dogs")
    searcher.page.get_by_role("option").first.click()
    boxes = searcher.page.locator(".node.leaf").evaluate_all(
        "nodes => nodes.map((node) => node.getBoundingClientRect().toJSON())"
    )
    assert len(boxes) == 118
    assert all(24 <= a["height"] <= b["top"] - a["top"] for a, b in pairwise(boxes))
    view = searcher.page.locator("#viewport").bounding_box()
    assert all(view["x"] <= b["left"] and b["right"] <= view["x"] + view["width"] for b in boxes)
    expect(searcher.page.locator("#stimulus")).to_be_in_viewport(ratio=1)
    assert searcher.page.locator("#stimulus").bounding_box()["x"] < view["x"] - 299


def test_only_matches_and_their_paths_are_shown_until_a_category_is_opened(searcher):
    searcher.search("ladybug")
    path = ["all labels", "animal", "insect", "beetle", "ladybug"]
    assert searcher.page.locator(".node .name").all_inner_texts() == path
    expect(searcher.page.locator(".on-path")).to_have_count(5)
    searcher.node("beetle").click()
    expect(searcher.node("weevil")).to_be_visible()
    searcher.node("beetle").click()
    expect(searcher.node("ladybug")).to_have_count(0)


def test_dragging_pans_without_choosing_and_the_buttons_zoom(searcher):
    searcher.search("dog")
    before, mouse = searcher.node("basset").bounding_box(), searcher.page.mouse
    mouse.move(before["x"] + 10, before["y"] + 10)
    mouse.down()
    mouse.move(before["x"] + 10, before["y"] - 140, steps=5)
    mouse.up()
    assert searcher.node("basset").bounding_box()["y"] == pytest.approx(before["y"] - 150, abs=2)
    searcher.press("Zoom out")
    assert searcher.node("basset").bounding_box()["width"] < before["width"]
    searcher.node("basset").click()
    expect(searcher.field).to_have_value("basset")
    searcher.press("Search")
    searcher.press("Zoom in")


def test_the_replication_preset_matches_only_names(person, load):
    person.reach_practice(load('preset = "replication"\n' + SHORT).previews, "baseline")
    person.field.fill("sofa")
    expect(person.page.locator("#status")).to_contain_text("No label matches")
    person.field.fill("piano")
    assert person.page.locator(".suggestion .name").all_inner_texts() == [
        "grand piano",
        "upright piano",
    ]


def test_a_query_stays_text(searcher):
    searcher.search("<img src=x>")
    expect(searcher.page.locator("#overlay-title")).to_contain_text("“<img src=x>”")
