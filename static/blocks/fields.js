// A small table: an item's fields, each with its heading.

import { t } from "../studies/language.js";

export function draw({ rows }) {
  const table = Object.assign(document.createElement("table"), { className: "fields", dir: "auto" });
  table.setAttribute("aria-label", t("The [item] to label"));
  table.setAttribute("translate", "no");
  for (const [heading, value] of rows) {
    const row = table.insertRow();
    row.append(Object.assign(document.createElement("th"), { scope: "row", textContent: heading }));
    row.insertCell().textContent = value;
  }
  return table;
}
