// Log the time that a participant spends away from the study.
//
// While a tab has the focus, it keeps a mark of the time and the trial up to date. All tabs share one
// mark, so an absence is the time from the last mark to the next, and is logged once. Where the mark is
// lost or old, as in another browser, the last request that the server received stands in for it.

import { log, moment } from "./events.js";
import { read, write } from "./storage.js";
import { onOtherTab, tellOtherTabs } from "./tabs.js";

export const MARK_EVERY_MS = 1_000;
const MIN_ABSENCE_MS = 250;
// With no sign that the participant left, a shorter gap is only the time between two marks.
const MIN_GAP_MS = 2 * MARK_EVERY_MS;

const openedAt = Date.now() - performance.now();
// The newest mark from any tab, for where they share no storage.
let markInMemory = null;
let isFirstMark = true;
let wasPresent = false;

onOtherTab("mark", (mark) => (markInMemory = mark));
onOtherTab("opened", () => markInMemory && tellOtherTabs("mark", markInMemory));
tellOtherTabs("opened");

/** Return the moment `agoMs` ago. It belongs to a trial only while that trial's clock runs. */
function clockedMoment(agoMs = 0) {
  const when = moment(agoMs);
  return when.time_ms === null ? { page: when.page } : when;
}

function lastMark() {
  const stored = read("away");
  return !stored || markInMemory?.since > stored.since ? markInMemory : stored;
}

/** Return the last mark before this page was opened, from this browser or else from the server. */
function markBeforeOpening() {
  const { servedAt, lastSeenAt, hasLeft } = document.body.dataset;
  const since = openedAt - 1000 * (servedAt - lastSeenAt);
  const own = lastMark();
  if (own && own.since > since - MIN_GAP_MS) return own;
  const isPresent = hasLeft === undefined;
  const isReload = performance.getEntriesByType("navigation")[0]?.type === "reload" && !document.wasDiscarded;
  return isReload && isPresent ? null : { since, when: clockedMoment(Date.now() - since), isPresent };
}

/** Note whether the participant is present now, and log the absence that lasted until now, if any. */
export function markPresence(isPresent, when = clockedMoment()) {
  const now = Date.now();
  const last = isFirstMark ? markBeforeOpening() : wasPresent ? null : lastMark();
  // Waiting for this page to load is no absence, and so neither is a reload.
  const duration = last ? (isFirstMark && isPresent ? openedAt : now) - last.since : 0;
  if (duration >= (last?.isPresent ? MIN_GAP_MS : MIN_ABSENCE_MS)) log("away", {}, last.when, duration);
  markInMemory = { since: now, when, isPresent };
  write("away", markInMemory);
  tellOtherTabs("mark", markInMemory);
  isFirstMark = false;
  wasPresent = isPresent;
}

/** Log an absence up to now, as the page closes. The rest of it belongs to the same trial. */
export function markClosing() {
  const last = wasPresent ? null : lastMark();
  // Another tab may be further on than this one, or have the focus.
  if (last?.isPresent) return;
  markPresence(false, last ? { ...last.when, time_ms: null } : clockedMoment());
}
