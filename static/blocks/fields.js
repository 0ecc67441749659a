// A small table: an item's fields, each with its heading.

import { element } from "../studies/dom.js";
import { t } from "../studies/language.js";

const row = ([name, value]) =>
  element("tr", {}, element("th", { scope: "row" }, name), element("td", {}, value));

export function draw({ rows }) {
  const box = { class: "fields scrolls", tabindex: 0, role: "group", "aria-label": t("The [item] to label") };
  return element("div", box, element("table", { dir: "auto", translate: "no" }, ...rows.map(row)));
}
