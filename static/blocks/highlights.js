// Words that are marked in the item's text. The advice panel says what the marks mean.

import { element } from "../studies/dom.js";
import { t } from "../studies/language.js";

const marked = ([words, weight]) =>
  weight
    ? element("mark", { class: weight < 0 ? "against" : "", "--weight": Math.abs(weight) }, words)
    : words;

export function draw({ parts }) {
  const legend = element("p", { class: "item-note" }, t("The AI has marked words in the text."));
  if (parts.some(([, weight]) => weight < 0))
    legend.append(" ", marked([t("Positive weight"), 1]), " ", marked([t("Negative weight"), -1]));

  legend.layOn = (item) => {
    const text = item.querySelector(".text");
    // A text has room for one set of marks, so a second is shown on a copy.
    const target = text.querySelector("mark") ? legend : text;
    const plain = [...target.childNodes];
    target.replaceChildren(...parts.map(marked));
    return () => target.replaceChildren(...plain);
  };
  return legend;
}
