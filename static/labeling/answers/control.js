// What the control of every kind of answer shares. A kind's module, KIND.js, has a subclass as its default export.

import { naming } from "../../studies/dom.js";
import { t } from "../../studies/language.js";
import { form } from "./form.js";

export class Control {
  /** What to say when Submit is pressed too early. */
  reminder = t("Choose a label first.");
  /** What a practice trial tells the participant to do. */
  instruction = t("Choose the label that fits the [item] best, and submit.");

  /** The labels to choose from in this trial. */
  get leaves() {
    return form.trial.options?.map((label) => form.labels.leaves[label]) ?? form.labels.leaves;
  }

  /** Show nothing as chosen, while the next step loads. */
  clear() {}

  /** Get ready for `form.trial`, whose advice is now in view. */
  start() {}

  focus() {}

  /** Act on a click on one of the adviser's labels. */
  usePrediction(leaf) {
    form.choose(leaf, "prediction");
  }

  /** Return the first answer, whose label is `leaf`, in words. */
  firstAnswer(leaf) {
    return leaf.name;
  }

  /** Give the first answer again. */
  keep(leaf) {
    form.choose(leaf, "kept");
  }

  /** Show the leaf that `form.choose` was given. */
  showChoice() {}

  /** Show the leaves of a dialogue's proposal. If it has just grown, get ready for another. */
  showProposal() {}

  /** Finish what is being entered, as the answer is about to be sent. Return false if it was refused. */
  finish() {}

  /** Return `{label, found_by}` with any `value` of the kind's own, or null while the answer is unfinished. */
  answer() {
    return form.choice;
  }

  /** Close whatever is open, as the answer is sent. */
  close() {}

  /** Show the leaf that was chosen, if any, and the true one, during the feedback. */
  review() {}

  /** Return the feedback's sentence. */
  verdict({ correct }, chosen, { name }) {
    const names = { name, chosen: chosen?.name };
    if (correct) return naming(t("Right! The correct label is “{name}”."), names);
    if (!chosen) return naming(t("The time ran out. The correct label is “{name}”."), names);
    return naming(t("You chose “{chosen}”, but the correct label is “{name}”."), names);
  }
}
