// The event log. Events wait in the browser's storage until the server has them, so that they
// survive a reload. They travel with an answer where they can, and never hold one up.

import { attempt, json, Refusal } from "./network.js";
import { names, read, remove, write } from "./storage.js";

export const BATCH_SIZE = 50;
// One key for each event, so that two tabs never overwrite each other's.
export const EVENT_PREFIX = "event ";
const MAX_WAITING = 2_000;
const MAX_CHARACTERS = 200;

const pageLoad = Date.now().toString(36) + Math.random().toString(36).slice(2, 8).padEnd(6, "0");
let serial = 0;
let requestsUnderWay = 0;
let context = {};
let origin = null;

/** Return a name that no other tab uses. Later ones sort after earlier ones. */
export const newToken = () => `${pageLoad}-${String(serial++).padStart(6, "0")}`;

export const waitingEvents = () => names(EVENT_PREFIX);

/** Give later events this trial and step. They are timed from `startedAt`, unless that is null. */
export function setContext(trial, step, startedAt) {
  context = { trial, step };
  origin = startedAt;
}

/** Return the page, trial, step and time for an event that happens now, or happened `agoMs` ago. */
export function moment(agoMs = 0) {
  const time = origin === null ? null : Math.max(0, Math.round(performance.now() - agoMs - origin));
  return { page: document.body.dataset.page, ...context, time_ms: time };
}

/** Cut a text to the server's limit. Encoding it replaces half an emoji, which the server would refuse. */
const cut = (text) => new TextDecoder().decode(new TextEncoder().encode(text.slice(0, MAX_CHARACTERS)));

export function log(kind, detail = {}, when = moment(), durationMs = null) {
  if (waitingEvents().length >= MAX_WAITING) return;
  const token = newToken();
  const short = Object.entries(detail).map(([name, it]) => [name, typeof it === "string" ? cut(it) : it]);
  const duration = durationMs === null ? null : Math.max(0, Math.round(durationMs));
  const event = { token, kind, ...when, duration_ms: duration, detail: Object.fromEntries(short) };
  write(EVENT_PREFIX + token, { ...event, loggedAt: Date.now() });
}

export const isSendingEvents = () => requestsUnderWay > 0;

/** Return the oldest waiting events, and the function to call once the server has them. */
export function nextBatch() {
  const batch = waitingEvents().slice(0, BATCH_SIZE);
  const events = batch
    .map(read)
    .filter(Boolean)
    .map(({ loggedAt, ...event }) => ({ ...event, ago_ms: Math.max(0, Date.now() - loggedAt) }));
  return { events, isFull: batch.length === BATCH_SIZE, forget: () => batch.forEach(remove) };
}

/**
 * Send the waiting events, and resolve to whether that worked. Even with none, the request tells the
 * server that the participant is there, or is `leaving`.
 */
export async function sendEvents(leaving = false) {
  const { events, isFull, forget } = nextBatch();
  requestsUnderWay++;
  try {
    await attempt("api/events/", { ...json({ events, leaving }), keepalive: true });
  } catch (error) {
    if (!(error instanceof Refusal)) return false;
  } finally {
    requestsUnderWay--;
  }
  forget();
  return !isFull || sendEvents(leaving);
}
