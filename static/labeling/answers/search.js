// Answering by search: a field that the dropdown, the keyword search and the bottom-up search fill in.

import { byId, naming } from "../../studies/dom.js";
import { log } from "../../studies/events.js";
import { t } from "../../studies/language.js";
import { pictureBox } from "../../studies/trial/frame.js";
import { say } from "../../studies/trial/status.js";
import { Control } from "./control.js";
import { form } from "./form.js";
import { closeDropdown, suggest } from "./search/dropdown.js";
import { closeOverlay, openAround, openKeyword } from "./search/overlay.js";

const field = byId("query");
// With so little room around the picture, search.css moves Submit to the other column.
const { width, height } = pictureBox;
const tight = matchMedia(`(max-width: ${width + 559}px), (max-height: ${height + 244}px)`);

tight.onchange = () => document.body.classList.toggle("tight", tight.matches);
tight.onchange();
byId("search").addEventListener("click", () => openKeyword(field.value));

field.addEventListener("input", ({ inputType, data }) => {
  if (/^insertFrom(Paste|Drop)$/.test(inputType)) log("paste", { characters: data?.length ?? 0 });
  form.forgetChoice();
  field.classList.remove("chosen");
  const { labels, trial } = form;
  const [words, results] = [field.value.trim(), suggest()];
  const meant = results ? labels.named(words) : labels.find(words).find(({ node }) => node.isLeaf)?.node;
  if (meant && !form.isAllowed(meant)) {
    const remedy = trial.display?.limited ? t("Choose one of the AI’s labels.") : "";
    say([...naming(t("“{name}” can’t be chosen this time."), meant), " ", remedy], true);
  } else say(results || !words ? "" : t("No label matches. Try another word, or press Search to browse."));
});

export default class Search extends Control {
  reminder = t("Choose a label from the list or the tree.");
  usePrediction = openAround;

  clear() {
    field.classList.remove("chosen");
  }

  start() {
    const names = form.trial.options && this.leaves.map((leaf) => leaf.name).join(", ");
    if (names) say(naming(t("Choose among: {names}"), { names }));
  }

  focus() {
    field.focus();
  }

  showChoice(leaf) {
    field.value = leaf.name;
    field.classList.add("chosen");
    field.focus();
    field.select();
  }

  showProposal(_leaves, hasGrown) {
    // A label that found no room stays in the field, while another is taken out.
    if (hasGrown) field.value = "";
    field.focus();
  }

  /** A label that is typed out counts as chosen. */
  finish() {
    const typedOut = !form.chosen && form.labels.named(field.value);
    if (typedOut && form.isAllowed(typedOut)) return form.choose(typedOut, "dropdown");
  }

  close() {
    closeDropdown();
    closeOverlay();
  }

  review(chosen) {
    field.value = chosen?.name ?? "";
  }
}
