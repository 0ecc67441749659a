// What the server holds back in an answer's step: the advice, and Submit during a delay or a minimum time.

import { byId, element } from "../../studies/dom.js";
import { t } from "../../studies/language.js";
import { persist, postJson } from "../../studies/network.js";
import { addressOf, retrying } from "../../studies/trial/status.js";
import { loadAdvice } from "../advice.js";
import { form } from "../answers/form.js";

export const pause = (ms) => new Promise((resolve) => setTimeout(resolve, ms));
const isOpen = (trial) => form.trial === trial && form.isOpen;

/** Call `show` with the whole seconds that are left, down to 0 or until the trial's step is over. */
async function count(trial, ms, show) {
  const end = performance.now() + ms;
  for (let left = ms; left > 0 && isOpen(trial); left = end - performance.now()) {
    show(Math.ceil(left / 1000));
    await pause(left % 1000 || 1000);
  }
  if (ms && isOpen(trial)) show(0);
}

/** Fetch the advice, and show it. */
async function reveal(trial, startedAt) {
  const { position, step } = trial;
  while (trial.held) {
    const response_ms = Math.round(performance.now() - startedAt);
    const now = (await postJson(addressOf("advice"), { position, step, response_ms }, retrying)).trial;
    // If another tab has answered, the answer from this one catches up with it.
    if (now?.position !== position || now.step !== step) return;
    Object.assign(trial, { held: now.held, display: now.display, explanations: now.explanations });
    // The page's clock may have run ahead of the server's.
    if (now.held) await pause(now.delay_ms);
  }
  await persist(() => loadAdvice(trial, form), retrying);
  form.reveal();
}

/** Start the step's waits, which end with it. The advice's way here takes nothing from a `countdown`. */
export function holdBack(trial, startedAt, countdown) {
  const showDelay = (seconds) => (byId("held").textContent = t("It appears in {seconds} s.", { seconds }));
  const action = () => reveal(trial, startedAt);
  const whenDue = () => isOpen(trial) && (countdown ? countdown.suspend(action) : action());
  const fetchAdvice = () => form.holdSubmit(count(trial, trial.delay_ms, showDelay).then(whenDue));
  if (trial.held === "delay") fetchAdvice();
  if (trial.held === "request") {
    byId("held").append(element("button", { type: "button", id: "reveal" }, t("Show the AI’s advice")));
    byId("reveal").addEventListener("click", fetchAdvice, { once: true });
  }
  const showWait = (seconds) => (byId("submit").dataset.wait = seconds);
  if (trial.wait_ms) form.holdSubmit(count(trial, trial.wait_ms, showWait));
}
