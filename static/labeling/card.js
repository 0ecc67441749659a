// The card that shows a label's picture and definition. It has a place of its own, so that it
// covers nothing and stays until another label is pointed at.

import { exampleFactor } from "../blocks/picture.js";
import { byId, naming } from "../studies/dom.js";
import { log, moment } from "../studies/events.js";
import { t, tn } from "../studies/language.js";
import { eventDetail } from "./labels.js";

const MIN_HOVER_MS = 200;

function titleOf({ name, isLeaf, leafCount }) {
  return isLeaf ? name : tn("{name} ({count} label)", "{name} ({count} labels)", leafCount, { name });
}

export class Card {
  #hover = null;

  constructor(labels) {
    this.labels = labels;
    byId("card-picture").addEventListener("load", ({ target }) => {
      target.classList.remove("stale");
      // The card's own size decides how large the picture is.
      target.classList.toggle("enlarged", exampleFactor(target) > 1);
    });
  }

  /** Show `node` while `element` has the pointer or the focus. */
  follow(element, node, place) {
    // Not pointerenter, which also fires when a new list appears under a resting pointer.
    for (const start of ["pointermove", "focus"])
      element.addEventListener(start, () => this.show(node, place));
    for (const end of ["pointerleave", "blur"]) {
      element.addEventListener(end, () => this.#hover?.node === node && this.endHover());
    }
  }

  show(node, place) {
    if (this.#hover?.node === node) return;
    this.endHover();
    this.#hover = { node, place, when: moment(), since: performance.now() };
    this.fill(node);
  }

  endHover() {
    const hover = this.#hover;
    this.#hover = null;
    const duration = hover ? performance.now() - hover.since : 0;
    if (duration >= MIN_HOVER_MS)
      log("hover", { ...eventDetail(hover.node), place: hover.place }, hover.when, duration);
  }

  clear() {
    this.endHover();
    this.fill(null);
  }

  /** Show a label or a category, or with null the hint. */
  fill(node) {
    const picture = byId("card-picture");
    picture.hidden = !(node?.isLeaf && this.labels.hasPictures);
    if (!picture.hidden && picture.getAttribute("src") !== `labels/${node.label}/`) {
      // Until it loads, the browser would show the last label's picture beside this name.
      picture.classList.add("stale");
      picture.src = `labels/${node.label}/`;
      picture.alt = t("An example of {name}", { name: node.name });
    }
    byId("card").classList.toggle("empty", !node);
    byId("card-hint").hidden = Boolean(node);
    byId("card-name").textContent = node ? titleOf(node) : "";
    byId("card-definition").textContent = node?.definition ?? "";
    const names = node?.synonyms.join(", ");
    const synonyms = names ? naming(t("Also: {names}"), { names }) : [];
    byId("card-synonyms").replaceChildren(...synonyms);
  }
}
