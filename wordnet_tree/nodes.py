"""The nodes of a label tree, and the nested JSON that a tree is stored as."""

from collections import Counter

from pydantic import BaseModel, Field

from user_errors import UserError


class TreeError(UserError, ValueError):
    """A tree file can't be used. The message says why."""


class Node(BaseModel):
    """A category, stored as `{name, children}`, or a leaf, stored as `{name, id}`.

    `everyday` holds informal names, which are searched and never shown. `parent` is a place in the
    tree's list of nodes.
    """

    name: str = Field(min_length=1)
    label: int | None = Field(default=None, ge=0, alias="id")
    synset: str = ""
    synonyms: tuple[str, ...] = ()
    definition: str = ""
    everyday: tuple[str, ...] = ()
    children: list["Node"] = Field(default=[], repr=False)
    notice: str = Field(default="", repr=False)
    parent: int | None = Field(default=None, exclude=True)


def flatten(root: Node) -> list[Node]:
    """List the nodes with each parent before its children, and give each leaf a unique name."""
    nodes: list[Node] = []

    def visit(node: Node, parent: int | None) -> None:
        if (node.label is None) != bool(node.children):
            raise TreeError(f'"{node.name}" needs either an id or children')
        place = len(nodes)
        nodes.append(node.model_copy(update={"parent": parent}))
        for child in node.children:
            visit(child, place)

    visit(root, None)
    leaves = [node for node in nodes if not node.children]
    labels = Counter(leaf.label for leaf in leaves)
    if repeated := [label for label, count in labels.items() if count > 1]:
        raise TreeError(f"the id {repeated[0]} is on more than one leaf")
    if missing := [label for label in range(len(labels)) if label not in labels]:
        raise TreeError(f"ids must run from 0 with no gap, but {missing[0]} is missing")
    for leaf in _sharing_a_name(leaves):
        leaf.name += f" ({nodes[leaf.parent or 0].name})"
    for leaf in _sharing_a_name(leaves):
        leaf.name += f" {leaf.label}"
    return nodes


def _sharing_a_name(leaves: list[Node]) -> list[Node]:
    counts = Counter(leaf.name.casefold() for leaf in leaves)
    return [leaf for leaf in leaves if counts[leaf.name.casefold()] > 1]
