// The trial page: run the phase that the server says is due, and repeat.

import { resendAnswers } from "../studies/answers.js";
import { byId } from "../studies/dom.js";
import { sendEvents } from "../studies/events.js";
import { t } from "../studies/language.js";
import { goOn, goOnIfGone } from "../studies/navigation.js";
import { getJson, Refusal } from "../studies/network.js";
import { AnswerForm } from "./answers/form.js";
import { isText } from "./item.js";
import { Labels } from "./labels.js";
import { answer } from "./phases/answer.js";
import { feedback } from "./phases/feedback.js";
import { look } from "./phases/look.js";
import { dueNow, retrying, say } from "./status.js";

// Each takes the trial and the form, and resolves to the server's next state.
const PHASES = { look, answer, feedback };

function counted({ number, total }) {
  if (!number) return t("Attention check");
  return isText
    ? t("Text {number} of {total}", { number, total })
    : t("Picture {number} of {total}", { number, total });
}

function showProgress({ trial, earnings }) {
  byId("meter").hidden = trial.kind === "practice";
  byId("count").textContent = counted(trial);
  if (trial.number) Object.assign(byId("progress"), { max: trial.total, value: trial.number - 1 });
  byId("earnings-box").hidden = earnings === null || trial.kind === "practice";
  byId("earnings").textContent = earnings;
}

async function run() {
  // After a reload, an unsent event may hold the moment at which the trial's clock started.
  const [index] = await Promise.all([getJson("labels/", retrying), resendAnswers(retrying), sendEvents()]);
  const form = new AnswerForm(new Labels(index, byId("trial").dataset.search === "plain"));
  let state = await dueNow();
  while (state.trial && state.page === document.body.dataset.page) {
    form.clear(state.trial);
    showProgress(state);
    state = await PHASES[state.trial.phase](state.trial, form);
  }
  goOn();
}

// A key that is held down must not run through one screen after another.
addEventListener("keydown", (event) => event.repeat && event.key === "Enter" && event.preventDefault(), true);

run().catch((error) => {
  say(t("Something went wrong. Reload this page to go on where you were."), true);
  if (!(error instanceof Refusal)) throw error;
  return goOnIfGone();
});
