import json

import networkx as nx
import pytest
from hypothesis import given
from hypothesis import strategies as st

from wordnet_tree import LabelTree, TreeError
from wordnet_tree.tree import IMAGENET_FILE

TREE = LabelTree.imagenet()
labels = st.integers(0, 999)
GRAPH = nx.DiGraph((node.parent, place) for place, node in enumerate(TREE.nodes) if place)


def tree_of(tmp_path, *children):
    path = tmp_path / "tree.json"
    path.write_text(json.dumps({"name": "root", "children": children}))
    return LabelTree.from_file(path)


def test_there_are_1000_leaves_with_unique_names_and_definitions():
    assert len({leaf.name.casefold() for leaf in TREE.leaves}) == len(TREE) == 1000
    assert all(leaf.definition for leaf in TREE.leaves)
    assert nx.is_arborescence(GRAPH)


def test_labels_are_numbered_as_in_torchvision():
    synsets = [leaf.synset for leaf in TREE.leaves]
    assert synsets == sorted(synsets)
    assert (TREE.leaf(207).synset, TREE.leaf(207).name) == ("n02099601", "golden retriever")


def test_no_category_has_one_child_or_more_than_30():
    sizes = {size for _, size in GRAPH.out_degree()} - {0}
    assert min(sizes) >= 2
    assert max(sizes) <= 30


def test_a_label_stands_where_a_lay_person_would_look():
    retriever = [node.name for node in TREE.path_to_root(207)]
    assert retriever[:2] == ["golden retriever", "retriever"]
    assert retriever[-2:] == ["animal", "all labels"]
    assert "dog" in retriever
    minivan = [node.name for node in TREE.path_to_root(656)]
    assert {"car", "vehicle"} <= set(minivan)
    assert "container" not in minivan


@given(labels, labels)
def test_distance_is_the_shortest_path(first, second):
    ends = [TREE.nodes.index(TREE.leaf(label)) for label in (first, second)]
    graph = GRAPH.to_undirected(as_view=True)
    assert TREE.distance(first, second) == nx.shortest_path_length(graph, *ends)


def test_the_authors_tree_can_be_read(shared_data):
    tree = LabelTree.from_file(shared_data / "zhang-2024" / "wordnet-pruned.json")
    assert len({leaf.name for leaf in tree.leaves}) == 1000
    assert len(tree.nodes[0].children) == 7


def test_leaves_with_one_name_are_told_apart_by_category(tmp_path):
    tree = tree_of(
        tmp_path,
        {"name": "bird", "children": [{"name": "crane", "id": 0}]},
        {"name": "machine", "children": [{"name": "crane", "id": 1}]},
    )
    assert [leaf.name for leaf in tree.leaves] == ["crane (bird)", "crane (machine)"]
    assert tree.distance(0, 1) == 4


@pytest.mark.parametrize(
    ("children", "cause"),
    [
        ([{"name": "a", "id": 0}, {"name": "b", "id": 0}], "id 0 is on more than one leaf"),
        ([{"name": "a", "id": 1}], "0 is missing"),
        ([{"name": "a"}], '"a" needs either an id or children'),
        ([{"id": 0}], "children.0.name"),
    ],
)
def test_a_faulty_tree_file_is_refused_with_the_cause(tmp_path, children, cause):
    with pytest.raises(TreeError, match=cause):
        tree_of(tmp_path, *children)


def test_a_tree_nested_without_end_is_refused(tmp_path):
    path = tmp_path / "deep.json"
    path.write_text('{"name": "x", "children": [' * 5000)
    with pytest.raises(TreeError, match="recursion limit"):
        LabelTree.from_file(path)


@pytest.mark.slow
def test_the_shipped_tree_is_what_wordnet_gives(shared_data, monkeypatch):
    import nltk

    monkeypatch.setattr(nltk.data, "path", [str(shared_data / "nltk_data")])
    from wordnet_tree.build import build_imagenet_tree

    assert build_imagenet_tree().to_json() == IMAGENET_FILE.read_text(encoding="utf-8")
    assert "Princeton University" in json.loads(IMAGENET_FILE.read_bytes())["notice"]
