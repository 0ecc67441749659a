// The status line, and the requests whose trouble it reports.

import { sendAnswer } from "../studies/answers.js";
import { byId } from "../studies/dom.js";
import { t } from "../studies/language.js";
import { getJson } from "../studies/network.js";

/** Put a text, or a list of texts and elements, in the status line. */
export function say(parts, isProblem = false) {
  byId("status").replaceChildren(...[parts].flat());
  byId("status").classList.toggle("problem", isProblem);
}

export const setBusy = (isBusy) => byId("trial").setAttribute("aria-busy", isBusy);
export const retrying = () => say(t("No connection. Retrying… Please keep this page open."), true);
export const dueNow = () => getJson("api/trial/", retrying);

/** Send something until the server has it, and resolve to the next state. */
export function send(url, body) {
  setBusy(true);
  say(t("Saving…"));
  return sendAnswer(url, body, retrying);
}
