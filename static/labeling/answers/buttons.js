// Answering by buttons: one for each label, with a key that goes by its place.

import { byId, fromTemplate } from "../../studies/dom.js";
import { log } from "../../studies/events.js";
import { Control } from "./control.js";

// As many as max_labels in design/answering/buttons.py.
const KEYS = [..."1234567890ABCDEFGHIJKLMNOPQRSTUVWXYZ"];
const OTHER_KEY = "+";
const MAX_BUTTONS_WITH_CARD = 10;

/** Return the key that was pressed. On a keyboard with other letters, its place stands for it. */
function keyOf({ key = "", code = "" }) {
  const typed = key.toUpperCase();
  return [...KEYS, OTHER_KEY].includes(typed) ? typed : code.match(/^(?:Key|Digit)(.)$/)?.[1];
}

export default class Buttons extends Control {
  #group = byId("choices");
  #other = byId("other");
  #leaves = [];
  #buttons = [];
  #isLimited = false;

  constructor(form) {
    super(form);
    this.#other.addEventListener("click", () => this.#openTheRest());
    document.addEventListener("keydown", (event) => this.#key(event));
  }

  clear() {
    const { leaves } = this;
    if (leaves.length !== this.#leaves.length || leaves.some((leaf, at) => leaf !== this.#leaves[at]))
      this.#offer(leaves);
    this.#other.hidden = true;
    for (const button of this.#buttons) {
      // The last trial's labels would look like a hint for this one.
      button.hidden = this.#isLimited;
      button.setAttribute("aria-pressed", false);
      button.removeAttribute("aria-disabled");
      button.classList.remove("right", "wrong");
    }
  }

  start() {
    const { display } = this.form.trial;
    this.#isLimited = Boolean(display?.limited);
    this.#other.hidden = !display?.other_button;
    for (const leaf of this.#leaves) this.#buttonOf(leaf).hidden = !this.form.isAllowed(leaf);
    this.#reveal([]);
  }

  focus() {
    this.#group.focus({ preventScroll: true });
  }

  showChoice(leaf) {
    // A first answer that is kept may be among the labels behind Other.
    this.#reveal([this.#buttonOf(leaf)]);
    this.#press([leaf]);
    this.#buttonOf(leaf).focus();
  }

  showProposal(leaves) {
    this.#press(leaves);
    // Enter then sends the proposal, whichever button was pressed last.
    this.focus();
  }

  review(chosen, truth) {
    this.#other.hidden = true;
    for (const leaf of [chosen, truth].filter(Boolean)) {
      const button = this.#buttonOf(leaf);
      button.hidden = false;
      button.classList.add(leaf === truth ? "right" : "wrong");
      button.scrollIntoView({ block: "nearest" });
    }
  }

  #press(leaves) {
    for (const leaf of this.#leaves) this.#buttonOf(leaf).setAttribute("aria-pressed", leaves.includes(leaf));
  }

  #offer(leaves) {
    this.#leaves = leaves;
    this.#buttons = leaves.map((leaf, place) => this.#button(leaf, KEYS[place]));
    const words = leaves.flatMap((leaf) => leaf.name.split(/[\s-]/));
    this.#group.style.setProperty("--longest-word", Math.max(...words.map((word) => word.length)));
    byId("trial").classList.toggle("crowded", leaves.length > MAX_BUTTONS_WITH_CARD);
    this.#group.replaceChildren(...this.#buttons, this.#other);
    this.#reveal([]);
  }

  #buttonOf(leaf) {
    return this.#buttons[this.#leaves.indexOf(leaf)];
  }

  #button(leaf, key) {
    const button = fromTemplate("choice", { key, name: leaf.name });
    button.setAttribute("aria-keyshortcuts", key);
    button.addEventListener("click", () =>
      this.form.choose(leaf, this.form.isAllowed(leaf) ? "button" : "other"),
    );
    if (leaf.isLeaf) this.form.card.follow(button, leaf, "buttons");
    return button;
  }

  #openTheRest() {
    log("other_open");
    const rest = this.#buttons.filter((button) => button.hidden);
    this.#reveal(rest);
    rest[0].focus();
  }

  /** Show these buttons, and take Other away if it has no more to open. */
  #reveal(buttons) {
    for (const button of buttons) button.hidden = false;
    if (this.#buttons.every((button) => !button.hidden)) this.#other.hidden = true;
    const count = this.#group.querySelectorAll(".choice:not([hidden])").length;
    this.#group.style.setProperty("--columns", count <= 3 ? count : Math.ceil(Math.sqrt(count)));
  }

  #key(event) {
    if (!this.form.isOpen || event.ctrlKey || event.metaKey || event.altKey || event.repeat) return;
    const key = keyOf(event);
    if (event.key === "Enter") {
      // Enter works any other button or link as usual.
      if (event.target.closest("a, button:not([aria-pressed=true])")) return;
      this.form.submit();
    } else {
      const rating = event.target.closest("#confidence")?.querySelectorAll("input")[key - 1];
      const control = rating || (key === OTHER_KEY ? this.#other : this.#buttons[KEYS.indexOf(key)]);
      if (!control || control.hidden) return;
      control.focus();
      control.click();
    }
    event.preventDefault();
  }
}
