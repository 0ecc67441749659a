// The label tree as the page holds it. It knows nothing of the trial, so no search can favour the
// model's prediction or the truth.

import { Search } from "./answers/search/matching.js";

export class Labels {
  constructor(index, isPlain) {
    this.isPlain = isPlain;
    this.hasPictures = index.pictures;
    this.search = new Search(index);
    this.nodes = index.nodes.map((node) => ({
      ...node,
      children: [],
      isLeaf: node.label !== null,
      leafCount: 0,
    }));
    this.root = this.nodes[0];
    this.leaves = [];
    for (const node of this.nodes) {
      node.parent = this.nodes[node.parent] ?? null;
      node.parent?.children.push(node);
      if (!node.isLeaf) continue;
      this.leaves[node.label] = node;
      for (const category of ancestors(node)) category.leafCount++;
    }
  }

  /** Return the matches as `{node, named, whole}`, best first. */
  find(query) {
    const matches = this.isPlain
      ? this.search.plain(query).map((place) => ({ place, named: true, whole: false }))
      : this.search.matches(query);
    return matches.map((match) => ({ ...match, node: this.nodes[match.place] }));
  }

  /** Return the label with exactly this name, if there is one. */
  named(text) {
    const name = text.trim().toLowerCase();
    return this.leaves.find((leaf) => leaf.name.toLowerCase() === name);
  }
}

/** Return the nodes from this one's parent up to the root. */
export function ancestors(node) {
  return node.parent ? [node.parent, ...ancestors(node.parent)] : [];
}

/** Return how the event log names a node. */
export function eventDetail(node) {
  return node.isLeaf ? { label: node.label } : { category: node.name };
}
