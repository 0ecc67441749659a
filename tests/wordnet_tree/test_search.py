import pytest
from hypothesis import given
from hypothesis import strategies as st

from wordnet_tree import LabelTree

TREE = LabelTree.imagenet()


@pytest.mark.parametrize(
    ("query", "label"),
    [
        ("labrador", 208),
        ("golden retreiver", 207),
        ("cellphone", 487),
        ("TV", 851),
        ("sofa", 831),
        ("hot dog", 934),
        ("ladybird", 301),
        ("  Retriever GOLDEN ", 207),
        ("golden-retrievers", 207),
        ("labrad", 208),
        ("jack o lantern", 607),
        ("consommé", 925),
        ("geese", 99),
        ("strawberries", 949),
        ("crane bird", 134),
        ("crane machine", 517),
        ("tool for mowing grass", 621),
    ],
)
def test_the_meant_label_comes_first(query, label):
    assert TREE.search(query)[0] == label


@pytest.mark.slow
def test_every_label_is_first_for_its_own_name():
    assert [TREE.search(leaf.name)[0] for leaf in TREE.leaves] == list(range(1000))


@pytest.mark.parametrize(
    ("query", "members"), [("dogs", range(151, 269)), ("birds", [*range(7, 25), *range(80, 101)])]
)
def test_a_category_offers_its_members(query, members):
    found = TREE.search(query)
    assert set(members) <= set(found)
    assert all(query[:-1] in [n.name for n in TREE.path_to_root(label)] for label in found[:20])


def test_a_word_that_only_starts_a_category_s_name_does_not_find_its_members():
    first_five = [TREE.leaf(label).name for label in TREE.search("red car")[:5]]
    assert "sports car" in first_five
    assert "red fox" not in first_five


def test_the_two_cranes_are_told_apart():
    names = [TREE.leaf(label).name for label in TREE.search("crane")[:2]]
    assert names == ["crane (bird)", "crane (machine)"]


def test_nothing_is_found_for_nothing():
    assert TREE.search(" ?! ") == TREE.search("zzzzqq") == TREE.search("", plain=True) == []


def test_plain_search_matches_only_parts_of_names():
    names = [TREE.leaf(label).name for label in TREE.search("Piano", plain=True)]
    assert names == ["grand piano", "upright piano"]
    assert TREE.search("sofa", plain=True) == TREE.search("retreiver", plain=True) == []


@given(st.text(max_size=60))
def test_any_text_gives_distinct_labels(query):
    found = TREE.search(query)
    assert len(set(found) & set(range(1000))) == len(found)
