// What the server holds back in an answer's step: the advice, and Submit during a delay or a minimum time.

import { byId } from "../../studies/dom.js";
import { t } from "../../studies/language.js";
import { persist, postJson } from "../../studies/network.js";
import { addressOf, retrying } from "../../studies/trial/status.js";

/** Call `show` with the whole seconds that are left, and resolve at the end or when `isOn` turns false. */
async function count(ms, isOn, show) {
  const end = performance.now() + ms;
  for (let left = ms; left > 0 && isOn(); left = end - performance.now()) {
    show(Math.ceil(left / 1000));
    await new Promise((resolve) => setTimeout(resolve, left % 1000 || 1000));
  }
}

function requested() {
  const button = Object.assign(document.createElement("button"), { type: "button", id: "reveal" });
  button.textContent = t("Show the AI’s advice");
  byId("held").append(button);
  return new Promise((resolve) => button.addEventListener("click", resolve, { once: true }));
}

/** Fetch the advice when it is due, and show it. */
async function reveal(trial, form, startedAt, isOn) {
  const { position, step } = trial;
  if (trial.held === "request") await requested();
  if (!isOn()) return;
  await form.holdSubmit(async () => {
    for (let now = trial; now.held; ) {
      await count(now.delay_ms, isOn, (seconds) => {
        byId("held").textContent = t("It appears in {seconds} s.", { seconds });
      });
      if (!isOn()) return;
      const response_ms = Math.round(performance.now() - startedAt);
      now = (await postJson(addressOf("advice"), { position, step, response_ms }, retrying)).trial;
      // If another tab has answered, the answer from this one catches up with it.
      if (!isOn() || now?.position !== position || now.step !== step) return;
      Object.assign(trial, { held: now.held, display: now.display, explanations: now.explanations });
    }
    await persist(() => isOn() && form.loadAdvice(), retrying);
    if (!isOn()) return;
    form.reveal();
  });
}

/** Start the step's waits, which end with it. */
export function holdBack(trial, form, startedAt) {
  const isOn = () => form.trial === trial && form.isOpen;
  if (trial.held) reveal(trial, form, startedAt, isOn);
  if (!trial.wait_ms) return;
  const { dataset } = byId("submit");
  form.holdSubmit(async () => {
    await count(trial.wait_ms, isOn, (seconds) => (dataset.wait = seconds));
    if (form.trial === trial) delete dataset.wait;
  });
}
