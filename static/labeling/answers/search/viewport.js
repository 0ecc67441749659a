// Pan and zoom for the tree.

import { byId } from "../../../studies/dom.js";
import { log } from "../../../studies/events.js";

const SCALES = [0.6, 0.7, 0.85, 1, 1.2, 1.45];
const DRAG_STARTS_PX = 5;
// Firefox has had `zoom` only since version 126, and the tree is usable without it.
const CAN_ZOOM = CSS.supports("zoom", "2");

export class Viewport {
  #box = byId("viewport");
  #scale = SCALES.indexOf(1);
  #dragged = false;
  #byHand = false;

  constructor() {
    for (const id of ["zoom-in", "zoom-out"]) byId(id).hidden = !CAN_ZOOM;
    byId("zoom-in").addEventListener("click", () => this.zoom(1));
    byId("zoom-out").addEventListener("click", () => this.zoom(-1));
    this.#box.addEventListener("wheel", (event) => this.#wheel(event), { passive: false });
    this.#box.addEventListener("pointerdown", (event) => this.#press(event));
    // A drag that ends on a label must not choose it.
    this.#box.addEventListener("click", (event) => this.#dragged && event.stopPropagation(), true);
    let resting;
    this.#box.addEventListener("scroll", () => {
      clearTimeout(resting);
      resting = setTimeout(() => this.#rested(), 250);
    });
  }

  zoom(by) {
    const from = SCALES[this.#scale];
    this.#scale = Math.min(Math.max(this.#scale + by, 0), SCALES.length - 1);
    const to = SCALES[this.#scale];
    if (to === from || !CAN_ZOOM) return;
    const { scrollLeft, scrollTop, clientWidth, clientHeight } = this.#box;
    byId("tree").style.zoom = to;
    this.#box.scrollTo(
      ((scrollLeft + clientWidth / 2) * to) / from - clientWidth / 2,
      ((scrollTop + clientHeight / 2) * to) / from - clientHeight / 2,
    );
    log("tree_zoom", { scale: to });
  }

  /** Bring `element` into view, with as much of `around` as fits and of what leads up to it. */
  reveal(element, around) {
    this.#byHand = false;
    const [view, wanted, target] = [this.#box, around, element].map((each) => each.getBoundingClientRect());
    const { clientWidth, clientHeight } = this.#box;
    const left = Math.min(wanted.right + 16 - view.left - clientWidth, target.left - 48 - view.left);
    const top =
      Math.min(wanted.top - Math.max(12, (clientHeight - wanted.height) / 2), target.top - 12) - view.top;
    this.#box.scrollBy(left, top);
    element.scrollIntoView({ block: "nearest", inline: "nearest" });
  }

  #wheel(event) {
    this.#byHand = true;
    if (!event.ctrlKey) return;
    event.preventDefault();
    this.zoom(-Math.sign(event.deltaY));
  }

  #press(down) {
    this.#dragged = false;
    this.#byHand = true;
    if (down.pointerType !== "mouse" || down.button !== 0 || down.target === this.#box) return;
    const { scrollLeft, scrollTop } = this.#box;
    const dragging = new AbortController();
    const move = (event) => {
      const [x, y] = [event.clientX - down.clientX, event.clientY - down.clientY];
      this.#dragged ||= Math.hypot(x, y) > DRAG_STARTS_PX;
      if (this.#dragged) this.#box.scrollTo(scrollLeft - x, scrollTop - y);
    };
    addEventListener("pointermove", move, { signal: dragging.signal });
    addEventListener("pointerup", () => dragging.abort(), { signal: dragging.signal });
  }

  #rested() {
    if (this.#byHand && this.#box.clientWidth) {
      log("tree_pan", { x: Math.round(this.#box.scrollLeft), y: Math.round(this.#box.scrollTop) });
    }
  }
}
