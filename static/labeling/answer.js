// The answer form. Each of the three searches can fill it in, and Submit hands the answer over.

import { byId, untranslated } from "../studies/dom.js";
import { log } from "../studies/events.js";
import { Card } from "./card.js";
import { Coach } from "./coach.js";
import { hideDisplay, showDisplay, showPlaceholder } from "./display.js";
import { Dropdown } from "./dropdown.js";
import { Overlay } from "./overlay.js";

/** Put a text, or a list of texts and elements, in the status line. */
export function say(parts, isProblem = false) {
  byId("status").replaceChildren(...[parts].flat());
  byId("status").classList.toggle("problem", isProblem);
}

export class AnswerForm {
  #form = byId("answer");
  #field = byId("query");
  #coach = new Coach();
  #trial = null;
  #choice = null;
  #previous = null;
  #resolve = null;

  constructor(labels) {
    this.labels = labels;
    this.card = new Card(labels);
    const isAllowed = (leaf) => this.#isAllowed(leaf);
    this.overlay = new Overlay(labels, this.card, {
      isAllowed,
      onChoose: (leaf, by) => this.#choose(leaf, by),
    });
    this.dropdown = new Dropdown(labels, this.card, {
      isAllowed,
      onType: (results) => this.#typed(results),
      onPick: (node) => (node.isLeaf ? this.#choose(node, "dropdown") : this.overlay.openCategory(node)),
    });
    byId("search").addEventListener("click", () => this.overlay.openKeyword(this.#field.value));
    byId("keep").addEventListener("click", () =>
      this.#choose(labels.leaves[this.#trial.first_label], "kept"),
    );
    this.#field.addEventListener("input", (event) => {
      if (/^insertFrom(Paste|Drop)$/.test(event.inputType))
        log("paste", { characters: event.data?.length ?? 0 });
    });
    this.#form.addEventListener(
      "keydown",
      (event) => event.repeat && event.key === "Enter" && event.preventDefault(),
    );
    this.#form.addEventListener("submit", (event) => {
      event.preventDefault();
      this.#submit();
    });
  }

  /** Empty the form and the aids, while a picture loads. */
  clear() {
    this.#form.reset();
    this.#setFrozen(true);
    this.#choice = null;
    this.#field.classList.remove("chosen");
    this.card.clear();
    hideDisplay();
    say("");
  }

  /** Resolves to `{label, found_by, confidence}` when the participant submits. */
  ask(trial) {
    this.#trial = trial;
    this.#previous = null;
    this.#coach.start(trial);
    if (trial.display)
      showDisplay(trial.display, this.labels, this.card, (leaf) => this.overlay.openFrom(leaf));
    else if (trial.step < trial.steps) showPlaceholder();
    const first = this.labels.leaves[trial.first_label];
    byId("keep").hidden = !(first && this.#isAllowed(first));
    byId("confidence").hidden = !trial.asks_confidence;
    if (first) say(["First answer: ", untranslated(first.name)]);
    this.#setFrozen(false);
    this.#field.focus();
    return new Promise((resolve) => {
      this.#resolve = resolve;
    });
  }

  #isAllowed(leaf) {
    const { display } = this.#trial;
    return !display?.limited || display.labels.includes(leaf.label);
  }

  #typed(results) {
    this.#choice = null;
    this.#field.classList.remove("chosen");
    say(
      results || !this.#field.value.trim()
        ? ""
        : "No label matches. Try another word, or press Search to browse.",
    );
  }

  #choose(leaf, by) {
    log("choose", { label: leaf.label, by, previous: this.#previous });
    this.#choice = { label: leaf.label, found_by: by };
    this.#previous = leaf.label;
    this.#field.value = leaf.name;
    this.#field.classList.add("chosen");
    this.#coach.note(by);
    say(["Chosen: ", untranslated(leaf.name)]);
    this.#field.focus();
    this.#field.select();
  }

  #submit() {
    const typedOut = this.#choice ? null : this.labels.named(this.#field.value);
    if (typedOut && this.#isAllowed(typedOut)) this.#choose(typedOut, "dropdown");
    const confidence = Number(this.#form.elements.confidence.value) || null;
    if (!this.#choice) {
      say(
        this.#trial.display?.limited
          ? "Choose one of the AI’s labels."
          : "Choose a label from the list or the tree.",
        true,
      );
      this.#field.focus();
    } else if (!this.#coach.isSatisfied) {
      say("First do the practice step at the top of the page.", true);
    } else if (this.#trial.asks_confidence && !confidence) {
      say("Say how sure you are.", true);
      this.#form.elements.confidence[0].focus();
    } else {
      this.dropdown.close();
      this.overlay.close();
      this.card.endHover();
      this.#setFrozen(true);
      this.#resolve({ ...this.#choice, confidence });
    }
  }

  /** Disable the controls while a picture loads or an answer is sent. The status line is still read out. */
  #setFrozen(isFrozen) {
    const predictions = byId("predictions").querySelectorAll("button");
    for (const control of [...this.#form.elements, ...predictions]) control.disabled = isFrozen;
  }
}
