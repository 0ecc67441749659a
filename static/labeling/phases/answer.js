// The phase in which the participant answers, before a time limit if there is one.

import { t } from "../../studies/language.js";
import { drawnSize, isOnScreen, painted, showItem } from "../item.js";
import { dueNow, say, send, setBusy } from "../status.js";
import { countDown, setClock, startClock } from "./clock.js";
import { recallLook } from "./look.js";

const TIME_IS_UP_MS = 1_200;

let startedAt = null;

export async function answer(trial, form) {
  const receivedAt = performance.now();
  const look = recallLook(trial);
  if (!isOnScreen(trial)) startedAt = await startClock(trial, () => showItem(trial, form.labels));
  // The reply to the last step may have come while this tab was hidden.
  else if (trial.limit_ms) await painted();
  if (startedAt === null) return dueNow();
  setClock(trial, startedAt);
  setBusy(false);
  const asked = form.ask();
  const stop = trial.limit_ms ? countDown(trial, receivedAt, () => form.expire()) : null;
  const given = await asked;
  const times = { response_ms: Math.round(performance.now() - startedAt), step_ms: stop?.() };
  const timing = { ...times, ...drawnSize(), ...look };
  if (trial.step === trial.steps) setClock(trial, null);
  if (given.label === null) {
    // The pause also lets a label that was chosen in another tab come first.
    say(t("The time is up."), true);
    await new Promise((resolve) => setTimeout(resolve, TIME_IS_UP_MS));
  }
  return send("api/answers/", { position: trial.position, step: trial.step, ...given, ...timing });
}
