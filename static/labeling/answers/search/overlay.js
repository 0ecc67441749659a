// The overlay that holds the tree: opened by a keyword search, or bottom-up from a prediction.

import { byId, naming } from "../../../studies/dom.js";
import { log, moment } from "../../../studies/events.js";
import { t } from "../../../studies/language.js";
import { endHover } from "../../card.js";
import { form } from "../form.js";
import { goTo, showTree } from "./tree.js";

const MAX_MATCHES = 150;
const MAX_LOOSE_MATCHES = 12;
// While the overlay is open: `since` when, its `opener`, its `matches` and the `number` of the one in view.
let visit = null;

const categoriesIn = (node) => (node.isLeaf ? [] : [node, ...node.children.flatMap(categoriesIn)]);
/** Return the categories to open for `node`: all of them, unless that would show too many labels. */
const toOpen = (node) => (node.leafCount > MAX_MATCHES ? [node] : categoriesIn(node));

export function openKeyword(text) {
  const found = form.labels.find(text);
  // A match by category or definition is shown only if no name matches whole, and it is among the best.
  const shown = found.filter((match, place) => match.named || (!found[0].whole && place < MAX_LOOSE_MATCHES));
  const matches = shown.slice(0, MAX_MATCHES).map((match) => match.node);
  const categories = shown.flatMap(({ node, whole }) => (whole ? toOpen(node) : []));
  const words = text.trim();
  const sentence = matches.length ? t("Matches for “{words}”") : t("No match for “{words}”");
  const title = words ? naming(sentence, { words }) : [t("All labels")];
  openOverlay(title, matches, matches.length ? categories : [form.labels.root], { by: "keyword", text });
}

export function openCategory(node) {
  const title = naming(t("Labels in “{name}”"), node);
  openOverlay(title, [node], toOpen(node), { by: "keyword", text: node.name });
}

export function openAround(leaf) {
  const title = naming(t("Around “{name}”"), leaf);
  openOverlay(title, [leaf], [leaf.parent], { by: "bottom_up", label: leaf.label });
}

function openOverlay(title, matches, categories, detail) {
  const opener = document.activeElement;
  closeOverlay();
  log("tree_open", detail);
  visit = { since: performance.now(), opener, matches, number: 0 };
  byId("overlay-title").replaceChildren(...title);
  byId("next-match").hidden = matches.length < 2;
  setOpen(true);
  showTree(matches, categories, (leaf) => {
    closeOverlay();
    form.choose(leaf, detail.by);
  });
  nextMatch();
}

export function closeOverlay() {
  if (!visit) return;
  endHover();
  log("tree_close", {}, moment(), performance.now() - visit.since);
  visit = null;
  setOpen(false);
}

function setOpen(isOpen) {
  byId("overlay").hidden = !isOpen;
  byId("trial").classList.toggle("browsing", isOpen);
}

function nextMatch() {
  const total = visit.matches.length;
  visit.number = visit.number < total ? visit.number + 1 : 1;
  byId("next-match").textContent = t("Next match ({number} of {total})", { number: visit.number, total });
  goTo(visit.matches[visit.number - 1] ?? form.labels.root);
}

function dismiss() {
  const opener = visit?.opener;
  closeOverlay();
  opener?.focus();
}

byId("next-match").addEventListener("click", nextMatch);
byId("close-overlay").addEventListener("click", dismiss);
document.addEventListener("keydown", (event) => event.key === "Escape" && dismiss());
