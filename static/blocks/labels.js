// An adviser's labels: one label, a table, or a set in three columns.

import { EXAMPLE_SIDE, follow } from "../labeling/card.js";
import { element, fromTemplate } from "../studies/dom.js";
import { t } from "../studies/language.js";
import { scaleTo } from "./picture.js";

const COLUMNS = 3;

/** In a dialogue, the labels that the participant had proposed are marked as theirs, and others as new. */
export function draw(display, { form }) {
  const { layout, labels, scores, confidence } = display;
  const { proposal = [], before = labels } = form.trial.dialogue ?? {};
  const items = labels.map((label, place) => {
    const leaf = form.labels.leaves[label];
    const remarks = [proposal.includes(label) && t("yours"), !before.includes(label) && t("new")];
    const item = fromTemplate("prediction", { name: leaf.name, score: joined(...remarks, scores?.[place]) });
    const button = item.firstElementChild;
    button.tabIndex = place === 0 ? 0 : -1;
    button.addEventListener("click", () => form.usePrediction(leaf));
    follow(button, leaf, "predictions");
    if (layout === "single") button.append(illustration(leaf));
    return item;
  });
  const rows = Math.ceil(labels.length / COLUMNS);
  const list = element("ol", { class: `display ${layout}`, "--rows": rows }, ...items);
  list.addEventListener("keydown", (event) => moveFocus(event, list, rows));
  list.dataset.caption = joined(caption(display), confidence && t("confidence {confidence}", display));
  return list;
}

const joined = (...remarks) => remarks.filter(Boolean).join(" · ");

function caption({ layout, labels: { length: count }, order }) {
  if (layout === "single") return "";
  if (count < 2) return count ? t("1 label") : t("no label this time");
  const [brief, counted] = {
    confidence: [t("most likely first"), t("{count} labels, most likely first", { count })],
    name: [t("A to Z"), t("{count} labels, A to Z", { count })],
    class: [t("not ranked"), t("{count} labels, not ranked", { count })],
  }[order];
  return layout === "grid" ? counted : brief;
}

function illustration({ picture: src, definition }) {
  if (!src) return element("span", { class: "illustration" }, definition ?? "");
  const picture = element("img", { class: "illustration", src, alt: t("An example") });
  picture.addEventListener("load", () => {
    const scale = scaleTo(picture, EXAMPLE_SIDE, EXAMPLE_SIDE);
    if (scale > 1) picture.style.width = `${scale * picture.naturalWidth}px`;
  });
  return picture;
}

/** Move the focus by the arrow keys. The list is one tab stop, since it may hold hundreds of labels. */
function moveFocus(event, list, rows) {
  const buttons = [...list.querySelectorAll("button")];
  const from = buttons.indexOf(event.target);
  const across = getComputedStyle(list).display === "grid" ? rows : 1;
  const moves = { ArrowDown: 1, ArrowUp: -1, ArrowRight: across, ArrowLeft: -across, Home: -from };
  const target = event.key === "End" ? buttons.at(-1) : buttons[from + moves[event.key]];
  if (!target) return;
  event.preventDefault();
  for (const button of buttons) button.tabIndex = button === target ? 0 : -1;
  target.focus();
}
