"""A label tree in memory."""

from collections.abc import Sequence
from functools import cache, cached_property
from operator import attrgetter
from pathlib import Path
from typing import Any

from pydantic import ValidationError

from wordnet_tree.nodes import Node, TreeError, flatten
from wordnet_tree.search import RULES, Search, index_entry

IMAGENET_FILE = Path(__file__).parent / "data" / "imagenet.json"


class LabelTree:
    """A tree of categories, in which each leaf is one class index of a classifier.

    `leaves` are in order of label, and `nodes` has each parent before its children.
    """

    def __init__(self, root: Node) -> None:
        self._root = root
        self.nodes = flatten(root)
        self.leaves = sorted((n for n in self.nodes if not n.children), key=attrgetter("label"))

    @staticmethod
    @cache
    def imagenet() -> "LabelTree":
        """Return the tree of the 1,000 ImageNet classes, numbered as in torchvision."""
        return LabelTree.from_file(IMAGENET_FILE)

    @classmethod
    def from_file(cls, path: str | Path) -> "LabelTree":
        """Read JSON that nests `{name, children}` down to `{name, id}` leaves."""
        try:
            return cls(Node.model_validate_json(Path(path).read_bytes()))
        except ValidationError as error:
            first = error.errors()[0]
            cause = f"at {'.'.join(map(str, first['loc'])) or 'the top'}: {first['msg']}"
        except TreeError as error:
            cause = str(error)
        raise TreeError(f"{path} is not a label tree: {cause}.")

    @classmethod
    def flat(cls, names: Sequence[str]) -> "LabelTree":
        """Make a tree of labels with no categories."""
        leaves = [Node(name=name, id=label) for label, name in enumerate(names)]
        return cls(Node(name="all labels", children=leaves))

    def described_by(self, other: "LabelTree") -> "LabelTree":
        """Return this tree, with its leaves' missing details taken from another tree's."""

        def described(node: Node) -> Node:
            if node.label is None:
                return node.model_copy(update={"children": list(map(described, node.children))})
            known = vars(other.leaf(node.label))
            names = ("synset", "synonyms", "definition", "everyday")
            return node.model_copy(update={n: getattr(node, n) or known[n] for n in names})

        return LabelTree(described(self._root))

    @property
    def is_flat(self) -> bool:
        return len(self.nodes) == len(self) + 1

    def to_json(self) -> str:
        return self._root.model_dump_json(indent=1, by_alias=True, exclude_defaults=True) + "\n"

    def __len__(self) -> int:
        return len(self.leaves)

    def leaf(self, label: int) -> Node:
        if not 0 <= label < len(self):
            raise KeyError(label)
        return self.leaves[label]

    def path_to_root(self, label: int) -> list[Node]:
        """Return the label's leaf, then its categories, and last the root."""
        path = [self.leaf(label)]
        while (parent := path[-1].parent) is not None:
            path.append(self.nodes[parent])
        return path

    def distance(self, first: int, second: int) -> int:
        """Return the number of edges between two labels."""
        return len({*map(id, self.path_to_root(first))} ^ {*map(id, self.path_to_root(second))})

    def search(self, query: str, *, plain: bool = False) -> list[int]:
        """Return the labels that match by name, synonym, category or definition, best first.

        `plain` is the paper's search: the labels whose name holds the query, in order of name.
        """
        places = self._search.plain(query) if plain else self._search.ranked(query)
        return [label for place in places if (label := self.nodes[place].label) is not None]

    def search_index(self) -> dict[str, Any]:
        """Return what a browser needs to show the tree, and to search it as `search` does."""
        return {"rules": RULES, "nodes": [index_entry(node) for node in self.nodes]}

    @cached_property
    def _search(self) -> Search:
        return Search(self.search_index()["nodes"])
