// The step in which the participant answers. Its clock starts when the item is painted.

import { byId } from "../../studies/dom.js";
import { log, setContext } from "../../studies/events.js";
import { t } from "../../studies/language.js";
import { checkPresence, sendNow } from "../../studies/presence.js";
import { read, remove, write } from "../../studies/storage.js";
import { drawnSize, isOnScreen, showItem } from "../../studies/trial/frame.js";
import { recallLook } from "../../studies/trial/look.js";
import { dueNow, say, send, setBusy } from "../../studies/trial/status.js";
import { loadAdvice } from "../advice.js";
import { form } from "../answers/form.js";
import { holdBack, pause } from "./holding.js";

const TICK_MS = 100;
const URGENT_MS = 3_000;
const TIME_IS_UP_MS = 1_200;
let startedAt = null;

/** Time later events and absences from `start`. With null, the trial's clock is not running. */
export function setClock(trial, start) {
  startedAt = start;
  setContext(trial.number, Math.min(trial.step, trial.steps), start);
  checkPresence();
}

/** Count a step's limit down, and then send what is chosen. `stop` returns the time that it has counted. */
function countDown({ position, step, limit_ms, left_ms }, receivedAt) {
  // A countdown that has not started yet waits for the item. One that is running does not.
  let start = left_ms === limit_ms ? performance.now() : receivedAt - (limit_ms - left_ms);
  const box = byId("countdown");
  let timer;
  // The server's clock never stands still, so a countdown that has done so is stored for a reload.
  const name = `countdown ${position} ${step}`;
  const store = (runsSince) => write(name, { counted: performance.now() - start, runsSince });
  const stored = read(name);
  if (stored) {
    start = performance.now() - stored.counted - (stored.runsSince ? Date.now() - stored.runsSince : 0);
    store(Date.now());
  }

  function tick() {
    clearTimeout(timer);
    const left = Math.max(0, start + limit_ms - performance.now());
    box.textContent = t("{seconds} s left", { seconds: Math.ceil(left / 1000) });
    box.classList.toggle("urgent", left <= URGENT_MS);
    if (left > 0) timer = setTimeout(tick, Math.min(left, TICK_MS));
    else form.expire();
  }

  /** Run `action` with the countdown standing still, unless the time is up already. */
  async function suspend(action) {
    tick();
    if (!form.isOpen) return;
    clearTimeout(timer);
    const since = performance.now();
    store(null);
    await action();
    start += performance.now() - since;
    store(Date.now());
    tick();
  }

  function stop() {
    clearTimeout(timer);
    remove(name);
    box.hidden = true;
    return Math.round(performance.now() - start);
  }

  if (step > 1) log("step_shown", { position, step });
  // Once the server knows of the start, no reload or other browser resets the countdown.
  sendNow();
  box.hidden = false;
  tick();
  return { suspend, stop };
}

export async function answer(trial) {
  const { position, step, elapsed_ms } = trial;
  const receivedAt = performance.now();
  const look = trial.look_ms ? recallLook(trial, 1) : {};
  const [isNew, again] = [!isOnScreen(trial) || startedAt === null, elapsed_ms !== null];
  if (isNew) setClock(trial, again ? receivedAt - elapsed_ms : null);
  const paintedAt = await showItem(trial, loadAdvice(trial, form));
  if (paintedAt === null) return dueNow();
  setClock(trial, startedAt ?? paintedAt);
  // The server starts the trial's clock by this event.
  if (isNew) log("painted", { again, position });
  setBusy(false);
  const asked = form.ask();
  const countdown = trial.limit_ms ? countDown(trial, receivedAt) : null;
  holdBack(trial, startedAt, countdown);
  const given = await asked;
  const times = { response_ms: Math.round(performance.now() - startedAt), step_ms: countdown?.stop() };
  const body = { position, step, ...given, ...times, ...drawnSize(), ...look };
  if (step === trial.steps) setClock(trial, null);
  if (given.found_by === "timeout") {
    // The pause also lets a label that was chosen in another tab come first.
    say(t("The time is up."), true);
    await pause(TIME_IS_UP_MS);
  }
  return send("answers", body);
}
