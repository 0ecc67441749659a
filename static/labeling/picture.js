// Load the stimulus, and tell when it has been painted.

import { byId } from "../studies/dom.js";
import { log } from "../studies/events.js";

const PARTS = ["stimulus", "loading", "request", "picture-failed"];
const image = byId("stimulus");

for (const how of ["dragstart", "contextmenu"])
  image.addEventListener(how, () => log("picture_copy", { how }));
document.addEventListener("copy", () => {
  if (getSelection().containsNode(image, true)) log("picture_copy", { how: "copy" });
});

function showOnly(part) {
  for (const id of PARTS) byId(id).hidden = id !== part;
}

/** Resolves when the next frame is drawn, which in a hidden tab is when it is shown again. */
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
  showOnly("stimulus");
  return painted();
}

/** An attention check names a label where the picture would be. */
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
