// The overlay that holds the tree: opened by a keyword search, or bottom-up from a prediction.

import { byId, naming } from "../../../studies/dom.js";
import { log, moment } from "../../../studies/events.js";
import { t } from "../../../studies/language.js";
import { Tree } from "./tree.js";

const MAX_MATCHES = 150;
const MAX_LOOSE_MATCHES = 12;

function categoriesIn(node) {
  return node.isLeaf ? [] : [node, ...node.children.flatMap(categoriesIn)];
}

export class Overlay {
  #visit = null;
  #matches = [];
  #current = 0;

  /** `handlers` has `isAllowed(leaf)` and `onChoose(leaf, foundBy)`. */
  constructor(labels, card, handlers) {
    Object.assign(this, { labels, card });
    this.tree = new Tree(labels, card, {
      isAllowed: handlers.isAllowed,
      onChoose: (leaf) => {
        const { by } = this.#visit;
        this.close();
        handlers.onChoose(leaf, by);
      },
    });
    byId("close-overlay").addEventListener("click", () => this.#dismiss());
    byId("next-match").addEventListener("click", () => this.#goTo(this.#current + 1));
    document.addEventListener("keydown", (event) => event.key === "Escape" && this.#dismiss());
  }

  openKeyword(text) {
    const found = this.labels.find(text);
    // A match by category or definition is shown only where nothing matches by name, or if it is
    // among the very best.
    const shown = found.filter(
      (match, place) => match.named || (!found[0].whole && place < MAX_LOOSE_MATCHES),
    );
    const matches = shown.slice(0, MAX_MATCHES).map((match) => match.node);
    const open = shown.flatMap(({ node, whole }) => (whole ? this.#members(node) : []));
    const title = text.trim()
      ? naming(matches.length ? t("Matches for “{words}”") : t("No match for “{words}”"), {
          words: text.trim(),
        })
      : [t("All labels")];
    this.#open(title, matches, matches.length ? open : [this.labels.root], { by: "keyword", text });
  }

  openCategory(node) {
    this.#open(naming(t("Labels in “{name}”"), node), [node], this.#members(node), {
      by: "keyword",
      text: node.name,
    });
  }

  openFrom(leaf) {
    this.#open(naming(t("Around “{name}”"), leaf), [leaf], [leaf.parent], {
      by: "bottom_up",
      label: leaf.label,
    });
  }

  close() {
    if (!this.#visit) return;
    this.card.endHover();
    log("tree_close", {}, moment(), performance.now() - this.#visit.since);
    this.#visit = null;
    this.#setOpen(false);
  }

  /** Return the categories to open for `node`: all of them, unless that would show too many labels. */
  #members(node) {
    return node.leafCount <= MAX_MATCHES ? categoriesIn(node) : [node];
  }

  #open(title, matches, open, detail) {
    const opener = document.activeElement;
    this.close();
    log("tree_open", detail);
    this.#visit = { by: detail.by, since: performance.now(), opener };
    this.#matches = matches;
    byId("overlay-title").replaceChildren(...title);
    byId("next-match").hidden = matches.length < 2;
    this.#setOpen(true);
    this.tree.show(matches, open);
    this.#goTo(0);
  }

  #goTo(place) {
    this.#current = place % Math.max(1, this.#matches.length);
    byId("next-match").textContent = t("Next match ({number} of {total})", {
      number: this.#current + 1,
      total: this.#matches.length,
    });
    this.tree.goTo(this.#matches[this.#current] ?? this.labels.root);
  }

  #dismiss() {
    const opener = this.#visit?.opener;
    this.close();
    opener?.focus();
  }

  #setOpen(isOpen) {
    byId("overlay").hidden = !isOpen;
    byId("trial").classList.toggle("browsing", isOpen);
  }
}
