// A text: an item, or a note under the advice.

import { log } from "../studies/events.js";
import { t } from "../studies/language.js";

const SHORT_CHARACTERS = 240;

export function draw({ text }, { frame }) {
  const element = document.createElement("div");
  Object.assign(element, { textContent: text, className: "item-note", dir: "auto" });
  if (frame) Object.assign(element, { className: "text scrolls", tabIndex: 0 });
  element.classList.toggle("short", text.length <= SHORT_CHARACTERS);
  element.setAttribute("role", "region");
  element.setAttribute("aria-label", frame ? t("The [item] to label") : t("Note"));
  element.setAttribute("translate", "no");
  if (frame) element.addEventListener("dragstart", () => log("picture_copy", { how: "dragstart" }));
  return element;
}
