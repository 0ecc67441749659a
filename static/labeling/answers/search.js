// Answering by search: a field that the dropdown, the keyword search and the bottom-up search fill in.

import { byId, naming } from "../../studies/dom.js";
import { log } from "../../studies/events.js";
import { t } from "../../studies/language.js";
import { pictureBox } from "../../studies/trial/frame.js";
import { say } from "../../studies/trial/status.js";
import { Control } from "./control.js";
import { Dropdown } from "./search/dropdown.js";
import { Overlay } from "./search/overlay.js";

// With less room than this around the picture, search.css moves Submit to the other column.
const ROOMY = { beside: 560, aboveAndBelow: 245 };

function fitWindow() {
  const isRoomy =
    innerWidth >= pictureBox.width + ROOMY.beside && innerHeight >= pictureBox.height + ROOMY.aboveAndBelow;
  document.body.classList.toggle("tight", !isRoomy);
}

export default class Search extends Control {
  #field = byId("query");

  reminder = t("Choose a label from the list or the tree.");

  constructor(form) {
    super(form);
    const { labels, card } = form;
    const isAllowed = (leaf) => form.isAllowed(leaf);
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

  clear() {
    this.#field.classList.remove("chosen");
  }

  start() {
    const names = this.form.trial.options && this.leaves.map((leaf) => leaf.name).join(", ");
    if (names) say(naming(t("Choose among: {names}"), { names }));
  }

  focus() {
    this.#field.focus();
  }

  usePrediction(leaf) {
    this.overlay.openFrom(leaf);
  }

  showChoice(leaf) {
    this.#field.value = leaf.name;
    this.#field.classList.add("chosen");
    this.#field.focus();
    this.#field.select();
  }

  showProposal(_leaves, hasGrown) {
    // A label that found no room stays in the field, while another is taken out.
    if (hasGrown) this.#field.value = "";
    this.#field.focus();
  }

  /** A label that is typed out counts as chosen. */
  answer() {
    const typedOut = !this.form.hasChosen && this.form.labels.named(this.#field.value);
    if (typedOut && this.form.isAllowed(typedOut)) this.form.choose(typedOut, "dropdown");
    return super.answer();
  }

  close() {
    this.dropdown.close();
    this.overlay.close();
  }

  review(chosen) {
    this.#field.value = chosen?.name ?? "";
  }

  #typed(results) {
    this.form.forgetChoice();
    this.clear();
    const { labels, trial } = this.form;
    const words = this.#field.value.trim();
    if (!words) return say("");
    const meant = results ? labels.named(words) : labels.find(words).find(({ node }) => node.isLeaf)?.node;
    if (meant && !this.form.isAllowed(meant)) {
      const remedy = trial.display?.limited ? t("Choose one of the AI’s labels.") : "";
      say([...naming(t("“{name}” can’t be chosen this time."), meant), " ", remedy], true);
    } else say(results ? "" : t("No label matches. Try another word, or press Search to browse."));
  }
}
