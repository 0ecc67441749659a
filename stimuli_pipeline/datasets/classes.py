"""The classes that a model tells apart: ImageNet's, or a researcher's own."""

import hashlib
import json
import re
import unicodedata
from collections import Counter
from collections.abc import Sequence
from pathlib import Path

from spreadsheets import read_lines
from stimuli_pipeline.errors import PipelineError
from wordnet_tree import LabelTree, TreeError

MAX_CLASSES = 25_000


def spelling(text: str) -> str:
    return unicodedata.normalize("NFC", text).casefold()


class Classes:
    """ImageNet's, or else `names` in the order of the model's outputs. `tree` arranges them."""

    def __init__(self, names: Sequence[str] | None = None, tree: Path | None = None) -> None:
        self.are_own = names is not None
        own_tree = LabelTree.imagenet() if names is None else _flat_tree(names)
        leaves = own_tree.leaves
        self.tree = self._arranged(own_tree, tree) if tree else own_tree
        identity = json.dumps(names) if names else " ".join(leaf.synset for leaf in leaves)
        self.checksum = hashlib.sha256(identity.encode()).hexdigest()
        self._labels = {
            _canonical(form): label
            for label, leaf in enumerate(leaves)
            for form in (leaf.synset, leaf.name)
            if form
        }
        # Where classes are named 1 to 5, a 1 must not be taken for the second of them.
        if not any(form.isdecimal() for form in self._labels):
            self._labels |= {str(label): label for label in range(len(leaves))}

    def __len__(self) -> int:
        return len(self.tree)

    def label_of(self, text: str) -> int | None:
        return self._labels.get(_canonical(text))

    @property
    def forms(self) -> str:
        """How a label may be written, for a message."""
        if self.are_own:
            return f"the name of one of your {len(self)} classes ({self.tree.leaf(0).name})"
        return (
            "an ImageNet synset id (n02099601), class index (207) or name (golden retriever). For "
            "classes of your own, give --classes"
        )

    def _arranged(self, own: LabelTree, path: Path) -> LabelTree:
        try:
            tree = LabelTree.from_file(path)
        except TreeError as error:
            raise PipelineError(str(error)) from None
        if len(tree) != len(own):
            raise PipelineError(
                f"{path} has {len(tree):,} leaves, and there are {len(own):,} classes. Give each "
                "class one leaf, and list classes of your own with --classes."
            )
        for ours, theirs in zip(own.leaves, tree.leaves, strict=True):
            if self.are_own and _canonical(ours.name) != _canonical(theirs.name):
                raise PipelineError(
                    f'In {path}, id {ours.label} is "{theirs.name}", but that class is '
                    f'"{ours.name}". Number the leaves from 0 in the order of the classes.'
                )
        return tree.described_by(own)


def read_class_names(path: Path) -> list[str]:
    """One to a line."""
    return [name for line in read_lines(path) if (name := line.strip())]


def _canonical(text: str) -> str:
    # Spreadsheets and scripts write the index 7 as 007 or 7.0 too.
    index = re.fullmatch(r"0*(\d+)([.,]0+)?", text)
    return index[1] if index else " ".join(spelling(text).replace("_", " ").split())


def _flat_tree(names: Sequence[str]) -> LabelTree:
    if not 2 <= len(names) <= MAX_CLASSES:
        raise PipelineError(f"There must be 2 to {MAX_CLASSES:,} classes, not {len(names):,}.")
    name, count = Counter(map(_canonical, names)).most_common(1)[0]
    if count > 1:
        raise PipelineError(f'{count} classes are named "{name}". Give each a name of its own.')
    return LabelTree.flat(names)
