// The answer field's list of suggestions, as an ARIA combobox.

import { byId, fromTemplate, isComposing } from "../../../studies/dom.js";
import { log, moment } from "../../../studies/events.js";
import { tn } from "../../../studies/language.js";

const MAX_SUGGESTIONS = 200;
const MAX_CATEGORIES = 2;
const QUERY_PAUSE_MS = 400;

export class Dropdown {
  #field = byId("query");
  #list = byId("suggestions");
  #nodes = [];
  #active = -1;
  #unlogged = null;

  /** `handlers` has `isAllowed(leaf)`, `onType(results)` and `onPick(node)`. */
  constructor(labels, card, handlers) {
    Object.assign(this, { labels, card, handlers });
    this.#field.addEventListener("input", () => this.#typed());
    this.#field.addEventListener("keydown", (event) => this.#key(event));
    this.#field.addEventListener("blur", () => this.close());
    // Keeps the focus in the field while the list is clicked or scrolled.
    this.#list.addEventListener("mousedown", (event) => event.preventDefault());
  }

  close() {
    this.#logQuery();
    if (!this.#list.hidden) this.card.endHover();
    this.#render([]);
  }

  #typed() {
    this.#open();
    this.handlers.onType(this.#nodes.length);
    clearTimeout(this.#unlogged?.timer);
    this.#unlogged = {
      detail: { text: this.#field.value, results: this.#nodes.length },
      when: moment(),
      timer: setTimeout(() => this.#logQuery(), QUERY_PAUSE_MS),
    };
  }

  #logQuery() {
    if (this.#unlogged?.detail.text) log("query", this.#unlogged.detail, this.#unlogged.when);
    this.#unlogged = null;
  }

  #open() {
    // The paper's dropdown has labels only.
    let categories = this.labels.isPlain ? 0 : MAX_CATEGORIES;
    const offered = ({ node, named }) =>
      node.isLeaf ? this.handlers.isAllowed(node) : named && categories-- > 0;
    const matches = this.labels.find(this.#field.value).filter(offered);
    this.#render(matches.slice(0, MAX_SUGGESTIONS).map((match) => match.node));
  }

  #render(nodes) {
    this.#nodes = nodes;
    this.#active = -1;
    this.#list.replaceChildren(...nodes.map((node, place) => this.#option(node, place)));
    this.#list.hidden = nodes.length === 0;
    if (nodes.length) this.#list.scrollTop = 0;
    this.#field.setAttribute("aria-expanded", nodes.length > 0);
    this.#field.removeAttribute("aria-activedescendant");
  }

  #option(node, place) {
    const where = node.isLeaf
      ? node.parent.name
      : tn("category: see its {count} label ›", "category: see its {count} labels ›", node.leafCount);
    const option = fromTemplate("suggestion", { name: node.name, where });
    if (node.isLeaf) option.querySelector(".where").setAttribute("translate", "no");
    option.id = `suggestion-${place}`;
    option.classList.toggle("category", !node.isLeaf);
    option.addEventListener("click", () => this.#pick(node));
    this.card.follow(option, node, "dropdown");
    return option;
  }

  #pick(node) {
    this.close();
    this.handlers.onPick(node);
  }

  #key(event) {
    const move = { ArrowDown: 1, ArrowUp: -1 }[event.key];
    if (isComposing(event) || (!move && this.#list.hidden)) return;
    if (move) this.#move(move);
    else if (event.key === "Escape") this.close();
    // A first Enter only marks the best suggestion, so that two in a row can't submit it unseen.
    else if (event.key === "Enter" && this.#active < 0) this.#move(1);
    else if (event.key === "Enter") this.#pick(this.#nodes[this.#active]);
    else return;
    event.preventDefault();
    event.stopPropagation();
  }

  #move(by) {
    if (this.#list.hidden) this.#open();
    if (this.#list.hidden) return;
    this.#list.children[this.#active]?.setAttribute("aria-selected", false);
    this.#active = Math.min(Math.max(this.#active + by, 0), this.#nodes.length - 1);
    const option = this.#list.children[this.#active];
    option.setAttribute("aria-selected", true);
    option.scrollIntoView({ block: "nearest" });
    this.#field.setAttribute("aria-activedescendant", option.id);
    this.card.show(this.#nodes[this.#active], "dropdown");
  }
}
