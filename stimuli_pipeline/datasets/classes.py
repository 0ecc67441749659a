"""The classes that a model tells apart: ImageNet's, or a researcher's own."""

import hashlib
import json
import re
import unicodedata
from collections import Counter
from collections.abc import Iterable, Sequence
from functools import lru_cache
from pathlib import Path

from stimuli_pipeline.bundle.blocks import listed
from stimuli_pipeline.errors import PipelineError, first_few
from user_errors import phrase
from wordnet_tree import LabelTree

MAX_CLASSES, IMAGENET_CLASSES = 25_000, 1000
SYNSET = re.compile(r"n\d{8}")


class Classes:
    """A model's classes in the order of its outputs: `names`, or else ImageNet's.

    A label that is a number counts the classes from `first`, unless that is None. `forms` says how
    a label may be written, as the sentences of a message.
    """

    def __init__(
        self, names: Sequence[str] | None = None, tree: Path | None = None, first: int | None = 0
    ) -> None:
        self.are_own = names is not None
        own_tree = LabelTree.imagenet() if names is None else _flat_tree(names, not tree)
        self.tree, leaves = _arranged(own_tree, tree) if tree else own_tree, own_tree.leaves
        self.names = [leaf.name for leaf in self.tree.leaves]
        identity = json.dumps(names) if names else " ".join(leaf.synset for leaf in leaves)
        self.checksum = hashlib.sha256(identity.encode()).hexdigest()
        self._labels: dict[str, list[int]] = {}
        for label, leaf in enumerate(() if names else leaves):
            # Lists of ImageNet's classes use one synonym, or all of them in some order.
            lists = map(_sorted_list, (leaf.synonyms, [leaf.name, *leaf.synonyms]))
            others = *leaf.synonyms, *lists, " ".join(leaf.synonyms), re.sub("[()]", "", leaf.name)
            for form in {*map(canonical, others)} - {""}:
                self._labels.setdefault(form, []).append(label)
        # A class's own name or synset comes before a synonym, which several classes may share.
        for own in ([leaf.name for leaf in leaves], names or [leaf.synset for leaf in leaves]):
            self._labels |= {canonical(name): [label] for label, name in enumerate(own)}
        # Where classes are named 1 to 5, a 1 must not be taken for the second of them.
        if first is not None and not any(map(str.isdecimal, self._labels if names else ())):
            self._labels |= {str(first + label): [label] for label in range(len(leaves))}
        self.forms = [f"A label is one of your {len(self)} classes: {first_few(self.names)}."]
        if not names:
            forms = "A label is an ImageNet synset id (n01443537), index (1) or name (goldfish)."
            self.forms = [forms, phrase("For classes of your own, give {--classes}.")]

    def __len__(self) -> int:
        return len(self.tree)

    def choices(self, text: str) -> list[int]:
        """Return the classes that a label could mean: none, one, or several that share a name."""
        # A line of LOC_synset_mapping.txt starts with the synset.
        synset = None if self.are_own else re.match(r"n\d{8}(?=\s)", text)
        found = self._labels.get(canonical(synset[0] if synset else text))
        return found or self._labels.get(_sorted_list(text.split(",")), [])

    def listed_in(self, cell: str) -> list[int]:
        """Return the labels that a cell lists, in its order and each once, or raise ValueError."""
        names = [cell] if self.choices(cell) else listed(cell)
        for name in (name for name in names if len(self.choices(name)) != 1):
            raise ValueError(f'has "{name[:60]}", which is not one class. {self.forms[0]}')
        return list(dict.fromkeys(self.choices(name)[0] for name in names))


def named_classes(
    names: Sequence[str] | None, tree: Path | None, labels: Iterable[str] = ()
) -> Classes:
    """Return the classes of these names, which are ImageNet's if they are its own in its order.

    Where the `labels` run from 1 to the number of one's own classes, they count from 1.
    """
    if names and len(names) == IMAGENET_CLASSES:
        choices = map(Classes().choices, names)
        names = None if all(label in some for label, some in enumerate(choices)) else names
    numbers = [int(text) for text in map(canonical, labels) if text.isdecimal()] or [0]
    return Classes(names, tree, (min(numbers), max(numbers)) == (1, len(names or ())))


@lru_cache(maxsize=2**15)
def canonical(text: str) -> str:
    """Return the form that all spellings of a name share, as do 7, 007 and 7.0."""
    if index := re.fullmatch(r"0*(\d+)([.,]0+)?", text):
        return index[1]
    return " ".join(unicodedata.normalize("NFC", text).casefold().replace("_", " ").split())


def commonest_spellings(texts: Iterable[str]) -> dict[str, str]:
    return {canonical(text): text for text, _ in reversed(Counter(texts).most_common())}


def _sorted_list(names: Sequence[str]) -> str:
    return ", ".join(sorted(map(canonical, names)))


def _flat_tree(names: Sequence[str], in_words: bool) -> LabelTree:
    """Make a tree with no categories. `in_words` shows ImageNet's synset ids by their names."""
    if in_words and all(map(SYNSET.fullmatch, names)):
        words = {leaf.synset: leaf.name for leaf in LabelTree.imagenet().leaves}
        names = [words.get(name, name) for name in names]
    if not 2 <= len(names) <= MAX_CLASSES:
        raise PipelineError(f"There must be 2 to {MAX_CLASSES:,} classes, not {len(names):,}.")
    name, count = Counter(map(canonical, names)).most_common(1)[0]
    if count > 1:
        raise PipelineError(f'{count} classes are named "{name}". Give each a name of its own.')
    return LabelTree.flat(names)


def _arranged(own: LabelTree, path: Path) -> LabelTree:
    """Read a tree that arranges the same classes in categories."""
    if len(tree := LabelTree.from_file(path)) != len(own):
        raise PipelineError(
            f"{path} has {len(tree):,} leaves, and there are {len(own):,} classes.",
            phrase("Give each class one leaf, and list classes of your own with {--classes}."),
        )
    for ours, theirs in zip(own.leaves, tree.leaves, strict=True):
        if not ours.synset and canonical(ours.name) != canonical(theirs.name):
            raise PipelineError(
                f'In {path}, id {ours.label} is "{theirs.name}", but that class is "{ours.name}". '
                "Number the leaves from 0 in the order of the classes."
            )
    return tree.described_by(own)
