// Answering by search: a field that the dropdown, the keyword search and the bottom-up search fill in.

import { byId } from "../../../studies/dom.js";
import { log } from "../../../studies/events.js";
import { t } from "../../../studies/language.js";
import { pictureBox } from "../../item.js";
import { say } from "../../status.js";
import { Dropdown } from "./dropdown.js";
import { Overlay } from "./overlay.js";

// With less room than this around the picture, search.css moves Submit to the other column.
const ROOMY = { beside: 560, aboveAndBelow: 195 };

function fitWindow() {
  const isRoomy =
    innerWidth >= pictureBox.width + ROOMY.beside && innerHeight >= pictureBox.height + ROOMY.aboveAndBelow;
  document.body.classList.toggle("tight", !isRoomy);
}

export class SearchField {
  #field = byId("query");

  /** What to say when Submit is pressed with no label chosen. */
  reminder = t("Choose a label from the list or the tree.");

  constructor(form) {
    const { labels, card } = form;
    const isAllowed = (leaf) => form.isAllowed(leaf);
    this.form = form;
    this.overlay = new Overlay(labels, card, { isAllowed, onChoose: (leaf, by) => form.choose(leaf, by) });
    this.dropdown = new Dropdown(labels, card, {
      isAllowed,
      onType: (results) => this.#typed(results),
      onPick: (node) => (node.isLeaf ? form.choose(node, "dropdown") : this.overlay.openCategory(node)),
    });
    byId("search").addEventListener("click", () => this.overlay.openKeyword(this.#field.value));
    this.#field.addEventListener("input", (event) => {
      if (/^insertFrom(Paste|Drop)$/.test(event.inputType))
        log("paste", { characters: event.data?.length ?? 0 });
    });
    addEventListener("resize", fitWindow);
    fitWindow();
  }

  /** Show no label as chosen. */
  clear() {
    this.#field.classList.remove("chosen");
  }

  /** Get ready for an answer beside this display, which may be null. */
  start() {}

  focus() {
    this.#field.focus();
  }

  /** Act on a click on a prediction. */
  usePrediction(leaf) {
    this.overlay.openFrom(leaf);
  }

  showChoice(leaf) {
    this.#field.value = leaf.name;
    this.#field.classList.add("chosen");
    this.#field.focus();
    this.#field.select();
  }

  /** Show the labels of a dialogue's proposal, and get ready for another. */
  showProposal() {
    this.#field.value = "";
    this.#field.focus();
  }

  /** Choose a label that is entered but not yet chosen, as the answer is about to be sent. */
  settle() {
    const typedOut = this.form.labels.named(this.#field.value);
    if (typedOut && this.form.isAllowed(typedOut)) this.form.choose(typedOut, "dropdown");
  }

  /** Close whatever is open, as the answer is sent. */
  close() {
    this.dropdown.close();
    this.overlay.close();
  }

  /** Show the answer that was given, if any, during the feedback. */
  review(chosen) {
    this.#field.value = chosen?.name ?? "";
  }

  #typed(results) {
    this.form.forgetChoice();
    this.clear();
    const isFruitless = !results && this.#field.value.trim();
    say(isFruitless ? t("No label matches. Try another word, or press Search to browse.") : "");
  }
}
