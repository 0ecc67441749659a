// The event log. Events wait in the browser's storage until the server has them, so that they
// survive a reload, and nothing else ever waits for them.

import { attempt, json, Refusal } from "./network.js";

const BATCH = 50;
const MOST_WAITING = 2_000;
const MOST_CHARACTERS = 200;
const CHECK_EVERY_MS = 2_000;
const SEND_EVERY_MS = 20_000;
const ACTIVE_FOR_MS = 120_000;
// One key for each event, so that two tabs never overwrite each other's.
const PREFIX = `event ${location.pathname} `;

const visit = Date.now().toString(36) + Math.random().toString(36).slice(2, 8).padEnd(6, "0");
let serial = 0;
let sending = false;
let sendAgainAt = 0;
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

/** A cut can split an emoji, and the server takes no half of one. */
const shortened = (text) =>
  new TextDecoder().decode(new TextEncoder().encode(text.slice(0, MOST_CHARACTERS)));

export function log(kind, detail = {}, when = moment(), durationMs = null) {
  if (waiting().length >= MOST_WAITING) return;
  const token = `${visit}-${String(serial++).padStart(6, "0")}`;
  const short = Object.entries(detail).map(([name, value]) => [
    name,
    typeof value === "string" ? shortened(value) : value,
  ]);
  const duration = durationMs === null ? null : Math.max(0, Math.round(durationMs));
  const event = { token, kind, ...when, duration_ms: duration, detail: Object.fromEntries(short) };
  localStorage.setItem(PREFIX + token, JSON.stringify({ ...event, loggedAt: Date.now() }));
}

function waiting() {
  return Object.keys(localStorage).filter((key) => key.startsWith(PREFIX));
}

/** Send what is waiting. Even with nothing, this tells that the participant is there, or `leaving`. */
export async function flush(leaving = false) {
  if (sending && !leaving) return;
  const keys = waiting().sort().slice(0, BATCH);
  sending = true;
  try {
    const events = keys
      .map((key) => JSON.parse(localStorage.getItem(key)))
      .filter(Boolean)
      .map(({ loggedAt, ...event }) => ({ ...event, ago_ms: Math.max(0, Date.now() - loggedAt) }));
    await attempt("api/events/", { ...json({ events, leaving }), keepalive: true });
    sendAgainAt = Date.now() + SEND_EVERY_MS;
  } catch (error) {
    sendAgainAt = 0;
    if (!(error instanceof Refusal)) return;
  } finally {
    sending = false;
  }
  for (const key of keys) localStorage.removeItem(key);
  if (waiting().length > 0 && !leaving) await flush();
}

// A page that was left open and forgotten falls silent, so that its place goes to someone else.
let activeAt = Date.now();
for (const type of ["pointermove", "keydown", "wheel"]) {
  addEventListener(type, () => (activeAt = Date.now()), { passive: true });
}

setInterval(() => {
  const count = waiting().length;
  const isActive = !document.hidden && Date.now() - activeAt < ACTIVE_FOR_MS;
  const isDue = Date.now() >= sendAgainAt && (count > 0 || isActive);
  if (isDue || count >= BATCH) flush();
}, CHECK_EVERY_MS);
