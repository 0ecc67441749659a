"""A label tree in memory."""

from functools import cache
from pathlib import Path
from typing import Any

import networkx as nx

from wordnet_tree.nodes import Node, StoredNode, TreeError, flatten, parse
from wordnet_tree.search import rank, terms_of

IMAGENET_FILE = Path(__file__).parent / "data" / "imagenet.json"


class LabelTree:
    """Categories down to leaves, where each leaf is one class index of a classifier."""

    def __init__(self, root: StoredNode) -> None:
        self._root = root
        self.nodes = flatten(root)
        self.graph: nx.DiGraph[int] = nx.DiGraph()
        self.graph.add_nodes_from(range(len(self.nodes)))
        self.graph.add_edges_from(
            (node.parent, i) for i, node in enumerate(self.nodes) if node.parent is not None
        )
        self._leaves = {n.label: i for i, n in enumerate(self.nodes) if n.label is not None}
        self._terms = [terms_of(node.name, node.synonyms) for node in self.nodes]

    @staticmethod
    @cache
    def imagenet() -> "LabelTree":
        """The 1,000 ImageNet classes, numbered as in torchvision."""
        return LabelTree.from_file(IMAGENET_FILE)

    @classmethod
    def from_file(cls, path: str | Path) -> "LabelTree":
        """Read JSON that nests `{name, children}` down to `{name, id}` leaves."""
        try:
            return cls(parse(Path(path).read_bytes()))
        except TreeError as error:
            raise TreeError(f"{path} is not a label tree: {error}.") from None

    def to_json(self) -> str:
        return self._root.model_dump_json(indent=1, exclude_defaults=True) + "\n"

    def __len__(self) -> int:
        return len(self._leaves)

    def leaf(self, label: int) -> Node:
        return self.nodes[self._leaves[label]]

    @property
    def leaves(self) -> list[Node]:
        """Every leaf, in order of label."""
        return [self.leaf(label) for label in range(len(self))]

    def path_to_root(self, label: int) -> list[Node]:
        """The label's leaf, its categories, and last the root."""
        return [self.nodes[position] for position in reversed(self._descent(label))]

    def distance(self, first: int, second: int) -> int:
        """The number of edges between two labels."""
        return len(set(self._descent(first)) ^ set(self._descent(second)))

    def search(self, query: str) -> list[int]:
        """The labels whose name or a synonym matches, best match first."""
        labels = (self.nodes[position].label for position in rank(query, self._terms))
        return [label for label in labels if label is not None]

    def search_index(self) -> list[dict[str, Any]]:
        """What a browser needs to draw the tree and to search it as `search` does."""
        return [
            {
                "name": node.name,
                "parent": node.parent,
                "label": node.label,
                "synonyms": node.synonyms,
                "definition": node.definition,
                "terms": terms,
            }
            for node, terms in zip(self.nodes, self._terms, strict=True)
        ]

    def _descent(self, label: int) -> list[int]:
        return nx.shortest_path(self.graph, 0, self._leaves[label])
