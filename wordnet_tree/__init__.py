"""The label hierarchy: build it, hold it, search it and measure in it."""

from wordnet_tree.nodes import Node, TreeError
from wordnet_tree.tree import LabelTree

__all__ = ["LabelTree", "Node", "TreeError"]
