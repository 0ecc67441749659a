// The status line, and the requests whose trouble it reports.

import { sendAnswer } from "../answers.js";
import { byId } from "../dom.js";
import { t } from "../language.js";
import { getJson } from "../network.js";

/** Put a text, or a list of texts and elements, in the status line. */
export function say(parts, isProblem = false) {
  // A text that is the same stays, so that a screen reader reads it once.
  if (parts !== byId("status").textContent) byId("status").replaceChildren(...[parts].flat());
  byId("status").classList.toggle("problem", isProblem);
}

export const setBusy = (isBusy) => byId("trial").setAttribute("aria-busy", isBusy);
export const retrying = () => say(t("No connection. Retrying… Please keep this page open."), true);
export const addressOf = (action) => `${byId("trial").dataset.api}${action}/`;
export const dueNow = () => getJson(addressOf("trial"), retrying);

/** Send a reply to a step until the server has it, and resolve to the next state. */
export function send(action, body) {
  setBusy(true);
  say(t("Saving…"));
  return sendAnswer(addressOf(action), body, retrying);
}
