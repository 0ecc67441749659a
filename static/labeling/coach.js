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
  if (!dialogue?.max_labels) return toAnswer;
  if (step === 1) return t("Propose what could be right, and ask the AI.");
  return dialogue.may_end
    ? t("Read the AI’s reply. Ask again with other labels, or go to your final answer.")
    : t("Read the AI’s reply. Change your proposal if you wish, and ask again.");
}

function numbered(trial, left, instruction) {
  const { practise = [], practice_number: number, practice_total: total } = trial;
  const steps = practise.length + 1;
  const values = { instruction, number, total, steps, step: steps - left };
  // A trial with several answers has lessons in more than one, so a count would start again.
  if (left && trial.steps === 1) return t("Practice, step {step} of {steps}: {instruction}", values);
  if (!left && steps > 1 && trial.step === trial.steps)
    return t("Practice, last step: {instruction}", values);
  if (total > 1) return t("Practice {number} of {total}: {instruction}", values);
  return t("Practice: {instruction}", values);
}

/** Say what to do next: the first of the `lessons` that are left, or else `toAnswer`. */
export function coach(trial, lessons, toAnswer) {
  const instruction = LESSONS[lessons[0]]?.() ?? task(trial, toAnswer);
  byId("coach").hidden = trial.kind !== "practice";
  byId("coach").textContent = trial.kind === "practice" ? numbered(trial, lessons.length, instruction) : "";
}
