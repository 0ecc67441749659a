// A page of trials, in any task: run the step that the server says is due, and repeat.

import { resendAnswers } from "../answers.js";
import { sendEvents } from "../events.js";
import { t } from "../language.js";
import { goOn, goOnIfGone } from "../navigation.js";
import { Refusal } from "../network.js";
import { loadBlockKinds } from "./frame.js";
import { dueNow, retrying, say } from "./status.js";

/** `start` resolves to a function that takes a state, runs its step, and resolves to the next state. */
export async function runTrials(start) {
  // A key that is held down must not run through one screen after another.
  const dropRepeat = (event) => event.repeat && event.key === "Enter" && event.preventDefault();
  addEventListener("keydown", dropRepeat, true);
  try {
    // After a reload, an unsent event may hold the moment at which the trial's clock started.
    const [runStep] = await Promise.all([start(), loadBlockKinds(), resendAnswers(retrying), sendEvents()]);
    let state = await dueNow();
    while (state.trial && state.page === document.body.dataset.page) state = await runStep(state);
    goOn();
  } catch (error) {
    say(t("Something went wrong. Reload this page to go on where you were."), true);
    if (!(error instanceof Refusal)) throw error;
    goOnIfGone();
  }
}
