// Show the label tree as a network that grows to the right, and move through it as an ARIA tree.

import { byId, fromTemplate } from "../../../studies/dom.js";
import { log } from "../../../studies/events.js";
import { ancestors } from "../../labels.js";
import { Viewport } from "./viewport.js";

export class Tree {
  #tree = byId("tree");
  #viewport = new Viewport();
  #matches = new Set();
  #onPath = new Set();
  // A category in `#open` shows all its members. One that is only in `#onPath` shows those on a path.
  #open = new Set();
  #closed = new Set();
  #items = new Map();

  /** `handlers` has `isAllowed(leaf)` and `onChoose(leaf)`. */
  constructor(labels, card, handlers) {
    Object.assign(this, { labels, card, handlers });
  }

  /** Highlight `matches` and their paths, show all members of `open`, and collapse the rest. */
  show(matches, open) {
    this.#matches = new Set(matches);
    this.#onPath = new Set(matches.flatMap((node) => [node, ...ancestors(node)]));
    this.#open = new Set(open);
    this.#closed = new Set();
    this.#render();
  }

  /** Move the focus to `node`, and bring it into view with its siblings or its members. */
  goTo(node) {
    if (ancestors(node).some((category) => this.#closed.has(category))) {
      for (const category of ancestors(node)) this.#closed.delete(category);
      this.#render();
    }
    const item = this.#focus(node);
    this.#viewport.reveal(item, this.#items.get(node.isLeaf ? node.parent : node).parentElement);
  }

  #shown(node) {
    if (this.#closed.has(node)) return [];
    return this.#open.has(node) ? node.children : node.children.filter((child) => this.#onPath.has(child));
  }

  #render() {
    this.#items = new Map();
    this.#tree.replaceChildren(this.#branch(this.labels.root, 1, [this.labels.root]));
  }

  #branch(node, level, siblings) {
    const shown = this.#shown(node);
    const more = node.children.length - shown.length;
    const count = node.isLeaf ? "" : more === 0 ? "−" : `+${more}`;
    const branch = fromTemplate("branch", { name: node.name, count });
    const item = branch.firstElementChild;
    this.#items.set(node, item);
    item.classList.add(node.isLeaf ? "leaf" : "category");
    item.classList.toggle("match", this.#matches.has(node));
    branch.classList.toggle("on-path", this.#onPath.has(node));
    item.setAttribute("aria-level", level);
    item.setAttribute("aria-setsize", siblings.length);
    item.setAttribute("aria-posinset", siblings.indexOf(node) + 1);
    if (!node.isLeaf) item.setAttribute("aria-expanded", shown.length > 0);
    else if (!this.handlers.isAllowed(node)) item.setAttribute("aria-disabled", true);
    item.addEventListener("click", () => this.#activate(node));
    item.addEventListener("keydown", (event) => this.#key(event, node));
    this.card.follow(item, node, "tree");
    if (shown.length) {
      const members = document.createElement("div");
      members.className = "members";
      members.append(...shown.map((child) => this.#branch(child, level + 1, shown)));
      branch.append(members);
    }
    return branch;
  }

  #activate(node) {
    if (!node.isLeaf) this.#expand(node, this.#shown(node).length < node.children.length);
    else if (this.handlers.isAllowed(node)) this.handlers.onChoose(node);
  }

  #expand(node, isOpening) {
    const before = this.#items.get(node).getBoundingClientRect();
    (isOpening ? this.#open : this.#closed).add(node);
    (isOpening ? this.#closed : this.#open).delete(node);
    this.#render();
    log(isOpening ? "tree_expand" : "tree_collapse", { category: node.name });
    const item = this.#focus(node);
    byId("viewport").scrollBy(0, item.getBoundingClientRect().top - before.top);
    if (isOpening) this.#viewport.reveal(item, item.parentElement);
  }

  #focus(node) {
    for (const item of this.#items.values()) item.tabIndex = -1;
    const item = this.#items.get(node);
    item.tabIndex = 0;
    item.focus({ preventScroll: true });
    return item;
  }

  #key(event, node) {
    const nodes = [...this.#items.keys()];
    const step = (target) =>
      target && this.#focus(target).scrollIntoView({ block: "nearest", inline: "nearest" });
    const shown = this.#shown(node);
    const action = {
      ArrowDown: () => step(nodes[nodes.indexOf(node) + 1]),
      ArrowUp: () => step(nodes[nodes.indexOf(node) - 1]),
      ArrowRight: () => (shown.length < node.children.length ? this.#expand(node, true) : step(shown[0])),
      ArrowLeft: () =>
        shown.length === node.children.length && !node.isLeaf ? this.#expand(node, false) : step(node.parent),
      Home: () => step(nodes[0]),
      End: () => step(nodes.at(-1)),
      Enter: () => this.#activate(node),
      " ": () => this.#activate(node),
      "+": () => this.#viewport.zoom(1),
      "-": () => this.#viewport.zoom(-1),
    }[event.key];
    if (!action || event.ctrlKey || event.metaKey || event.altKey) return;
    event.preventDefault();
    action();
  }
}
