// A trial's clock, which starts when its item is painted, and the countdown of a time limit.

import { byId } from "../../studies/dom.js";
import { log, setContext } from "../../studies/events.js";
import { t } from "../../studies/language.js";
import { checkPresence, sendNow } from "../../studies/presence.js";

const TICK_MS = 100;
const URGENT_MS = 3_000;

/** Time later events and absences from `startedAt`. With null, the trial's clock is not running. */
export function setClock(trial, startedAt) {
  setContext(trial.number, Math.min(trial.step, trial.steps), startedAt);
  checkPresence();
}

/** Call `paint`, and resolve to when the trial's clock started, or to null if painting failed. */
export async function startClock(trial, paint) {
  const again = trial.elapsed_ms !== null;
  const firstPaintedAt = again ? performance.now() - trial.elapsed_ms : null;
  setClock(trial, firstPaintedAt);
  const now = await paint();
  if (now === null) return null;
  const startedAt = firstPaintedAt ?? now;
  setClock(trial, startedAt);
  // The server starts the trial's clock by this event.
  log("painted", { again, position: trial.position });
  return startedAt;
}

/** Count a step's limit down, and then call `onEnd`. Returns a function that stops, and gives the time taken. */
export function countDown({ position, step, limit_ms, left_ms }, receivedAt, onEnd) {
  // A countdown that has not started yet waits for the item. One that is running does not.
  const startedAt = left_ms === limit_ms ? performance.now() : receivedAt - (limit_ms - left_ms);
  const box = byId("countdown");
  let timer;

  function tick() {
    const left = Math.max(0, startedAt + limit_ms - performance.now());
    box.textContent = t("{seconds} s left", { seconds: Math.ceil(left / 1000) });
    box.classList.toggle("urgent", left <= URGENT_MS);
    if (left > 0) timer = setTimeout(tick, Math.min(left, TICK_MS));
    else onEnd();
  }

  if (step > 1) log("step_shown", { position, step });
  // Once the server knows of the start, no reload or other browser resets the countdown.
  sendNow();
  box.hidden = false;
  tick();
  return () => {
    clearTimeout(timer);
    box.hidden = true;
    return Math.round(performance.now() - startedAt);
  };
}
