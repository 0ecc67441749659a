// The answer field's list of suggestions, as an ARIA combobox.

import { byId, fromTemplate, isComposing } from "../../../studies/dom.js";
import { log, moment } from "../../../studies/events.js";
import { tn } from "../../../studies/language.js";
import { endHover, follow, startHover } from "../../card.js";
import { form } from "../form.js";
import { openCategory } from "./overlay.js";

const MAX_SUGGESTIONS = 200;
const MAX_CATEGORIES = 2;
const QUERY_PAUSE_MS = 400;
const [field, list] = ["query", "suggestions"].map(byId);
let nodes = [];
let active = -1;
let unlogged = null;

/** Show the suggestions for what was typed, and return their number. The query is logged after a pause. */
export function suggest() {
  render(matches());
  clearTimeout(unlogged?.timer);
  const detail = { text: field.value, results: nodes.length };
  unlogged = { detail, when: moment(), timer: setTimeout(logQuery, QUERY_PAUSE_MS) };
  return nodes.length;
}

export function closeDropdown() {
  logQuery();
  if (!list.hidden) endHover();
  render([]);
}

function logQuery() {
  if (unlogged?.detail.text) log("query", unlogged.detail, unlogged.when);
  unlogged = null;
}

function matches() {
  // The paper's dropdown has labels only.
  let categories = form.labels.isPlain ? 0 : MAX_CATEGORIES;
  const isOffered = ({ node, named }) => (node.isLeaf ? form.isAllowed(node) : named && categories-- > 0);
  const offered = form.labels.find(field.value).filter(isOffered);
  return offered.slice(0, MAX_SUGGESTIONS).map((match) => match.node);
}

function render(shown) {
  [nodes, active] = [shown, -1];
  list.replaceChildren(...nodes.map(optionFor));
  list.hidden = nodes.length === 0;
  if (nodes.length) list.scrollTop = 0;
  field.setAttribute("aria-expanded", nodes.length > 0);
  field.removeAttribute("aria-activedescendant");
}

function optionFor(node, place) {
  const where = node.isLeaf
    ? node.parent.name
    : tn("category: see its {count} label ›", "category: see its {count} labels ›", node.leafCount);
  const option = fromTemplate("suggestion", { name: node.name, where });
  if (node.isLeaf) option.querySelector(".where").setAttribute("translate", "no");
  else option.classList.add("category");
  option.id = `suggestion-${place}`;
  option.addEventListener("click", () => pick(node));
  follow(option, node, "dropdown");
  return option;
}

function pick(node) {
  closeDropdown();
  if (node.isLeaf) form.choose(node, "dropdown");
  else openCategory(node);
}

function move(by) {
  if (list.hidden) render(matches());
  if (list.hidden) return;
  list.children[active]?.setAttribute("aria-selected", false);
  active = Math.min(Math.max(active + by, 0), nodes.length - 1);
  list.children[active].setAttribute("aria-selected", true);
  list.children[active].scrollIntoView({ block: "nearest" });
  field.setAttribute("aria-activedescendant", list.children[active].id);
  startHover(nodes[active], "dropdown");
}

field.addEventListener("keydown", (event) => {
  const by = { ArrowDown: 1, ArrowUp: -1 }[event.key];
  if (isComposing(event) || (!by && list.hidden)) return;
  // A first Enter only marks the best suggestion, so that two in a row can't submit it unseen.
  if (by || (event.key === "Enter" && active < 0)) move(by ?? 1);
  else if (event.key === "Enter") pick(nodes[active]);
  else if (event.key === "Escape") closeDropdown();
  else return;
  event.preventDefault();
  event.stopPropagation();
});
field.addEventListener("blur", closeDropdown);
// The focus stays in the field while the list is clicked or scrolled.
list.addEventListener("mousedown", (event) => event.preventDefault());
