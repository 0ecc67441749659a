// Answering by buttons: one for each label, with a key that goes by its place.

import { byId, fromTemplate } from "../../studies/dom.js";
import { log } from "../../studies/events.js";
import { follow } from "../card.js";
import { Control } from "./control.js";
import { form } from "./form.js";

// As many as Buttons.max_labels in design/answering.py.
const KEYS = [..."1234567890ABCDEFGHIJKLMNOPQRSTUVWXYZ"];
const OTHER_KEY = "+";
const MAX_BUTTONS_WITH_CARD = 10;
const [group, other] = ["choices", "other"].map(byId);
// The button of each leaf.
let buttons = new Map();

function buttonFor(leaf, key) {
  const button = fromTemplate("choice", { key, name: leaf.name });
  button.setAttribute("aria-keyshortcuts", key);
  button.addEventListener("click", () => form.choose(leaf, form.isAllowed(leaf) ? "button" : "other"));
  if (leaf.isLeaf) follow(button, leaf, "buttons");
  return button;
}

/** Show these buttons too, take Other away if it has no more to open, and lay the buttons out. */
function reveal(...more) {
  for (const button of more) button.hidden = false;
  if (!group.querySelector("[aria-pressed][hidden]")) other.hidden = true;
  const count = group.querySelectorAll(".choice:not([hidden])").length;
  group.style.setProperty("--columns", count <= 3 ? count : Math.ceil(Math.sqrt(count)));
}

function press(leaves) {
  for (const [leaf, button] of buttons) button.setAttribute("aria-pressed", leaves.includes(leaf));
}

other.addEventListener("click", () => {
  log("other_open");
  const rest = group.querySelectorAll("[aria-pressed][hidden]");
  reveal(...rest);
  rest[0].focus();
});

document.addEventListener("keydown", (event) => {
  if (!form.isOpen || event.ctrlKey || event.metaKey || event.altKey || event.repeat) return;
  // On a keyboard with other letters, a key's place stands for it.
  const typed = event.key?.toUpperCase();
  const key = [...KEYS, OTHER_KEY].includes(typed) ? typed : event.code?.match(/^(?:Key|Digit)(.)$/)?.[1];
  const rating = event.target.closest("#confidence")?.querySelectorAll("input")[key - 1];
  const target = rating || (key === OTHER_KEY ? other : [...buttons.values()][KEYS.indexOf(key)]);
  // Enter works any other button or link as usual.
  if (event.key === "Enter" && !event.target.closest("a, button:not([aria-pressed=true])")) form.submit();
  else if (target && !target.hidden) {
    target.focus();
    target.click();
  } else return;
  event.preventDefault();
});

export default class Buttons extends Control {
  #wasLimited = false;

  clear() {
    buttons = new Map(this.leaves.map((leaf, place) => [leaf, buttonFor(leaf, KEYS[place])]));
    // Until a limited trial's advice is in view, all buttons would offer labels that it rules out.
    for (const button of buttons.values()) button.hidden = this.#wasLimited;
    other.hidden = true;
    const words = this.leaves.flatMap((leaf) => leaf.name.split(/[\s-]/));
    group.style.setProperty("--longest-word", Math.max(...words.map((word) => word.length)));
    byId("trial").classList.toggle("crowded", buttons.size > MAX_BUTTONS_WITH_CARD);
    group.replaceChildren(...buttons.values(), other);
    reveal();
  }

  start() {
    const { display } = form.trial;
    this.#wasLimited = Boolean(display?.limited);
    other.hidden = !display?.other_button;
    for (const [leaf, button] of buttons) button.hidden = !form.isAllowed(leaf);
    reveal();
  }

  focus() {
    group.focus({ preventScroll: true });
  }

  showChoice(leaf) {
    // A first answer that is kept may be among the labels behind Other.
    reveal(buttons.get(leaf));
    press([leaf]);
    buttons.get(leaf).focus();
  }

  showProposal(leaves) {
    press(leaves);
    // Enter then sends the proposal, whichever button was pressed last.
    this.focus();
  }

  review(chosen, truth) {
    other.hidden = true;
    for (const leaf of [chosen, truth].filter(Boolean)) {
      reveal(buttons.get(leaf));
      buttons.get(leaf).classList.add(leaf === truth ? "right" : "wrong");
      buttons.get(leaf).scrollIntoView({ block: "nearest" });
    }
  }
}
