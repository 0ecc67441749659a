"""The nodes of a label tree, and the nested JSON that a tree is stored as."""

from collections import Counter
from dataclasses import dataclass, replace

from pydantic import BaseModel, Field, ValidationError

from user_errors import UserError


class TreeError(UserError, ValueError):
    """A tree file can't be used. The message says why."""


@dataclass(frozen=True)
class Node:
    """A category, or a leaf if it has a label. `parent` is a position in the list of nodes.

    `everyday` holds informal names for it. They are searched, and never shown.
    """

    name: str
    parent: int | None
    label: int | None = None
    synset: str = ""
    synonyms: tuple[str, ...] = ()
    definition: str = ""
    everyday: tuple[str, ...] = ()


class StoredNode(BaseModel):
    """A node as stored: `{name, children}` for a category, and `{name, id}` for a leaf."""

    name: str = Field(min_length=1)
    id: int | None = Field(default=None, ge=0)
    synset: str = ""
    synonyms: list[str] = []
    definition: str = ""
    everyday: list[str] = []
    children: list["StoredNode"] = []
    notice: str = ""


def parse(text: bytes) -> StoredNode:
    try:
        return StoredNode.model_validate_json(text)
    except ValidationError as error:
        first = error.errors()[0]
        place = ".".join(map(str, first["loc"])) or "the top"
        raise TreeError(f"at {place}: {first['msg']}") from None


def flatten(root: StoredNode) -> list[Node]:
    """List the nodes with each parent before its children, and give each leaf a unique name."""
    nodes: list[Node] = []

    def visit(node: StoredNode, parent: int | None) -> None:
        if (node.id is None) != bool(node.children):
            raise TreeError(f'"{node.name}" needs either an id or children')
        position = len(nodes)
        words = tuple(node.synonyms), node.definition, tuple(node.everyday)
        nodes.append(Node(node.name, parent, node.id, node.synset, *words))
        for child in node.children:
            visit(child, position)

    visit(root, None)
    labels = Counter(node.label for node in nodes if node.label is not None)
    if repeated := [label for label, count in labels.items() if count > 1]:
        raise TreeError(f"the id {repeated[0]} is on more than one leaf")
    if missing := [label for label in range(len(labels)) if label not in labels]:
        raise TreeError(f"ids must run from 0 with no gap, but {missing[0]} is missing")

    for position, node in _leaves_that_share_a_name(nodes):
        nodes[position] = replace(node, name=f"{node.name} ({nodes[node.parent or 0].name})")
    for position, node in _leaves_that_share_a_name(nodes):
        nodes[position] = replace(node, name=f"{node.name} {node.label}")
    return nodes


def _leaves_that_share_a_name(nodes: list[Node]) -> list[tuple[int, Node]]:
    names = {i: node.name.casefold() for i, node in enumerate(nodes) if node.label is not None}
    counts = Counter(names.values())
    return [(i, nodes[i]) for i, name in names.items() if counts[name] > 1]
