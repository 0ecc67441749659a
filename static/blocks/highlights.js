// Words that are marked in the item's text. With the advice stands what the marks mean.

import { t } from "../studies/language.js";

function marked([words, weight]) {
  if (!weight) return words;
  const mark = Object.assign(document.createElement("mark"), { textContent: words });
  mark.classList.toggle("against", weight < 0);
  mark.style.setProperty("--weight", Math.abs(weight));
  return mark;
}

export function draw({ parts }) {
  const legend = Object.assign(document.createElement("p"), { className: "item-note" });
  legend.append(t("The AI has marked words in the text."));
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
