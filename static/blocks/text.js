// A text: an item, or a note under the advice.

import { element } from "../studies/dom.js";
import { t } from "../studies/language.js";

const SHORT_CHARACTERS = 240;

export function draw({ text }, { frame }) {
  const region = { role: "region", dir: "auto", translate: "no" };
  if (!frame) return element("div", { ...region, class: "item-note", "aria-label": t("Note") }, text);
  const item = { class: "text scrolls", tabindex: 0, "aria-label": t("The [item] to label") };
  if (text.length <= SHORT_CHARACTERS) item.class += " short";
  return element("div", { ...region, ...item }, text);
}
