// A small table: an item's fields, each with its heading.

import { t } from "../studies/language.js";

export function draw({ rows }) {
  const box = Object.assign(document.createElement("div"), { className: "fields scrolls", tabIndex: 0 });
  box.setAttribute("role", "group");
  box.setAttribute("aria-label", t("The [item] to label"));
  box.setAttribute("translate", "no");
  const table = box.appendChild(Object.assign(document.createElement("table"), { dir: "auto" }));
  for (const [heading, value] of rows) {
    const row = table.insertRow();
    row.append(Object.assign(document.createElement("th"), { scope: "row", textContent: heading }));
    row.insertCell().textContent = value;
  }
  return box;
}
