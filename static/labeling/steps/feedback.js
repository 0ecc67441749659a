// The step that shows the right answer, until the participant goes on. No clock runs in it.

import { byId, clicked } from "../../studies/dom.js";
import { showItem } from "../../studies/trial/frame.js";
import { dueNow, say, send, setBusy } from "../../studies/trial/status.js";

export function showOnward(isShown) {
  byId("submit").hidden = isShown;
  byId("onward").hidden = !isShown;
}

export async function feedback(trial, form) {
  byId("interrupted").hidden = true;
  if ((await showItem(trial, form.loadAdvice())) === null) return dueNow();
  setBusy(false);
  say(form.control.verdict(trial.feedback));
  byId("status").dataset.verdict = trial.feedback.correct ? "right" : "wrong";
  showOnward(true);
  form.review();
  await clicked("onward");
  showOnward(false);
  delete byId("status").dataset.verdict;
  return send("onward", { position: trial.position });
}
