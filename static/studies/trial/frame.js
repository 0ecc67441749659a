// The frame that holds a trial's item: draw its blocks, and tell when they have been painted.

import { byId, clicked } from "../dom.js";
import { log } from "../events.js";
import { rounded } from "./exposure.js";

const frame = byId("frame");
const item = byId("item");
const settings = byId("trial").dataset;
const kinds = {};
let onScreen = null;

export const pictureBox = { width: Number(settings.pictureWidth), height: Number(settings.pictureHeight) };

for (const [side, pixels] of Object.entries(pictureBox))
  byId("trial").style.setProperty(`--picture-${side}`, `${pixels}px`);
// A drag or a right click hands over a picture, or else the text that is selected.
for (const how of ["copy", "contextmenu", "dragstart"])
  document.addEventListener(how, ({ target }) => {
    const selection = getSelection();
    const isSelected = !item.hidden && !selection.isCollapsed && selection.containsNode(item, true);
    if (target.matches?.("img") ? item.contains(target) : isSelected) log("picture_copy", { how });
  });

/** Load the module of each kind of block that this page may need, while the network is there. */
export function loadBlockKinds() {
  const load = async (kind) => (kinds[kind] = await import(`../../blocks/${kind}.js`));
  return Promise.all(settings.blockKinds.split(" ").map(load));
}

/**
 * Resolve to an element for each block, ready to be painted. A kind's module exports `draw(block, place)`.
 * `place` has the `frame` for an item's blocks, and the answer's `form` for those of advice.
 */
export const drawBlocks = (blocks, place) =>
  Promise.all(blocks.map((block) => kinds[block.kind].draw(block, place)));

/** Put an item's blocks in the frame, without showing them yet. The first is the one that is measured. */
export async function holdItem(blocks) {
  const elements = await drawBlocks(blocks, { frame });
  elements[0]?.setAttribute("id", "stimulus");
  item.replaceChildren(...elements);
}

/** Show one part of the frame, and hide the others. */
export function showOnly(id) {
  onScreen = null;
  for (const part of frame.children) part.hidden = part.id !== id;
}

export const isOnScreen = (trial) => trial.position === onScreen;

/**
 * Show a trial's item, or that a timed look is over, once what loads `alongside` is ready too. Resolves to
 * the time of painting, which a hidden tab puts off, or to null if the participant wants another try.
 */
export async function showItem(trial, alongside) {
  const isNew = !isOnScreen(trial);
  if (isNew) showOnly(trial.item.length ? "loading" : "veil");
  try {
    await Promise.all([isNew && holdItem(trial.item), alongside]);
  } catch {
    log("picture_failed");
    showOnly("picture-failed");
    await clicked("retry");
    return null;
  }
  showOnly(trial.item.length ? "item" : "veil");
  onScreen = trial.position;
  return new Promise((resolve) => requestAnimationFrame(() => resolve(performance.now())));
}

export function drawnSize() {
  const { width = 0, height = 0 } = byId("stimulus")?.getBoundingClientRect() ?? {};
  return {
    drawn_width: rounded(width),
    drawn_height: rounded(height),
    pixel_ratio: rounded(devicePixelRatio),
  };
}
