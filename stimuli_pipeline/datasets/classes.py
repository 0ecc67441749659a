"""The classes that a model tells apart: ImageNet's, or a researcher's own."""

import hashlib
import json
import re
import unicodedata
from collections import Counter
from collections.abc import Iterable, Sequence
from functools import lru_cache
from pathlib import Path

from stimuli_pipeline.errors import PipelineError, first_few
from user_errors import phrase
from wordnet_tree import LabelTree, TreeError
from wordnet_tree.nodes import Node

MAX_CLASSES = 25_000
IMAGENET_CLASSES = 1000


def spelling(text: str) -> str:
    return unicodedata.normalize("NFC", text).casefold()


class Classes:
    """A model's classes in the order of its outputs: `names`, or else ImageNet's.

    A label that is a number counts the classes from `first`, unless they are in no known order.
    """

    def __init__(
        self, names: Sequence[str] | None = None, tree: Path | None = None, first: int | None = 0
    ) -> None:
        self.are_own = names is not None
        shown = names if tree or not names else _in_words(names)
        own_tree = LabelTree.imagenet() if shown is None else _flat_tree(shown)
        leaves = own_tree.leaves
        self.tree = self._arranged(own_tree, tree) if tree else own_tree
        self.names = [leaf.name for leaf in self.tree.leaves]
        identity = json.dumps(names) if names else " ".join(leaf.synset for leaf in leaves)
        self.checksum = hashlib.sha256(identity.encode()).hexdigest()
        # A class's own name or synset comes before a synonym, which several classes may share.
        self._labels: dict[str, list[int]] = {}
        for label, leaf in enumerate(leaves):
            for form in {*map(canonical, _other_names(leaf))}:
                self._labels.setdefault(form, []).append(label)
        self._labels |= {
            canonical(form): [label]
            for label, leaf in enumerate(leaves)
            for form in (leaf.synset, leaf.name)
            if form
        }
        self._labels |= {canonical(name): [label] for label, name in enumerate(names or ())}
        # Where classes are named 1 to 5, a 1 must not be taken for the second of them.
        if first is not None and not any(canonical(leaf.name).isdecimal() for leaf in leaves):
            self._labels |= {str(first + label): [label] for label in range(len(leaves))}

    def __len__(self) -> int:
        return len(self.tree)

    def choices(self, text: str) -> list[int]:
        """Return the classes that a label could mean: none, one, or several that share a name."""
        # A line of LOC_synset_mapping.txt starts with the synset.
        synset = None if self.are_own else re.match(r"n\d{8}(?=\s)", text)
        found = self._labels.get(canonical(synset[0] if synset else text))
        return found or self._labels.get(_sorted_list(text.split(",")), [])

    @property
    def forms(self) -> list[str]:
        """Say how a label may be written, as the sentences of a message."""
        if self.are_own:
            return [f"A label is one of your {len(self)} classes: {first_few(self.names)}."]
        return [
            "A label is an ImageNet synset id (n02099601), class index (207) or name (golden "
            "retriever).",
            phrase("For classes of your own, give {--classes}."),
        ]

    def _arranged(self, own: LabelTree, path: Path) -> LabelTree:
        try:
            tree = LabelTree.from_file(path)
        except TreeError as error:
            raise PipelineError(str(error)) from None
        if len(tree) != len(own):
            raise PipelineError(
                f"{path} has {len(tree):,} leaves, and there are {len(own):,} classes.",
                phrase("Give each class one leaf, and list classes of your own with {--classes}."),
            )
        for ours, theirs in zip(own.leaves, tree.leaves, strict=True):
            if self.are_own and canonical(ours.name) != canonical(theirs.name):
                raise PipelineError(
                    f'In {path}, id {ours.label} is "{theirs.name}", but that class is '
                    f'"{ours.name}". Number the leaves from 0 in the order of the classes.'
                )
        return tree.described_by(own)


def named_classes(
    names: Sequence[str] | None, tree: Path | None, labels: Iterable[str] = ()
) -> Classes:
    """Return the classes of these names, which are ImageNet's if they are its own in its order.

    Where the `labels` run from 1 to the number of one's own classes, they count from 1.
    """
    if names and len(names) == IMAGENET_CLASSES:
        imagenet = Classes()
        if all(label in imagenet.choices(name) for label, name in enumerate(names)):
            names = None
    numbers = [int(text) for text in map(canonical, labels) if text.isdecimal()] or [0]
    return Classes(names, tree, (min(numbers), max(numbers)) == (1, len(names or ())))


def classes_of_labels(labels: Iterable[str], tree: Path | None) -> Classes:
    """Return the classes that these labels name, in their commonest spellings and in order."""
    spellings = commonest_spellings(filter(None, labels))
    order = sorted(spellings, key=lambda name: name.zfill(20) if name.isdecimal() else name)
    return Classes([spellings[name] for name in order], tree, first=None)


def _in_words(names: Sequence[str]) -> Sequence[str]:
    """Return the names to show participants, who can't read a synset id such as n02099601."""
    if not all(re.fullmatch(r"n\d{8}", name) for name in names):
        return names
    words = {leaf.synset: leaf.name for leaf in LabelTree.imagenet().leaves}
    return [words.get(name, name) for name in names]


def _other_names(leaf: Node) -> list[str]:
    """List what else an ImageNet class is called, by WordNet, torchvision and Kaggle's lists."""
    if not leaf.synset:
        return []
    lemmas = [leaf.name, *leaf.synonyms]
    lists = [_sorted_list(lemmas), _sorted_list(leaf.synonyms), " ".join(leaf.synonyms)]
    return [*filter(None, [*leaf.synonyms, *lists]), re.sub("[()]", "", leaf.name)]


def _sorted_list(names: Sequence[str]) -> str:
    return ", ".join(sorted(map(canonical, names)))


@lru_cache(maxsize=2**15)
def canonical(text: str) -> str:
    """Return the form that all spellings of a name share, as do 7, 007 and 7.0."""
    index = re.fullmatch(r"0*(\d+)([.,]0+)?", text)
    return index[1] if index else " ".join(spelling(text).replace("_", " ").split())


def commonest_spellings(texts: Iterable[str]) -> dict[str, str]:
    return {canonical(text): text for text, _ in reversed(Counter(texts).most_common())}


def _flat_tree(names: Sequence[str]) -> LabelTree:
    if not 2 <= len(names) <= MAX_CLASSES:
        raise PipelineError(f"There must be 2 to {MAX_CLASSES:,} classes, not {len(names):,}.")
    name, count = Counter(map(canonical, names)).most_common(1)[0]
    if count > 1:
        raise PipelineError(f'{count} classes are named "{name}". Give each a name of its own.')
    return LabelTree.flat(names)
