// The phase in which the participant answers, before a time limit if there is one.

import { t } from "../../studies/language.js";
import { drawnSize, isOnScreen, showItem } from "../item.js";
import { dueNow, say, send, setBusy } from "../status.js";
import { countDown, setClock, startClock } from "./clock.js";
import { recallLook } from "./look.js";

const TIME_IS_UP_MS = 1_200;

let startedAt = null;

export async function answer(trial, form) {
  const receivedAt = performance.now();
  const look = recallLook(trial);
  if (!isOnScreen(trial)) startedAt = await startClock(trial, () => showItem(trial, form.labels));
  if (startedAt === null) return dueNow();
  setClock(trial, startedAt);
  setBusy(false);
  const asked = form.ask();
  // A clock that has not started yet waits for the item. One that is running does not.
  const countsFrom = trial.elapsed_ms === null ? performance.now() : receivedAt;
  const stop = trial.left_ms === null ? null : countDown(countsFrom + trial.left_ms, () => form.expire());
  const given = await asked;
  stop?.();
  const timing = { response_ms: Math.round(performance.now() - startedAt), ...drawnSize(), ...look };
  if (trial.step === trial.steps) setClock(trial, null);
  if (given.label === null) {
    // The pause also lets a label that was chosen in another tab come first.
    say(t("The time is up."), true);
    await new Promise((resolve) => setTimeout(resolve, TIME_IS_UP_MS));
  }
  return send("api/answers/", { position: trial.position, step: trial.step, ...given, ...timing });
}
