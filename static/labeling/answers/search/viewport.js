// Pan and zoom for the tree.

import { byId } from "../../../studies/dom.js";
import { log } from "../../../studies/events.js";

// Firefox has had `zoom` only since version 126, and the tree is usable without it.
const SCALES = CSS.supports("zoom", "2") ? [0.6, 0.7, 0.85, 1, 1.2, 1.45] : [1];
const DRAG_STARTS_PX = 5;
const REST_MS = 250;
const box = byId("viewport");
let scale = 1;
let isDragged = false;
let isByHand = false;
let resting;

export function zoom(by) {
  const next = SCALES[SCALES.indexOf(scale) + by];
  if (!next || !by) return;
  const [x, y] = [box.clientWidth / 2, box.clientHeight / 2];
  const [left, top] = [((box.scrollLeft + x) * next) / scale - x, ((box.scrollTop + y) * next) / scale - y];
  byId("tree").style.zoom = scale = next;
  box.scrollTo(left, top);
  log("tree_zoom", { scale });
}

/** Bring `item` into view, with as much of `around` as fits and of what leads up to it. */
export function bringIntoView(item, around) {
  isByHand = false;
  const [view, wanted, target] = [box, around, item].map((each) => each.getBoundingClientRect());
  const left = Math.min(wanted.right + 16 - box.clientWidth, target.left - 48);
  const top = Math.min(wanted.top - Math.max(12, (box.clientHeight - wanted.height) / 2), target.top - 12);
  box.scrollBy(left - view.left, top - view.top);
  item.scrollIntoView({ block: "nearest", inline: "nearest" });
}

function wheel(event) {
  isByHand = true;
  if (!event.ctrlKey) return;
  event.preventDefault();
  zoom(-Math.sign(event.deltaY));
}

function drag(down) {
  [isDragged, isByHand] = [false, true];
  if (down.pointerType !== "mouse" || down.button !== 0 || down.target === box) return;
  const { scrollLeft, scrollTop } = box;
  const move = (event) => {
    const [x, y] = [event.clientX - down.clientX, event.clientY - down.clientY];
    isDragged ||= Math.hypot(x, y) > DRAG_STARTS_PX;
    if (isDragged) box.scrollTo(scrollLeft - x, scrollTop - y);
  };
  addEventListener("pointermove", move);
  addEventListener("pointerup", () => removeEventListener("pointermove", move), { once: true });
}

function logPan() {
  const place = { x: Math.round(box.scrollLeft), y: Math.round(box.scrollTop) };
  if (isByHand && box.clientWidth) log("tree_pan", place);
}

for (const id of ["zoom-in", "zoom-out"]) {
  byId(id).hidden = SCALES.length === 1;
  byId(id).addEventListener("click", () => zoom(id === "zoom-in" ? 1 : -1));
}
box.addEventListener("wheel", wheel, { passive: false });
box.addEventListener("pointerdown", drag);
// A drag that ends on a label must not choose it.
box.addEventListener("click", (event) => isDragged && event.stopPropagation(), true);
box.addEventListener("scroll", () => {
  clearTimeout(resting);
  resting = setTimeout(logPan, REST_MS);
});
