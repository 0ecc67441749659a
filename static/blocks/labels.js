// An adviser's labels: one label, a table, or a set in three columns.

import { fromTemplate } from "../studies/dom.js";
import { t } from "../studies/language.js";
import { exampleFactor } from "./picture.js";

const COLUMNS = 3;

/** In a dialogue, the labels that the participant had proposed are marked as theirs, and others as new. */
export function draw(display, { form }) {
  const { labels, card } = form;
  const { proposal: proposed = [], before = display.labels } = form.trial.dialogue ?? {};
  const list = document.createElement("ol");
  list.className = `display ${display.layout}`;
  list.style.setProperty("--rows", Math.ceil(display.labels.length / COLUMNS));
  for (const [place, label] of display.labels.entries()) {
    const leaf = labels.leaves[label];
    const remarks = [
      proposed.includes(label) && t("yours"),
      !before.includes(label) && t("new"),
      display.scores?.[place],
    ];
    const item = fromTemplate("prediction", { name: leaf.name, score: remarks.filter(Boolean).join(" · ") });
    const button = item.firstElementChild;
    button.tabIndex = place === 0 ? 0 : -1;
    button.addEventListener("click", () => form.usePrediction(leaf));
    card.follow(button, leaf, "predictions");
    if (display.layout === "single") button.append(...illustration(leaf, labels));
    list.append(item);
  }
  list.addEventListener("keydown", (event) => moveFocus(event, list));
  const { confidence } = display;
  const sureness = confidence && t("confidence {confidence}", { confidence });
  list.dataset.caption = [caption(display), sureness].filter(Boolean).join(" · ");
  return list;
}

function caption({ layout, labels, order }) {
  if (layout === "single") return "";
  const count = labels.length;
  if (count === 0) return t("no label this time");
  if (count === 1) return t("1 label");
  const [brief, counted] = {
    confidence: [t("most likely first"), t("{count} labels, most likely first", { count })],
    name: [t("A to Z"), t("{count} labels, A to Z", { count })],
    class: [t("not ranked"), t("{count} labels, not ranked", { count })],
  }[order];
  return layout === "grid" ? counted : brief;
}

function illustration(leaf, labels) {
  const element = document.createElement(labels.hasPictures ? "img" : "span");
  element.className = "illustration";
  if (labels.hasPictures) Object.assign(element, { src: `labels/${leaf.label}/`, alt: t("An example") });
  else element.textContent = leaf.definition;
  element.addEventListener("load", () => {
    const factor = exampleFactor(element);
    element.classList.toggle("enlarged", factor > 1);
    if (factor > 1) element.style.width = `${factor * element.naturalWidth}px`;
  });
  return [element];
}

/** Move the focus by the arrow keys. The list is one tab stop, since it may hold hundreds of labels. */
function moveFocus(event, list) {
  const buttons = [...list.querySelectorAll("button")];
  const from = buttons.indexOf(event.target);
  const across = getComputedStyle(list).display === "grid" ? Math.ceil(buttons.length / COLUMNS) : 1;
  const places = {
    ArrowDown: from + 1,
    ArrowUp: from - 1,
    ArrowRight: from + across,
    ArrowLeft: from - across,
  };
  const target = buttons[{ ...places, Home: 0, End: buttons.length - 1 }[event.key]];
  if (!target) return;
  event.preventDefault();
  for (const button of buttons) button.tabIndex = button === target ? 0 : -1;
  target.focus();
}
