// A bar chart, as a table. The bars start at a line for zero, and those below it run the other way.

import { t } from "../studies/language.js";

const numbers = new Intl.NumberFormat(document.documentElement.lang, { maximumSignificantDigits: 3 });

export function draw({ bars }) {
  const values = bars.map(([, value]) => value);
  const low = Math.min(0, ...values);
  const span = Math.max(0, ...values) - low || 1;
  const table = Object.assign(document.createElement("table"), { className: "bars" });
  table.setAttribute("aria-label", t("Bar chart"));
  table.setAttribute("translate", "no");
  table.style.setProperty("--zero", -low / span);
  for (const [name, value] of bars) {
    const row = table.insertRow();
    row.append(Object.assign(document.createElement("th"), { scope: "row", textContent: name }));
    const track = Object.assign(row.insertCell(), { className: value < 0 ? "track against" : "track" });
    track.style.setProperty("--start", (Math.min(0, value) - low) / span);
    track.style.setProperty("--length", Math.abs(value) / span);
    row.insertCell().textContent = numbers.format(value);
  }
  return table;
}
