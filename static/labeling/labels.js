// The label tree as the page holds it. It knows nothing of the trial, so no search can favour the
// model's prediction or the truth.

import { Search } from "./answers/search/matching.js";

export class Labels {
  leaves = [];

  constructor(index, isPlain) {
    this.isPlain = isPlain;
    this.search = new Search(index);
    this.nodes = index.nodes.map((node) => ({ ...node, children: [], isLeaf: node.label !== null }));
    this.root = this.nodes[0];
    for (const node of this.nodes) {
      node.parent = this.nodes[node.parent] ?? null;
      node.parent?.children.push(node);
      if (!node.isLeaf) continue;
      this.leaves[node.label] = node;
      node.picture = index.pictures && `labels/${node.label}/`;
      for (const category of ancestors(node)) category.leafCount = (category.leafCount ?? 0) + 1;
    }
  }

  /** Return the matches as `{node, named, whole}`, best first. */
  find(query) {
    const matches = this.isPlain ? this.search.plain(query) : this.search.matches(query);
    return matches.map((match) => ({ ...match, node: this.nodes[match.place] }));
  }

  /** Return the label with exactly this name, if there is one. */
  named(text) {
    return this.leaves.find((leaf) => leaf.name.toLowerCase() === text.trim().toLowerCase());
  }
}

/** Return the nodes from this one's parent up to the root. */
export const ancestors = (node) => (node.parent ? [node.parent, ...ancestors(node.parent)] : []);
