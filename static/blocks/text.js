// A text: an item, or a note under the advice.

import { log } from "../studies/events.js";
import { t } from "../studies/language.js";

export function draw({ text }, { frame }) {
  const element = document.createElement("div");
  Object.assign(element, {
    textContent: text,
    className: frame ? "text" : "item-note",
    tabIndex: 0,
    dir: "auto",
  });
  element.setAttribute("role", "region");
  element.setAttribute("aria-label", frame ? t("The [item] to label") : t("Note"));
  element.setAttribute("translate", "no");
  if (frame) element.addEventListener("dragstart", () => log("picture_copy", { how: "dragstart" }));
  return element;
}
