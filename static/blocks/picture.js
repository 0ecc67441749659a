// A picture. In the frame it is shrunk to fit, or enlarged by a whole factor if the study asks for that.

import { byId } from "../studies/dom.js";
import { log } from "../studies/events.js";
import { t } from "../studies/language.js";

const EXAMPLE_SIDE = 200;

/** Return the whole number by which a small picture is enlarged, if it `fits` so many times, or else 1. */
const wholeFactor = (fits) => ("enlarge" in byId("trial").dataset ? Math.max(1, Math.floor(fits)) : 1);

/** Return that number for a label's example picture. */
export const exampleFactor = (picture) =>
  wholeFactor(EXAMPLE_SIDE / Math.max(picture.naturalWidth, picture.naturalHeight));

/** Size a picture. Only a small window makes the frame smaller. */
function fit(picture, frame) {
  const height = Number.parseFloat(getComputedStyle(frame).minHeight);
  const fits = Math.min(frame.clientWidth / picture.naturalWidth, height / picture.naturalHeight);
  const scale = Math.min(fits, wholeFactor(fits));
  picture.classList.toggle("enlarged", scale > 1);
  picture.style.width = `${scale * picture.naturalWidth}px`;
}

addEventListener("resize", () => {
  for (const picture of document.querySelectorAll("#item .picture")) fit(picture, byId("frame"));
});

export async function draw({ files, label = t("The [item] to label") }, { frame }) {
  // A picture that is decoded as it is painted can't come a frame late in a timed look.
  const picture = Object.assign(new Image(), { className: "picture", alt: label, decoding: "sync" });
  picture.src = files[0];
  await picture.decode();
  if (!frame) return picture;
  for (const how of ["dragstart", "contextmenu"])
    picture.addEventListener(how, () => log("picture_copy", { how }));
  fit(picture, frame);
  return picture;
}
