// Answering with probabilities: one slider between two labels, or a slider for each of up to six.

import { byId, fromTemplate, naming } from "../../studies/dom.js";
import { t } from "../../studies/language.js";
import { say } from "../../studies/trial/status.js";
import { Control } from "./control.js";

/** Return each leaf's share in whole percents. Rounding the running total makes them add up to 100. */
function percents(shares) {
  const texts = new Map();
  let millionths = 0;
  for (const [leaf, share] of shares) {
    const before = Math.round(millionths / 1e4);
    millionths += Math.round(1e6 * share);
    texts.set(leaf, t("{number}%", { number: Math.round(millionths / 1e4) - before }));
  }
  return texts;
}

/**
 * Return shares for the `leaves` that add up to 1. `wishes` has `[leaf, share]`, the latest first.
 *
 * Later wishes come before earlier ones. What is left goes equally to the leaves that have no wish,
 * or else to the one with the oldest.
 */
function shareOut(leaves, wishes) {
  const shares = new Map();
  let left = 1;
  for (const [leaf, wish] of wishes.slice(0, leaves.length - 1)) {
    shares.set(leaf, Math.min(wish, left));
    left -= shares.get(leaf);
  }
  const others = leaves.length - shares.size;
  return new Map(leaves.map((leaf) => [leaf, Number((shares.get(leaf) ?? left / others).toFixed(6))]));
}

/** Return where on its track a slider is touched, from 0 to 1. Its thumb is as wide as it is high. */
function placeOf({ clientX, target }) {
  const { left, width, height } = target.getBoundingClientRect();
  return Math.min(1, Math.max(0, (clientX - left - height / 2) / (width - height)));
}

export default class Probabilities extends Control {
  #box = byId("shares");
  #rows = new Map();
  #wishes = [];
  #shares = null;
  #foundBy = "slider";

  get reminder() {
    return t("Move a slider first.");
  }

  get instruction() {
    return t("Say how likely each label is, and submit.");
  }

  clear() {
    const { leaves } = this;
    const isPair = leaves.length === 2;
    this.#rows = new Map(leaves.map((leaf) => [leaf, this.#row(leaf)]));
    this.#box.replaceChildren(...this.#rows.values());
    this.#box.classList.toggle("pair", isPair);
    if (isPair) {
      this.#box.querySelector("input").remove();
      const [left, right] = leaves.map((leaf) => leaf.name);
      const slider = this.#box.querySelector("input");
      slider.setAttribute("aria-label", t("From “{left}” to “{right}”", { left, right }));
      this.#box.append(slider);
    }
    this.#wishes = [];
    this.#show(null);
  }

  start() {
    const { first_value, feedback } = this.form.trial;
    if (!(this.#shares || first_value || feedback)) say(t("Click or tap a line to set its slider."));
  }

  focus() {
    // Advice that arrives must not take the arrow keys to another slider.
    if (!this.#box.contains(document.activeElement))
      this.#box.querySelector("input").focus({ preventScroll: true });
  }

  usePrediction() {}

  firstAnswer() {
    return this.#inWords(this.#byLeaf(this.form.trial.first_value));
  }

  keep() {
    this.#show(this.#byLeaf(this.form.trial.first_value));
    this.#wishes = [...this.#shares];
    this.#foundBy = "kept";
  }

  answer() {
    const value = this.form.labels.leaves.map((leaf) => this.#shares?.get(leaf) ?? 0);
    return this.#shares && { label: null, value, found_by: this.#foundBy };
  }

  review(_chosen, truth) {
    const { value } = this.form.trial.feedback;
    this.#show(value && this.#byLeaf(value));
    this.#rows.get(truth).classList.add("right");
  }

  verdict(feedback) {
    if (!feedback.value) return super.verdict(feedback);
    const truth = this.form.labels.leaves[feedback.true_label];
    const [name, share] = [truth.name, percents(this.#byLeaf(feedback.value)).get(truth)];
    return naming(t("The correct label is “{name}”. You gave it {share}."), { name, share });
  }

  #byLeaf(value) {
    return new Map(this.leaves.map((leaf) => [leaf, value[leaf.label]]));
  }

  #inWords(shares) {
    return [...percents(shares)].map(([leaf, text]) => `${leaf.name} ${text}`).join(", ");
  }

  #row(leaf) {
    const row = fromTemplate("share", { name: leaf.name });
    const slider = row.querySelector("input");
    slider.setAttribute("aria-label", leaf.name);
    let before = null;
    slider.addEventListener("input", () => this.#wish(leaf, slider.value / 100));
    slider.addEventListener("pointerdown", () => {
      before = { wishes: this.#wishes, shares: this.#shares };
    });
    // A press where the unseen thumb rests moves nothing, and on some phones neither does a tap.
    slider.addEventListener("pointerup", (event) => {
      if (before?.wishes === this.#wishes) this.#wish(leaf, Math.round(100 * placeOf(event)) / 100);
      before = null;
    });
    // A finger that scrolls the page is no answer.
    slider.addEventListener("pointercancel", () => {
      if (!before) return;
      this.#wishes = before.wishes;
      this.#show(before.shares);
    });
    this.form.card.follow(row.querySelector(".name"), leaf, "sliders");
    return row;
  }

  #wish(leaf, share) {
    if (!this.form.isOpen) return;
    if (!this.#shares && !this.form.trial.first_value) say("");
    this.#wishes = [[leaf, share], ...this.#wishes.filter(([other]) => other !== leaf)];
    this.#foundBy = "slider";
    this.#show(shareOut(this.leaves, this.#wishes));
  }

  #show(shares) {
    this.#shares = shares;
    this.#box.classList.toggle("unset", !shares);
    const sliders = [...this.#box.querySelectorAll("input")];
    for (const [leaf, row] of [...this.#rows].reverse()) {
      row.querySelector(".percent").textContent = shares ? percents(shares).get(leaf) : "–";
      const slider = sliders.pop();
      if (!slider) continue;
      slider.value = 100 * (shares?.get(leaf) ?? 1 / this.#rows.size);
      slider.setAttribute("aria-valuetext", shares ? this.#inWords(shares) : t("Not set"));
    }
  }
}
