// Answering by accepting or rejecting the adviser's label. An attention check has labels as its buttons.

import { byId, naming } from "../../studies/dom.js";
import { t } from "../../studies/language.js";
import Buttons from "./buttons.js";

export default class Verify extends Buttons {
  #accept = { name: t("Accept"), label: null, value: true };
  #reject = { name: t("Reject"), label: null, value: false };
  #value;

  get #isCheck() {
    return this.form.trial.kind === "attention";
  }

  get reminder() {
    return this.#isCheck ? super.reminder : t("Accept or reject the label first.");
  }

  get leaves() {
    return this.#isCheck ? super.leaves : [this.#accept, this.#reject];
  }

  get instruction() {
    return t("Accept the label if it is right, or else reject it, and submit.");
  }

  clear() {
    super.clear();
    byId("verify-question").hidden = this.#isCheck;
  }

  usePrediction() {}

  showChoice(leaf) {
    this.#value = leaf.value;
    super.showChoice(leaf);
  }

  answer() {
    return this.form.choice && { ...this.form.choice, value: this.#value };
  }

  review(_chosen, truth) {
    const { feedback, display } = this.form.trial;
    const chosen = this.leaves.find((leaf) => leaf.value === feedback.value);
    super.review(chosen, display.labels[0] === truth.label ? this.#accept : this.#reject);
  }

  verdict(feedback) {
    if (feedback.correct || feedback.value === null) return super.verdict(feedback);
    const sentence = feedback.value
      ? t("You accepted a wrong label. The correct label is “{name}”.")
      : t("You rejected “{name}”, but it is the correct label.");
    return naming(sentence, this.form.labels.leaves[feedback.true_label]);
  }
}
