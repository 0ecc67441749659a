// The steps after a trial's final answer: questions about it, and the right answer. No clock runs in them.

import { byId, clicked, isComposing } from "../../studies/dom.js";
import { moveOnEnter } from "../../studies/forms.js";
import { showItem } from "../../studies/trial/frame.js";
import { dueNow, say, send, setBusy } from "../../studies/trial/status.js";
import { loadAdvice, showAdvice } from "../advice.js";
import { form } from "../answers/form.js";
import { fillCard } from "../card.js";

const [box, onward] = ["questions", "onward"].map(byId);

// The answer's shortcuts are not for the questions' fields.
box.addEventListener("keydown", (event) => {
  event.stopPropagation();
  if (event.key !== "Enter" || isComposing(event) || !event.target.matches("input")) return;
  moveOnEnter(event);
  if (event.defaultPrevented) return;
  event.preventDefault();
  onward.click();
});

/** Return a step that shows the item and the advice again, and then calls `run`. */
const closingStep = (run) => async (trial) => {
  byId("interrupted").hidden = true;
  if ((await showItem(trial, loadAdvice(trial, form))) === null) return dueNow();
  showAdvice(trial);
  return run(trial);
};

export const feedback = closingStep(async ({ position, feedback }) => {
  const [chosen, truth] = [feedback.label, feedback.true_label].map((label) => form.labels.leaves[label]);
  form.control.start();
  form.control.review(chosen, truth);
  // Labels can still be pointed at, for their cards.
  for (const button of document.querySelectorAll(".prediction, .choice")) {
    button.disabled = false;
    button.setAttribute("aria-disabled", true);
  }
  fillCard(truth);
  say(form.control.verdict(feedback, chosen, truth));
  byId("status").dataset.verdict = feedback.correct ? "right" : "wrong";
  onward.disabled = false;
  setBusy(false);
  await clicked("onward");
  delete byId("status").dataset.verdict;
  return send("onward", { position });
});

/** The server draws the fields, and sends them again with their errors until it accepts the answers. */
export const questions = closingStep(async (trial) => {
  for (const button of document.querySelectorAll(".prediction")) button.disabled = true;
  let state = trial;
  while (state.fields) {
    box.replaceChildren(...new DOMParser().parseFromString(state.fields, "text/html").body.childNodes);
    box.hidden = box.inert = onward.disabled = false;
    say("");
    setBusy(false);
    const pressed = clicked("onward");
    (box.querySelector("[aria-invalid]") ?? box).focus();
    await pressed;
    box.inert = onward.disabled = true;
    const answers = Object.fromEntries(new FormData(byId("answer")));
    state = await send("questions", { position: trial.position, answers });
  }
  return state;
});
