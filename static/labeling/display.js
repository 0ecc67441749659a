// Show the predictions that the server sent: one label, a table, or a set in three columns. An item's
// note stands under them.

import { byId, fromTemplate } from "../studies/dom.js";
import { t } from "../studies/language.js";
import { exampleFactor } from "./item.js";

const COLUMNS = 3;

export function hideDisplay() {
  byId("predictions").hidden = true;
}

/** Say that the predictions come after a first answer, or after a dialogue's first proposal. */
export function showPlaceholder(isDialogue) {
  if (isDialogue) fill(t("The AI’s reply"), t("appears when you ask"), [], "");
  else fill(t("Your own answer first"), t("The AI’s view appears after you submit."), [], "");
}

/** In a dialogue, the labels that the participant had `proposed` are marked as theirs. */
export function showDisplay(display, labels, card, onClick, proposed = []) {
  const list = document.createElement("ol");
  list.className = `display ${display.layout}`;
  list.style.setProperty("--rows", Math.ceil(display.labels.length / COLUMNS));
  for (const [place, label] of display.labels.entries()) {
    const leaf = labels.leaves[label];
    const remarks = [proposed.includes(label) && t("yours"), display.scores?.[place]];
    const item = fromTemplate("prediction", { name: leaf.name, score: remarks.filter(Boolean).join(" · ") });
    const button = item.firstElementChild;
    button.tabIndex = place === 0 ? 0 : -1;
    button.addEventListener("click", () => onClick(leaf));
    card.follow(button, leaf, "predictions");
    if (display.layout === "single") button.append(...illustration(leaf, labels));
    list.append(item);
  }
  list.addEventListener("keydown", (event) => moveFocus(event, list));
  fill(display.title, caption(display), [list], display.note);
  const body = byId("predictions-body");
  if (body.scrollHeight > body.clientHeight) byId("predictions-note").append(" · ", t("scroll for more"));
}

function fill(title, text, children, note) {
  byId("predictions-title").textContent = title;
  byId("predictions-note").textContent = text;
  byId("predictions-body").replaceChildren(...children);
  Object.assign(byId("item-note"), { textContent: note, hidden: !note });
  byId("predictions").hidden = false;
  for (const id of ["predictions-body", "item-note"]) byId(id).scrollTop = 0;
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
