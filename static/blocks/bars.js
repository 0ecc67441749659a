// A bar chart, as a table. The bars start at a line for zero, and those below it run the other way.

import { element } from "../studies/dom.js";
import { t } from "../studies/language.js";

const numbers = new Intl.NumberFormat(document.documentElement.lang, { maximumSignificantDigits: 3 });

export function draw({ bars }) {
  const values = bars.map(([, value]) => value);
  const low = Math.min(0, ...values);
  const span = Math.max(0, ...values) - low || 1;
  const rows = bars.map(([name, value]) => {
    const extent = { "--start": (Math.min(0, value) - low) / span, "--length": Math.abs(value) / span };
    const track = element("td", { class: value < 0 ? "track against" : "track", ...extent });
    const number = element("td", {}, numbers.format(value));
    return element("tr", {}, element("th", { scope: "row" }, name), track, number);
  });
  const chart = { class: "bars", "aria-label": t("Bar chart"), translate: "no", "--zero": -low / span };
  return element("table", chart, ...rows);
}
