// Answering by accepting or rejecting the adviser's label. An attention check has labels as its buttons.

import { byId, naming } from "../../studies/dom.js";
import { t } from "../../studies/language.js";
import Buttons from "./buttons.js";
import { form } from "./form.js";

const ACCEPT = { name: t("Accept"), label: null, value: true };
const REJECT = { name: t("Reject"), label: null, value: false };
const isCheck = () => form.trial.kind === "attention";

export default class Verify extends Buttons {
  instruction = t("Accept the label if it is right, or else reject it, and submit.");

  get leaves() {
    return isCheck() ? super.leaves : [ACCEPT, REJECT];
  }

  clear() {
    super.clear();
    this.reminder = isCheck() ? t("Choose a label first.") : t("Accept or reject the label first.");
    byId("verify-question").hidden = isCheck();
  }

  usePrediction() {}

  /** A time limit can run out before a delayed label is in view. Nothing has been judged then. */
  answer() {
    return form.trial.display || isCheck() ? super.answer() : null;
  }

  review(_chosen, truth) {
    const { feedback, display } = form.trial;
    const chosen = this.leaves.find((leaf) => leaf.value === feedback.value);
    if (display) super.review(chosen, display.labels[0] === truth.label ? ACCEPT : REJECT);
  }

  verdict(feedback, chosen, truth) {
    if (feedback.correct || feedback.value === null) return super.verdict(feedback, chosen, truth);
    if (feedback.value) return naming(t("You accepted a wrong label. The correct label is “{name}”."), truth);
    return naming(t("You rejected “{name}”, but it is the correct label."), truth);
  }
}
