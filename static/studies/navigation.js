// Move to the participant's current page, and explain when another tab had already gone on.

import { byId } from "./dom.js";

// The notice travels to the next page in its address, since storage may be blocked.
const CAUGHT_UP = "?caught-up";
let goingOn = false;

export const isGoingOn = () => goingOn;

/** Show or hide the notice that this tab was out of date. */
export function showCaughtUp(isShown) {
  byId("caught-up").hidden = !isShown;
}

/** Load the page that the server now has for the participant. */
export function goOn() {
  goingOn = true;
  location.replace(location.pathname + (byId("caught-up").hidden ? "" : CAUGHT_UP));
}

/** If the browser is now someone else's, or a preview is outdated, load the page that says so. */
export async function goOnIfGone() {
  const response = await fetch(location.pathname, { method: "HEAD" }).catch(() => null);
  if ([403, 404].includes(response?.status)) goOn();
}

if (location.search === CAUGHT_UP) {
  history.replaceState(null, "", location.pathname);
  showCaughtUp(document.body.dataset.page !== "withdrawn");
}

// Whoever goes to read the Withdraw page has not left, and keeps their place and their turn.
document.querySelector("a.leave")?.addEventListener("click", (event) => {
  goingOn = !(event.ctrlKey || event.metaKey || event.shiftKey);
});

// A page that the Back button restores from memory is out of date, and may be an earlier person's.
addEventListener("pagehide", (event) => (document.body.hidden = event.persisted));
addEventListener("pageshow", (event) => event.persisted && goOn());
addEventListener("focus", goOnIfGone);
