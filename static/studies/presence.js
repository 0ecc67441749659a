// Follow whether the participant is at this page, and send their events while they are.

import { MARK_EVERY_MS, markClosing, markPresence } from "./absences.js";
import { BATCH_SIZE, isSendingEvents, log, nextBatch, sendEvents, waitingEvents } from "./events.js";
import { isGoingOn } from "./navigation.js";
import { attempt, json } from "./network.js";
import { read, writeInTab } from "./storage.js";

const SEND_EVERY_MS = 20_000;
const RETRY_EVERY_MS = 2_000;
const ACTIVE_FOR_MS = 120_000;
const SETTLE_MS = 500;
// iOS may never report the focus. Once a click has come without it, a visible page counts as in use.
const LACKS_FOCUS = "lacks focus";

let isInUse = read(LACKS_FOCUS) ?? false;
let isWatching = false;
let isPresent = false;
let activeAt = Date.now();
let sendAt = 0;

/** Send the waiting events now, and again soon if that fails. */
export async function sendNow() {
  sendAt = Date.now() + SEND_EVERY_MS;
  if (!(await sendEvents())) sendAt = Date.now() + RETRY_EVERY_MS;
}

/** Post `body` once, with the waiting events, which then need no request of their own. */
export async function postWithEvents(url, body) {
  const { events, forget } = nextBatch();
  const reply = await (await attempt(url, json({ ...body, events }))).json();
  if (reply.events_saved) {
    forget();
    sendAt = Date.now() + SEND_EVERY_MS;
  }
  return reply;
}

/** Send nothing during an absence: the server takes a request as a sign that the participant is there. */
function tick() {
  if (!isPresent) return;
  markPresence(true);
  const count = waitingEvents().length;
  // A page that was left open and forgotten falls silent, so that its place goes to someone else.
  const hasNews = count > 0 || Date.now() - activeAt < ACTIVE_FOR_MS;
  if (!isSendingEvents() && ((hasNews && Date.now() >= sendAt) || count >= BATCH_SIZE)) sendNow();
}

function setPresent(value) {
  if (value === isPresent) return;
  isPresent = value;
  markPresence(isPresent);
  // If the page is closing, this timer never fires, and so can't overtake the request that says so.
  if (!isPresent) setTimeout(sendNow, SETTLE_MS);
}

const hasFocus = () => !document.hidden && (isInUse || document.hasFocus());

function setInUse(value) {
  isInUse = value;
  setPresent(value);
}

function watch() {
  isWatching = true;
  for (const type of ["pointermove", "pointerdown", "keydown", "wheel"]) {
    addEventListener(type, () => (activeAt = Date.now()), { passive: true });
  }
  for (const type of ["pointerdown", "keydown"]) addEventListener(type, () => setInUse(true), true);
  addEventListener("click", () => document.hasFocus() || writeInTab(LACKS_FOCUS, true));
  addEventListener("blur", () => setInUse(false));
  addEventListener("focus", () => setPresent(true));
  document.addEventListener("visibilitychange", () => {
    isInUse = read(LACKS_FOCUS) ?? false;
    setPresent(hasFocus());
  });
  addEventListener("pagehide", () => {
    isPresent = false;
    markClosing();
    sendEvents(!isGoingOn());
  });
  setInterval(tick, MARK_EVERY_MS);
  sendNow();
}

/** Call when a page is ready and whenever its trial changes, so that an absence counts for the right trial. */
export function checkPresence() {
  isPresent = hasFocus();
  markPresence(isPresent);
  if (!isWatching) watch();
}

/** Log the window's size, now and after each change. */
export function watchWindowSize() {
  const logSize = () =>
    log("window", { width: innerWidth, height: innerHeight, pixel_ratio: devicePixelRatio });
  let timer;
  addEventListener("resize", () => {
    clearTimeout(timer);
    timer = setTimeout(logSize, SETTLE_MS);
  });
  logSize();
}
