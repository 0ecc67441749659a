// The card that shows a label's picture and definition. It has a place of its own, so that it
// covers nothing and stays until another label is pointed at.

import { scaleTo } from "../blocks/picture.js";
import { byId, naming } from "../studies/dom.js";
import { log, moment } from "../studies/events.js";
import { t, tn } from "../studies/language.js";

export const EXAMPLE_SIDE = 200;
const MIN_HOVER_MS = 200;
const picture = byId("card-picture");
let hover = null;

picture.addEventListener("load", () => {
  picture.classList.remove("stale");
  // This only keeps small pictures sharp. The card's own size decides how large the picture is.
  scaleTo(picture, EXAMPLE_SIDE, EXAMPLE_SIDE);
});

/** Show `node` while `target` has the pointer or the focus. The event log calls the target's part `place`. */
export function follow(target, node, place) {
  // Not pointerenter, which also fires when a new list appears under a resting pointer.
  for (const start of ["pointermove", "focus"]) target.addEventListener(start, () => startHover(node, place));
  for (const end of ["pointerleave", "blur"])
    target.addEventListener(end, () => hover?.node === node && endHover());
}

export function startHover(node, place) {
  if (hover?.node === node) return;
  endHover();
  const detail = node.isLeaf ? { label: node.label, place } : { category: node.name, place };
  hover = { node, detail, when: moment(), since: performance.now() };
  fillCard(node);
}

export function endHover() {
  const duration = hover ? performance.now() - hover.since : 0;
  if (duration >= MIN_HOVER_MS) log("hover", hover.detail, hover.when, duration);
  hover = null;
}

/** Show a label or a category. With neither, show the hint. */
export function fillCard({ name = "", leafCount, definition = "", synonyms = [], picture: src } = {}) {
  picture.hidden = !src;
  if (src && picture.getAttribute("src") !== src) {
    // Until it loads, the browser would show the last label's picture beside this name.
    picture.classList.add("stale");
    Object.assign(picture, { src, alt: t("An example of {name}", { name }) });
  }
  byId("card").classList.toggle("empty", !name);
  byId("card-hint").hidden = Boolean(name);
  const counted = leafCount && tn("{name} ({count} label)", "{name} ({count} labels)", leafCount, { name });
  byId("card-name").textContent = counted || name;
  byId("card-definition").textContent = definition;
  const names = synonyms.join(", ");
  byId("card-synonyms").replaceChildren(...(names ? naming(t("Also: {names}"), { names }) : []));
}
