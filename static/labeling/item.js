// The frame that holds the item, a picture or a text: load it, and tell when it has been painted.

import { byId, clicked } from "../studies/dom.js";
import { log } from "../studies/events.js";
import { attempt } from "../studies/network.js";

const EXAMPLE_SIDE = 200;
const frame = byId("frame");
const stimulus = byId("stimulus");
const settings = byId("trial").dataset;
let onScreen = null;

export const isText = settings.itemKind === "text";
export const pictureBox = { width: Number(settings.pictureWidth), height: Number(settings.pictureHeight) };

for (const [side, pixels] of Object.entries(pictureBox))
  byId("trial").style.setProperty(`--picture-${side}`, `${pixels}px`);
for (const how of isText ? ["dragstart"] : ["dragstart", "contextmenu"])
  stimulus.addEventListener(how, () => log("picture_copy", { how }));
// A right click on a text hands over what is selected. With no selection it hands over nothing.
for (const how of isText ? ["copy", "contextmenu"] : ["copy"])
  document.addEventListener(how, () => isSelected() && log("picture_copy", { how }));
if (!isText) new ResizeObserver(fit).observe(frame);

function isSelected() {
  const selection = getSelection();
  return !stimulus.hidden && !selection.isCollapsed && selection.containsNode(stimulus, true);
}

/** Return the whole number by which a small picture is enlarged, if it `fits` so many times, or else 1. */
const wholeFactor = (fits) => ("enlarge" in settings ? Math.max(1, Math.floor(fits)) : 1);

/** Return that number for a label's example picture. */
export const exampleFactor = (picture) =>
  wholeFactor(EXAMPLE_SIDE / Math.max(picture.naturalWidth, picture.naturalHeight));

/** Size the picture, which is a canvas in a timed look. Only a small window makes the frame smaller. */
export function fit() {
  const width = stimulus.naturalWidth ?? stimulus.width;
  const height = stimulus.naturalHeight ?? stimulus.height;
  if (!width) return;
  const fits = Math.min(frame.clientWidth / width, frame.clientHeight / height);
  const scale = Math.min(fits, wholeFactor(fits));
  stimulus.classList.toggle("enlarged", scale > 1);
  stimulus.style.width = `${scale * width}px`;
}

/** Show one part of the frame, and hide the others. */
export function showOnly(id) {
  onScreen = null;
  for (const part of frame.children) part.hidden = part.id !== id;
}

/** Resolves when the next frame is painted, which in a hidden tab is when it is shown again. */
export function painted() {
  return new Promise((resolve) => requestAnimationFrame(() => resolve(performance.now())));
}

async function load({ picture, text }) {
  if (text) {
    stimulus.textContent = await (await attempt(text)).text();
    return;
  }
  stimulus.removeAttribute("src");
  stimulus.src = picture;
  await stimulus.decode();
  fit();
}

export const isOnScreen = (trial) => trial.position === onScreen;

/**
 * Show a trial's item, or the label that an attention check asks for, or that a timed look is over.
 * Resolves to the time of painting, or to null if it failed and the participant wants another try.
 */
export async function showItem(trial, labels) {
  if (trial.requested_label !== null) {
    byId("request").querySelector("strong").textContent = labels.leaves[trial.requested_label].name;
    showOnly("request");
  } else if (trial.look_ms) {
    showOnly("veil");
  } else {
    showOnly("loading");
    try {
      await load(trial);
    } catch {
      log("picture_failed");
      showOnly("picture-failed");
      await clicked("retry");
      return null;
    }
    showOnly("stimulus");
    stimulus.scrollTop = 0;
  }
  onScreen = trial.position;
  return painted();
}

export function drawnSize() {
  const { width, height } = stimulus.getBoundingClientRect();
  const rounded = (value) => Math.round(value * 100) / 100;
  return {
    drawn_width: rounded(width),
    drawn_height: rounded(height),
    pixel_ratio: rounded(devicePixelRatio),
  };
}
