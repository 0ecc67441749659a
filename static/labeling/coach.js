// The guided practice: one search at a time until each has been used, and then the task itself.

import { byId } from "../studies/dom.js";
import { t } from "../studies/language.js";

const LESSONS = {
  dropdown: () => t("Type a word in the field under the [item], and choose a label from the list."),
  keyword: () => t("Type a word and press Search. Then click a label in the tree."),
  bottom_up: () => t("Click a prediction on the right. Then click it, or another label, in the tree."),
};

function task({ step_kind, dialogue, step }, toAnswer) {
  if (step_kind === "feedback") return t("Read the right answer, and go on.");
  if (step_kind === "look") return t("Press the button when you are ready to look.");
  if (dialogue?.may_end)
    return t("Read the AI’s reply. Ask again with other labels, or go to your final answer.");
  if (dialogue?.max_labels)
    return step === 1
      ? t("Propose what could be right, and ask the AI.")
      : t("Read the AI’s reply. Change your proposal if you wish, and ask again.");
  return toAnswer;
}

export class Coach {
  #trial = null;
  #toAnswer = "";
  #used = new Set();

  start(trial, toAnswer) {
    this.#trial = trial;
    this.#toAnswer = toAnswer;
    this.#used = new Set();
    byId("coach").hidden = trial.kind !== "practice";
    this.#say();
  }

  note(search) {
    this.#used.add(search);
    this.#say();
  }

  get #left() {
    return (this.#trial.practise ?? []).filter((search) => !this.#used.has(search));
  }

  get isSatisfied() {
    return this.#left.length === 0;
  }

  #say() {
    byId("coach").textContent = this.#trial.kind === "practice" ? this.#words() : "";
  }

  #words() {
    const [next] = this.#left;
    const { practise = [], practice_number: number, practice_total: total } = this.#trial;
    const steps = practise.length + 1;
    const step = steps - this.#left.length;
    const instruction = next ? LESSONS[next]() : task(this.#trial, this.#toAnswer);
    // A trial with several answers has lessons in more than one, so a count would start again.
    const isLast = !next && this.#trial.step === this.#trial.steps;
    if (next && this.#trial.steps === 1)
      return t("Practice, step {step} of {steps}: {instruction}", { step, steps, instruction });
    if (practise.length && isLast) return t("Practice, last step: {instruction}", { instruction });
    if (total > 1) return t("Practice {number} of {total}: {instruction}", { number, total, instruction });
    return t("Practice: {instruction}", { instruction });
  }
}
