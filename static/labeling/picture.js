// Load the stimulus, and tell when it has been painted.

import { byId } from "../studies/dom.js";
import { log } from "../studies/events.js";

const PARTS = ["stimulus", "loading", "request", "picture-failed"];
const EXAMPLE_SIDE = 200;
const image = byId("stimulus");
const settings = byId("trial").dataset;

for (const how of ["dragstart", "contextmenu"])
  image.addEventListener(how, () => log("picture_copy", { how }));
document.addEventListener("copy", () => {
  if (getSelection().containsNode(image, true)) log("picture_copy", { how: "copy" });
});

/** Return the whole number by which a small picture is enlarged to fit a box, or 1 if it stays as it is. */
function factorFor({ naturalWidth, naturalHeight }, width, height) {
  const fitting = Math.floor(Math.min(width / naturalWidth, height / naturalHeight));
  return "enlarge" in settings ? Math.max(1, fitting) : 1;
}

/** Return that number for a label's example picture. */
export const exampleFactor = (picture) => factorFor(picture, EXAMPLE_SIDE, EXAMPLE_SIDE);

/** Show each pixel of a picture as a sharp square of `factor` × `factor`. */
export function enlarge(picture, factor) {
  picture.classList.toggle("enlarged", factor > 1);
  picture.style.width = factor > 1 ? `${factor * picture.naturalWidth}px` : "";
}

function showOnly(part) {
  for (const id of PARTS) byId(id).hidden = id !== part;
}

/** Resolves when the next frame is painted, which in a hidden tab is when it is shown again. */
function painted() {
  return new Promise((resolve) => requestAnimationFrame(() => resolve(performance.now())));
}

/** Resolves to the time of painting, or to null if it failed and the participant wants another try. */
export async function showPicture(url) {
  showOnly("loading");
  image.removeAttribute("src");
  image.src = url;
  try {
    await image.decode();
  } catch {
    log("picture_failed");
    showOnly("picture-failed");
    byId("retry").focus();
    await new Promise((resolve) => byId("retry").addEventListener("click", resolve, { once: true }));
    return null;
  }
  enlarge(image, factorFor(image, settings.pictureWidth, settings.pictureHeight));
  showOnly("stimulus");
  return painted();
}

/** Show an attention check, which names a label where the picture would be. */
export function showRequest(name) {
  byId("request").querySelector("strong").textContent = name;
  showOnly("request");
  return painted();
}

export function drawnSize() {
  const { width, height } = image.getBoundingClientRect();
  const rounded = (value) => Math.round(value * 100) / 100;
  return {
    drawn_width: rounded(width),
    drawn_height: rounded(height),
    pixel_ratio: rounded(devicePixelRatio),
  };
}
