// The step in which the participant answers, before a time limit if there is one.

import { t } from "../../studies/language.js";
import { drawnSize, isOnScreen, showItem } from "../../studies/trial/frame.js";
import { recallLook } from "../../studies/trial/look.js";
import { dueNow, say, send, setBusy } from "../../studies/trial/status.js";
import { countDown, setClock, startClock } from "./clock.js";
import { holdBack } from "./holding.js";

const TIME_IS_UP_MS = 1_200;

let startedAt = null;

export async function answer(trial, form) {
  const receivedAt = performance.now();
  const look = trial.look_ms ? recallLook(trial, 1) : {};
  const paint = () => showItem(trial, form.loadAdvice());
  if (!isOnScreen(trial)) startedAt = await startClock(trial, paint);
  else if ((await paint()) === null) return dueNow();
  if (startedAt === null) return dueNow();
  setClock(trial, startedAt);
  setBusy(false);
  const asked = form.ask();
  holdBack(trial, form, startedAt);
  const stop = trial.limit_ms ? countDown(trial, receivedAt, () => form.expire()) : null;
  const given = await asked;
  const times = { response_ms: Math.round(performance.now() - startedAt), step_ms: stop?.() };
  const timing = { ...times, ...drawnSize(), ...look };
  if (trial.step === trial.steps) setClock(trial, null);
  if (given.found_by === "timeout") {
    // The pause also lets a label that was chosen in another tab come first.
    say(t("The time is up."), true);
    await new Promise((resolve) => setTimeout(resolve, TIME_IS_UP_MS));
  }
  return send("answers", { position: trial.position, step: trial.step, ...given, ...timing });
}
