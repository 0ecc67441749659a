// The event log. Events wait in the browser's storage until the server has them, so that they
// survive a reload, and nothing else ever waits for them.

import { attempt, json, Refusal } from "./network.js";

const BATCH = 50;
const MOST_WAITING = 2_000;
const MOST_CHARACTERS = 200;
const SEND_EVERY_MS = 3_000;
// One key for each event, so that two tabs never overwrite each other's.
const PREFIX = `event ${location.pathname} `;

const visit = Date.now().toString(36) + Math.random().toString(36).slice(2, 8).padEnd(6, "0");
let serial = 0;
let sending = false;
let context = {};
let origin = null;

/** Later events belong to this trial and step, and are timed from `paintedAt` if there is one. */
export function setContext(trial, step, paintedAt) {
  context = { trial, step };
  origin = paintedAt;
}

/** The present moment, for an event that is logged only when it ends. */
export function moment() {
  const time = origin === null ? null : Math.max(0, Math.round(performance.now() - origin));
  return { page: document.body.dataset.page, ...context, time_ms: time };
}

export function log(kind, detail = {}, when = moment(), durationMs = null) {
  if (waiting().length >= MOST_WAITING) return;
  const token = `${visit}-${String(serial++).padStart(6, "0")}`;
  const short = Object.entries(detail).map(([name, value]) => [
    name,
    typeof value === "string" ? value.slice(0, MOST_CHARACTERS) : value,
  ]);
  const duration = durationMs === null ? null : Math.max(0, Math.round(durationMs));
  const event = { token, kind, ...when, duration_ms: duration, detail: Object.fromEntries(short) };
  localStorage.setItem(PREFIX + token, JSON.stringify(event));
}

function waiting() {
  return Object.keys(localStorage).filter((key) => key.startsWith(PREFIX));
}

export async function flush() {
  const keys = waiting().sort().slice(0, BATCH);
  if (sending || keys.length === 0) return;
  sending = true;
  try {
    const events = keys.map((key) => JSON.parse(localStorage.getItem(key))).filter(Boolean);
    await attempt("api/events/", { ...json({ events }), keepalive: true });
  } catch (error) {
    if (!(error instanceof Refusal)) return;
  } finally {
    sending = false;
  }
  for (const key of keys) localStorage.removeItem(key);
  if (keys.length === BATCH) await flush();
}

setInterval(flush, SEND_EVERY_MS);
