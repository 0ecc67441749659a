// Show the predictions that the server sent: one label, a table, or a set in three columns.

import { byId, fromTemplate } from "../studies/dom.js";
import { enlarge, exampleFactor } from "./picture.js";

const COLUMNS = 3;

export function hideDisplay() {
  byId("predictions").hidden = true;
}

/** Say that the predictions come after a first answer. */
export function showPlaceholder() {
  fill("Your own answer first", "The AI’s view appears after you submit.", []);
}

export function showDisplay(display, labels, card, onClick) {
  const list = document.createElement("ol");
  list.className = `display ${display.layout}`;
  list.style.setProperty("--rows", Math.ceil(display.labels.length / COLUMNS));
  for (const [place, label] of display.labels.entries()) {
    const leaf = labels.leaves[label];
    const item = fromTemplate("prediction", { name: leaf.name, score: display.scores?.[place] ?? "" });
    const button = item.firstElementChild;
    button.tabIndex = place === 0 ? 0 : -1;
    button.addEventListener("click", () => onClick(leaf));
    card.follow(button, leaf, "predictions");
    if (display.layout === "single") button.append(...illustration(leaf, labels));
    list.append(item);
  }
  list.addEventListener("keydown", (event) => moveFocus(event, list, display.layout));
  fill(display.title, note(display), [list]);
  const body = byId("predictions-body");
  if (body.scrollHeight > body.clientHeight) byId("predictions-note").append(" · scroll for more");
}

function fill(title, text, children) {
  byId("predictions-title").textContent = title;
  byId("predictions-note").textContent = text;
  byId("predictions-body").replaceChildren(...children);
  byId("predictions").hidden = false;
  byId("predictions-body").scrollTop = 0;
}

function note({ layout, labels, order }) {
  if (layout === "single") return "";
  if (labels.length === 1) return "1 label";
  const ordered = order === "name" ? "A to Z" : "most likely first";
  return layout === "grid" ? `${labels.length} labels, ${ordered}` : ordered;
}

function illustration(leaf, labels) {
  const element = document.createElement(labels.hasPictures ? "img" : "span");
  element.className = "illustration";
  if (labels.hasPictures) Object.assign(element, { src: `labels/${leaf.label}/`, alt: "An example" });
  else element.textContent = leaf.definition;
  element.addEventListener("load", () => enlarge(element, exampleFactor(element)));
  return [element];
}

/** Move the focus by the arrow keys. The list is one tab stop, since it may hold hundreds of labels. */
function moveFocus(event, list, layout) {
  const buttons = [...list.querySelectorAll("button")];
  const from = buttons.indexOf(event.target);
  const across = layout === "grid" ? Math.ceil(buttons.length / COLUMNS) : 1;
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
