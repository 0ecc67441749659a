// Answering with probabilities: one slider between two labels, or a slider for each of up to six.

import { byId, fromTemplate, naming } from "../../studies/dom.js";
import { t } from "../../studies/language.js";
import { say } from "../../studies/trial/status.js";
import { follow } from "../card.js";
import { Control } from "./control.js";
import { form } from "./form.js";

const box = byId("shares");

/** Return a label's share in whole percent. Rounding the running total makes them add up to 100. */
function percentOf(value, label) {
  const millionths = value.map((share) => Math.round(1e6 * share));
  const upTo = (end) => Math.round(millionths.slice(0, end).reduce((sum, part) => sum + part, 0) / 1e4);
  return t("{number}%", { number: upTo(label + 1) - upTo(label) });
}

/**
 * Return a share for every label. Those of the `leaves` add up to 1. `wishes` has `[leaf, share]`.
 *
 * The latest wish is first, and is met first. What is left goes equally to the leaves that have no wish,
 * or else to the one with the oldest.
 */
function shareOut(leaves, wishes) {
  const shares = new Map();
  let left = 1;
  for (const [leaf, wish] of wishes.slice(0, leaves.length - 1)) {
    shares.set(leaf, Math.min(wish, left));
    left -= shares.get(leaf);
  }
  const shareOf = (leaf) => Number((shares.get(leaf) ?? left / (leaves.length - shares.size)).toFixed(6));
  return form.labels.leaves.map((leaf) => (leaves.includes(leaf) ? shareOf(leaf) : 0));
}

/** Return where on its track a slider is touched, in percent. Its thumb is as wide as it is high. */
function placeOf({ clientX, target }) {
  const { left, width, height } = target.getBoundingClientRect();
  return Math.round(100 * Math.min(1, Math.max(0, (clientX - left - height / 2) / (width - height))));
}

export default class Probabilities extends Control {
  reminder = t("Move a slider first.");
  instruction = t("Say how likely each label is, and submit.");
  #rows;
  // The `wishes`, the `value` that they give, and how that was `found_by`. The value is null at first.
  #state;

  clear() {
    this.#rows = new Map(this.leaves.map((leaf) => [leaf, this.#row(leaf)]));
    box.replaceChildren(...this.#rows.values());
    if (box.classList.toggle("pair", this.#rows.size === 2)) {
      const [left, right] = this.leaves.map((leaf) => leaf.name);
      const [spare, slider] = box.querySelectorAll("input");
      spare.remove();
      box.appendChild(slider).setAttribute("aria-label", t("From “{left}” to “{right}”", { left, right }));
    }
    this.#show({ wishes: [], value: null });
  }

  start() {
    const { first_value, feedback } = form.trial;
    if (!(this.#state.value || first_value || feedback)) say(t("Click or tap a line to set its slider."));
  }

  focus() {
    // Advice that arrives must not take the arrow keys to another slider.
    if (!box.contains(document.activeElement)) box.querySelector("input").focus({ preventScroll: true });
  }

  usePrediction() {}

  firstAnswer() {
    return this.#inWords(form.trial.first_value);
  }

  keep() {
    const value = form.trial.first_value;
    this.#show({ wishes: this.leaves.map((leaf) => [leaf, value[leaf.label]]), value, found_by: "kept" });
  }

  answer() {
    const { value, found_by } = this.#state;
    return value && { label: null, value, found_by };
  }

  review(_chosen, truth) {
    this.#show(form.trial.feedback);
    this.#rows.get(truth).classList.add("right");
  }

  verdict(feedback, chosen, truth) {
    if (!feedback.value) return super.verdict(feedback, chosen, truth);
    const names = { name: truth.name, share: percentOf(feedback.value, truth.label) };
    return naming(t("The correct label is “{name}”. You gave it {share}."), names);
  }

  #inWords(value) {
    return this.leaves.map(({ name, label }) => `${name} ${percentOf(value, label)}`).join(", ");
  }

  #row(leaf) {
    const row = fromTemplate("share", { name: leaf.name });
    const slider = row.querySelector("input");
    slider.setAttribute("aria-label", leaf.name);
    let before = null;
    slider.addEventListener("input", () => this.#wish(leaf, slider.value));
    slider.addEventListener("pointerdown", () => (before = this.#state));
    // A press where the unseen thumb rests moves nothing, and on some phones neither does a tap.
    slider.addEventListener("pointerup", (event) => {
      if (before === this.#state) this.#wish(leaf, placeOf(event));
      before = null;
    });
    // A finger that scrolls the page is no answer.
    slider.addEventListener("pointercancel", () => before && this.#show(before));
    follow(row.querySelector(".name"), leaf, "sliders");
    return row;
  }

  #wish(leaf, percent) {
    if (!form.isOpen) return;
    if (!this.#state.value && !form.trial.first_value) say("");
    const wishes = [[leaf, percent / 100], ...this.#state.wishes.filter(([other]) => other !== leaf)];
    this.#show({ wishes, value: shareOut(this.leaves, wishes), found_by: "slider" });
  }

  #show(state) {
    this.#state = state;
    const { value } = state;
    box.classList.toggle("unset", !value);
    const sliders = [...box.querySelectorAll("input")];
    for (const [{ label }, row] of [...this.#rows].reverse()) {
      row.querySelector(".percent").textContent = value ? percentOf(value, label) : "–";
      const slider = sliders.pop();
      if (!slider) continue;
      slider.value = 100 * (value?.[label] ?? 1 / this.#rows.size);
      slider.setAttribute("aria-valuetext", value ? this.#inWords(value) : t("Not set"));
    }
  }
}
