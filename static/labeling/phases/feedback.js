// The phase that shows the right answer, until the participant goes on. No clock runs in it.

import { byId, clicked, naming } from "../../studies/dom.js";
import { t } from "../../studies/language.js";
import { isOnScreen, showItem } from "../item.js";
import { dueNow, say, send, setBusy } from "../status.js";
import { setClock } from "./clock.js";

function verdict(chosen, truth) {
  const name = truth.name;
  if (chosen === truth) return naming(t("Right! The correct label is “{name}”."), { name });
  if (!chosen) return naming(t("The time ran out. The correct label is “{name}”."), { name });
  return naming(t("You chose “{chosen}”, but the correct label is “{name}”."), { chosen: chosen.name, name });
}

function showButtons(isInFeedback) {
  byId("submit").hidden = isInFeedback;
  byId("onward").hidden = !isInFeedback;
}

export async function feedback(trial, form) {
  const { leaves } = form.labels;
  const [chosen, truth] = [leaves[trial.feedback.label], leaves[trial.feedback.true_label]];
  setClock(trial, null);
  byId("interrupted")?.setAttribute("hidden", "");
  if (!isOnScreen(trial) && (await showItem(trial, form.labels)) === null) return dueNow();
  setBusy(false);
  say(verdict(chosen, truth));
  byId("status").dataset.verdict = chosen === truth ? "right" : "wrong";
  showButtons(true);
  form.review(chosen, truth);
  await clicked("onward");
  showButtons(false);
  delete byId("status").dataset.verdict;
  return send("api/onward/", { position: trial.position });
}
