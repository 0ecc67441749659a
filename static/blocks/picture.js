// A picture. In the frame it is shrunk to fit, or enlarged by a whole factor if the study asks for that.

import { byId, element } from "../studies/dom.js";
import { t } from "../studies/language.js";

/** Return the factor by which a picture is scaled to a box, and keep its pixels sharp if that is above 1. */
export function scaleTo(picture, width, height) {
  const fits = Math.min(width / picture.naturalWidth, height / picture.naturalHeight);
  const scale = Math.min(fits, "enlarge" in byId("trial").dataset ? Math.floor(fits) || 1 : 1);
  picture.classList.toggle("enlarged", scale > 1);
  return scale;
}

/** Size a picture. Only a small window makes the frame smaller. */
function fit(picture, frame) {
  const scale = scaleTo(picture, frame.clientWidth, Number.parseFloat(getComputedStyle(frame).minHeight));
  picture.style.width = `${scale * picture.naturalWidth}px`;
}

addEventListener("resize", () => {
  for (const picture of document.querySelectorAll("#frame .picture")) fit(picture, byId("frame"));
});

export async function draw({ files: [src], label = t("The [item] to label") }, { frame }) {
  // A picture that is decoded as it is painted can't come a frame late in a timed look.
  const picture = element("img", { class: "picture", alt: label, decoding: "sync", src });
  await picture.decode();
  if (frame) fit(picture, frame);
  return picture;
}
