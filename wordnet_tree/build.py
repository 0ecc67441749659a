"""Derive the ImageNet label tree from WordNet 3.0: `python -m wordnet_tree.build`."""

import tomllib
from collections import defaultdict
from collections.abc import Sequence
from typing import Any

from nltk.corpus import wordnet
from timm.data import ImageNetInfo

from wordnet_tree.nodes import Node, TreeError
from wordnet_tree.tree import IMAGENET_FILE, LabelTree

ROOT = "entity.n.01"
CURATION_FILE = IMAGENET_FILE.with_name("curation.toml")
EVERYDAY_FILE = IMAGENET_FILE.with_name("everyday.toml")
LICENCE_FILE = IMAGENET_FILE.with_name("WORDNET_LICENSE")


def build_imagenet_tree() -> LabelTree:
    if (version := wordnet.get_version()) != "3.0":
        raise TreeError(f"ImageNet's ids are offsets into WordNet 3.0, but nltk has {version}.")
    curation = tomllib.loads(CURATION_FILE.read_text(encoding="utf-8"))
    leaves = [
        wordnet.synset_from_pos_and_offset("n", int(synset_id[1:])).name()
        for synset_id in ImageNetInfo().label_names()
    ]
    everyday = tomllib.loads(EVERYDAY_FILE.read_text(encoding="utf-8"))
    children = _children(leaves, curation)
    labels = {synset: label for label, synset in enumerate(leaves)}

    def subtree(synset: str) -> Node:
        branches = [subtree(child) for child in children[synset]]
        if len(branches) == 1:
            return branches[0]
        node = _describe(synset, curation["names"].get(synset))
        node.everyday = tuple(everyday.pop(node.name, ()))
        node.label = labels.get(synset)
        node.children = sorted(branches, key=lambda b: (not b.children, b.name.casefold()))
        return node

    top = subtree(ROOT).children
    if everyday:
        raise TreeError(f"{EVERYDAY_FILE.name} names no node with {list(everyday)}.")
    notice = LICENCE_FILE.read_text(encoding="utf-8")
    return LabelTree(Node(name="all labels", children=top, notice=notice))


def _children(leaves: Sequence[str], curation: dict[str, Any]) -> dict[str, set[str]]:
    """Return each synset's children, with one parent for each and no folded levels."""
    chosen = {child: parent for parent, members in curation["under"].items() for child in members}
    folded = set(curation["folded"])

    def parent_of(synset: str) -> str:
        parents = [hypernym.name() for hypernym in wordnet.synset(synset).hypernyms()]
        if synset not in chosen and len(parents) != 1:
            raise TreeError(f"{CURATION_FILE.name} must put {synset} under one of {parents}.")
        parent = chosen.get(synset) or parents[0]
        return parent_of(parent) if parent in folded else parent

    children: dict[str, set[str]] = defaultdict(set)
    for synset in leaves:
        while synset != ROOT:
            parent = parent_of(synset)
            children[parent].add(synset)
            synset = parent
    return children


def _describe(synset_name: str, name: str | None) -> Node:
    synset = wordnet.synset(synset_name)
    lemmas = [lemma.replace("_", " ") for lemma in synset.lemma_names()]
    name = name or lemmas[0]
    return Node(
        name=name,
        synset=f"n{synset.offset():08d}",
        synonyms=tuple(lemma for lemma in lemmas if lemma != name),
        definition=synset.definition(),
    )


if __name__ == "__main__":
    IMAGENET_FILE.write_text(build_imagenet_tree().to_json(), encoding="utf-8")
    print(f"Wrote {IMAGENET_FILE}")
